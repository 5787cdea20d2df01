"""The cores and memory at hand, and a thread pool that uses them."""

import os
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from threading import Event, Lock, local
from typing import Any, TypeVar

import psutil
from threadpoolctl import threadpool_limits

from vqad.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

ONE_CORE = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,while-loop-invariant-code-motion",
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_copy_insertion_use_region_analysis": True,
}
"""Compiler options for JAX kernels that `threaded` already runs on every core. Their loops are
bound by memory, so they recompute what does not change, and copy as little as they can."""


class _Count:
    """The threads that are working now. The main thread is one, unless it waits."""

    def __init__(self) -> None:
        self.count, self.lock = 1, Lock()

    def add(self, count: int) -> None:
        with self.lock:
            self.count += count

    def claim(self, most: int) -> bool:
        """Count one more, if there are fewer than `most`."""
        with self.lock:
            free = self.count < most
            self.count += free
        return free


_worker, _running, _helpers = local(), _Count(), ThreadPoolExecutor(1024)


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


@contextmanager
def _occupying(count: int) -> Iterator[None]:
    """Count this many more threads as running during the block, or fewer."""
    _running.add(count)
    try:
        yield
    finally:
        _running.add(-count)


def one_blas_thread() -> AbstractContextManager[object]:
    """Whole tasks share cores better than their small matrix products do."""
    return nullcontext() if hasattr(_worker, "stop") else threadpool_limits(1, user_api="blas")


def threaded(
    work: Callable[[Item], Result], items: Iterable[Item], *, bytes_each: float = 0
) -> Iterator[Result]:
    """Yield `work(item)` in order, on as many threads as there are cores and memory for.

    Only a few results are held at once.
    """
    items = list(items)
    if hasattr(_worker, "stop"):
        yield from shared(work, items, bytes_each=bytes_each)
        return
    workers = min(len(items), _most_threads(bytes_each))
    if workers <= 1:
        yield from map(work, items)
        return

    def counted(item: Item) -> Result:
        with _occupying(1):
            return work(item)

    stop = Event()
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_worker, "stop", stop))
    with one_blas_thread(), _occupying(-1):
        try:
            for item in items:
                pending.append(pool.submit(counted, item))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def shared(
    work: Callable[[Item], Result], items: Iterable[Item], *, bytes_each: float = 0
) -> list[Result]:
    """`work(item)` for each item, on this thread and on any core that falls idle meanwhile."""
    queue: deque[tuple[int, Item]] = deque(enumerate(items))
    results: dict[int, Result] = {}
    helpers: list[Future[None]] = []
    most = _most_threads(bytes_each) if len(queue) > 1 else 0
    stop, lock = getattr(_worker, "stop", None) or Event(), Lock()

    def take() -> tuple[int, Item] | None:
        with lock:
            return queue.popleft() if queue else None

    def drain(first: bool = False) -> None:
        try:
            for number, item in iter(take, None):
                for _ in range(len(queue) * first):
                    if not _running.claim(most):
                        break
                    helpers.append(_helpers.submit(help_out))
                results[number] = work(item)
        finally:
            with lock:
                queue.clear()

    def help_out() -> None:
        _worker.stop = stop
        try:
            drain()
        finally:
            _running.add(-1)

    try:
        drain(first=True)
        with _occupying(-1):
            for helper in helpers:
                helper.result()
    except BaseException:
        if not hasattr(_worker, "stop"):
            stop.set()
        wait(helpers)
        raise
    return [results[k] for k in range(len(results))]


def _most_threads(bytes_each: float) -> int:
    return int(min(cores(), memory() / 4 / bytes_each)) if bytes_each > 1e8 else cores()


class Shelf:
    """Things that are dear to build, kept up to a size in bytes. The longest unused goes first."""

    def __init__(self, room: float) -> None:
        self.room = room
        self.kept: dict[Hashable, tuple[Any, int]] = {}
        self.locks: dict[Hashable, Lock] = {}

    def get(self, key: Hashable, build: Callable[[], tuple[Result, int]]) -> Result:
        """`build` returns the thing and its size."""
        with self.locks.setdefault(key, Lock()):
            kept = self.kept.pop(key, ())
            found = self.kept[key] = kept or build()
        sizes = {name: size for name, (_, size) in self.kept.copy().items()}
        excess = sum(sizes.values()) - self.room
        for old, size in sizes.items():
            if excess > 0 and old != key:
                self.kept.pop(old, None)
                excess -= size
        return found[0]
