"""The cores and memory at hand, and a thread pool that uses them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from threading import Event, local
from typing import TypeVar

import psutil
from threadpoolctl import threadpool_limits

from vqad.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

ONE_CORE = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_prefer_vector_width": 512,
}
"""Compiler options for JAX kernels that `threaded` already runs on every core."""

_worker = local()


def cores() -> int:
    """The number of cores this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def memory() -> int:
    """Bytes of memory on this machine, or in this container if that has less."""
    limit = Path("/sys/fs/cgroup/memory.max")
    text = limit.read_text().strip() if limit.exists() else ""
    total = int(psutil.virtual_memory().total)
    return min(total, int(text)) if text.isdigit() else total


def require_memory(needed: float, job: str, mend: str) -> None:
    """Refuse a `job` that needs more bytes than the machine can spare."""
    if needed > 0.8 * memory():
        raise InputError(
            f"{job} needs about {needed / 1e9:,.0f} GB of memory, but this machine has "
            f"{memory() / 1e9:.0f} GB. {mend}"
        )


def checkpoint() -> None:
    """End the calling worker's task if its `threaded` loop has been interrupted."""
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise InterruptedError


def batches(count: int, size: int) -> Iterator[slice]:
    """Slices that cover `count` items, `size` at a time."""
    return (slice(first, first + size) for first in range(0, count, size))


def in_processes(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `work(item)` in order, from one process a core, for work that holds Python's lock."""
    from loky import get_reusable_executor

    one_thread = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}
    pool = get_reusable_executor(cores(), timeout=20, env=one_thread)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 4 * cores():
                yield pending.popleft().result()
            checkpoint()
        while pending:
            yield pending.popleft().result()
            checkpoint()
    except KeyboardInterrupt:
        pool.shutdown(wait=False, kill_workers=True)
        raise
    finally:
        for future in pending:
            future.cancel()


def threaded(
    work: Callable[[Item], Result], items: Iterable[Item], *, bytes_each: float = 0
) -> Iterator[Result]:
    """Yield `work(item)` in order, on as many threads as there are cores and memory for.

    Only a few results are held at once. BLAS runs on one thread in each worker, since whole
    tasks share cores better than their small matrix products do.
    """
    items = list(items)
    workers = int(min(cores(), len(items), memory() / 4 / max(bytes_each, 1)))
    if workers <= 1 or hasattr(_worker, "stop"):  # a worker has only its own core
        yield from map(work, items)
        return
    stop = Event()
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_worker, "stop", stop))
    with threadpool_limits(1, user_api="blas"):
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
