"""A stateful stand-in for IBM's service on loopback. It simulates the circuits it is sent."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from urllib.parse import parse_qs, urlparse

import jwt
from ibm_quantum_schemas.common import CompressedTensorModel
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider.executor.run_quantum_program import run_quantum_program
from qiskit_ibm_runtime.options_models.simulator import SimulatorOptions
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS

DEVICE = "ibm_standin"
TOKEN = "not-a-real-secret-0123456789"
CRN = "crn:v1:bluemix:public:quantum-computing:us-east:a/0:0::"


def _calibration(kind):
    path = files("qiskit_ibm_runtime.fake_provider.backends.manila") / f"{kind}_manila.json"
    return json.loads(path.read_text()) | {"backend_name": DEVICE}


class StandIn(ThreadingHTTPServer):
    """Jobs stay queued until `finish` or `end`, unless `instant`.

    `faults` lists what happens to the next submissions: "lost" (accepted, but the reply never
    comes), "gateway" (accepted, but a proxy answers 502), "refused", or a function to call.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.jobs, self.faults, self.instant, self.limit = [], [], False, 600
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def environment(self):
        """Points the client at this server. It leaves an "experimental" URL as it is."""
        services = dict.fromkeys(["IAM_URL", "GLOBAL_SEARCH_URL", "GLOBAL_CATALOG_URL"], self.url)
        return services | {
            "QISKIT_IBM_URL": f"{self.url}/experimental",
            "QISKIT_IBM_TOKEN": TOKEN,
            "QISKIT_IBM_INSTANCE": CRN,
            "QISKIT_IBM_CHANNEL": "ibm_quantum_platform",
            "NO_PROXY": "127.0.0.1",
            "USAGE_DATA_OPT_OUT": "True",
        }

    def program(self, job):
        converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS[job["params"]["schema_version"]]
        return converter.decoder(converter.model.model_validate(job["params"]))[0]

    def end(self, job, status, **reason):
        job["state"] = {"status": status, **reason}

    def finish(self, *jobs):
        for job in jobs or [job for job in self.jobs if job["state"]["status"] == "Queued"]:
            program = self.program(job)
            for item in program.items:
                if hasattr(item, "samplex"):
                    item.samplex.finalize()
            options = SimulatorOptions(seed_simulator=10**6 * (1 + self.jobs.index(job)))
            items = run_quantum_program(AerSimulator(), program, options)
            data = [
                {
                    "results": {
                        name: CompressedTensorModel.from_numpy(array).model_dump(mode="json")
                        for name, array in item.items()
                    },
                    "metadata": {},
                }
                for item in items
            ]
            sent = job["params"]["quantum_program"]
            job["result"] = {
                "schema_version": "v2.0",
                "data": data,
                "metadata": {"chunk_timing": []},
                "passthrough_data": sent["passthrough_data"],
                "semantic_role": sent["semantic_role"],
            }
            self.end(job, "Completed")

    def answer(self, method, path, query, body):
        def public(job):
            return {key: job[key] for key in ("id", "backend", "tags", "state", "program")}

        match method, path.removeprefix("/experimental").strip("/").split("/"):
            case "POST", ["identity", "token"]:
                now = int(time.time())
                token = jwt.encode({"iat": now, "exp": now + 3600}, "k" * 32)
                return 200, {"access_token": token, "expires_in": 3600, "expiration": now + 3600}
            case "POST", ["v3", "resources", "search"]:
                item = {"crn": CRN, "name": "test", "service_plan_unique_id": "plan", "tags": []}
                return 200, {"items": [item | {"doc": {"extensions": {"any": 1}}}]}
            case "GET", ["plan"]:
                return 200, {"metadata": {"pricing": {"type": "free"}}}
            case "GET", ["backends"]:
                return 200, {"devices": [{"name": DEVICE, "status": {"name": "online"}}]}
            case "GET", ["backends", _, "status"]:
                return 200, {"state": True, "status": "active"}
            case "GET", ["backends", _, kind]:
                return 200, _calibration({"configuration": "conf", "properties": "props"}[kind])
            case "GET", ["instances", "usage"]:
                return 200, {"usage_limit_seconds": self.limit, "usage_consumed_seconds": 0}
            case "POST", ["jobs"]:
                return self._submit(json.loads(body))
            case "GET", ["jobs"]:
                found = [public(j) for j in self.jobs if set(query["tags"]) <= set(j["tags"])]
                return 200, {"jobs": found, "count": len(found)}
            case _, ["jobs", name, *rest] if job := next(
                (j for j in self.jobs if j["id"] == name), None
            ):
                if rest == ["cancel"]:
                    if job["state"]["status"] != "Queued":
                        return 409, {}
                    self.end(job, "Cancelled")
                return 200, job.get("result", {}) if rest == ["results"] else public(job)
        return 404, {}

    def _submit(self, job):
        fault = self.faults.pop(0) if self.faults else None
        if fault == "refused":
            return 400, {"error": {"message": f"bad key {TOKEN}", "code": 1}}
        job |= {"id": f"job{len(self.jobs)}", "program": {"id": job["program_id"]}}
        self.end(job, "Queued")
        self.jobs.append(job)
        if self.instant:
            self.finish(job)
        if callable(fault):
            fault()
        return {None: (200, {"id": job["id"], "backend": DEVICE}), "gateway": (502, {})}.get(fault)


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        url, body = urlparse(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if reply := self.server.answer(self.command, url.path, parse_qs(url.query), body):
            content = json.dumps(reply[1]).encode()
            self.send_response(reply[0])
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = _handle

    def log_message(self, *arguments):
        pass
