"""Clocks and table rows."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
VQAD = sys.executable, "-m", "vqad"


def timed(function, repeats=1):
    """The shortest of `repeats` calls, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def process(*command, kernels=None):
    """A whole command's wall time, peak memory in GB and output.

    It compiles everything, unless `kernels` names a folder for JAX's cache.
    """
    cache = {"JAX_ENABLE_COMPILATION_CACHE": str(kernels is not None)}
    cache["JAX_COMPILATION_CACHE_DIR"] = str(kernels or "")
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=HERE, env=os.environ | cache, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        assert status == 0, errors.read().decode()
        return seconds, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6), output.read()


def fresh(job, *arguments):
    """What a function of these modules returns in a new process, and that process's memory."""
    module = Path(sys.modules[job.__module__].__file__).stem
    code = f"import json, {module}; print(json.dumps({module}.{job.__name__}(*{arguments!r})))"
    _, memory, output = process(sys.executable, "-c", code)
    return json.loads(output.splitlines()[-1]), memory


def shown(seconds):
    return (
        f"{seconds * 1e3:.2g} ms"
        if seconds < 0.05
        else f"{seconds:.{(seconds < 1) + (seconds < 30)}f} s"
    )


def cells(*values):
    print("|", " | ".join(values), "|", flush=True)


def heading(*names):
    print()
    cells(*names)
    print("|---" * len(names) + "|")


def row(job, peer, ours, note=""):
    ratio = peer / ours
    cells(job, shown(peer), shown(ours), f"{ratio:.{int(ratio < 20)}f}", note)
