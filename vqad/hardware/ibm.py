"""IBM's service, through qiskit-ibm-runtime and the user's saved account."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any

from vqad.errors import InputError, VqadError
from vqad.hardware.backends import Backend
from vqad.hardware.program import Program
from vqad.shots.orders import Order

OLDEST_CLIENT = 0, 52
TWIRL_SHOTS = 64


class Service:
    """A connection to one device. Every failure becomes one message, with no credential in it."""

    def __init__(self, backend: Backend) -> None:
        installed = version("qiskit-ibm-runtime")
        if tuple(map(int, installed.split(".")[:2])) < OLDEST_CLIENT:
            raise InputError(
                f"qiskit-ibm-runtime {installed} speaks a version of IBM's API that has been "
                "retired. Upgrade it: pip install -U qiskit qiskit-aer 'qiskit-ibm-runtime>=0.52'. "
                "pennylane-qiskit's version warning can be ignored."
            )
        import qiskit_ibm_runtime as runtime
        from qiskit.providers.exceptions import QiskitBackendNotFoundError
        from qiskit_ibm_runtime.accounts import AccountNotFoundError

        self.runtime, self.token = runtime, ""
        with self._asking("log in"):
            try:
                self.service = (
                    backend.handle.service if backend.handle else runtime.QiskitRuntimeService()
                )
                self.token = self.service.active_account()["token"]
                self.device = backend.handle or self.service.backend(backend.name)
            except AccountNotFoundError:
                raise InputError(
                    "No IBM Quantum account is saved. Save one with "
                    "qiskit_ibm_runtime.QiskitRuntimeService.save_account(token=..., instance=...)."
                ) from None
            except QiskitBackendNotFoundError:
                names = ", ".join(device.name for device in self.service.backends())
                raise InputError(
                    f"Your account has no device {backend.name}. It has: {names}."
                ) from None
        self._never_repeat_posts()

    def _never_repeat_posts(self) -> None:
        """The client resends a job after a gateway error, though the first may have arrived.
        If its insides change, the ledger still cancels the duplicates."""
        from requests.adapters import HTTPAdapter, Retry

        retry = Retry(total=4, backoff_factor=0.5, status_forcelist=(500, 502, 503, 504))
        with suppress(AttributeError):
            for client in self.service._api_clients.values():
                for scheme in ("http://", "https://"):
                    client._session.mount(scheme, HTTPAdapter(max_retries=retry))

    @contextmanager
    def _asking(self, what: str) -> Iterator[None]:
        try:
            yield
        except VqadError:
            raise
        except Exception as error:
            raise VqadError(f"Could not {what} at IBM's service: {self._safe(error)}") from None

    def _safe(self, text: object) -> str:
        return (str(text).replace(self.token, "***") if self.token else str(text))[:500]

    def remaining_seconds(self) -> float | None:
        """The QPU time left in the plan, if it has a limit."""
        with self._asking("read the usage"):
            return self.service.usage().get("usage_remaining_seconds")

    def send(self, program: Program, order: Order, tag: str, cap: int) -> str:
        """Start a job in job mode, which the service stops after `cap` QPU seconds."""
        methods = program.experiment.methods
        options: dict[str, Any] = {
            "max_execution_time": cap,
            "environment": {"job_tags": ["vqad", tag]},
            "dynamical_decoupling": {"enable": "decoupling" in methods, "skip_reset_qubits": True},
        }
        if "twirling" in methods:
            # Frames that divide the shots keep the service from rounding them up.
            most = min(32, math.ceil(order.unit / TWIRL_SHOTS))
            frames = max(n for n in range(1, most + 1) if order.unit % n == 0)
            options["twirling"] = {
                "enable_gates": True,
                "enable_measure": True,
                "num_randomizations": frames,
            }
        with self._asking("send the job (it is safe to submit again)"):
            sampler = self.runtime.SamplerV2(mode=self.device, options=options)
            return str(sampler.run(program.pubs(order), shots=order.unit).job_id())

    def find(self, tag: str, known: list[str]) -> list[Any]:
        """The jobs with this tag, oldest first. A `known` id that is not found is an error,
        never a reason to send its job again."""
        with self._asking("find a job (is this the account that sent it?)"):
            listed = self.service.jobs(
                limit=20, job_tags=[tag], descending=False, instance=self.device._instance
            )
            jobs = {job.job_id(): job for job in listed if tag in job.tags}
            return [*jobs.values(), *(self.service.job(id_) for id_ in known if id_ not in jobs)]

    def state(self, job: Any) -> tuple[str, str]:
        """A job's state, and the reason if it failed."""
        with self._asking("read a job's state"):
            return str(job.status()), self._safe(job.error_message() or "")

    def result(self, job: Any) -> Any:
        with self._asking("fetch a job's result"):
            return job.result()

    def cancel(self, job: Any) -> None:
        """Cancel a job, unless it has just finished."""
        with self._asking("cancel a job"), suppress(self.runtime.RuntimeInvalidStateError):
            job.cancel()
