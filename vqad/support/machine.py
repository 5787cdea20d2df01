"""The cores and memory at hand."""

import os
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

import psutil

from vqad.errors import InputError

Thing = TypeVar("Thing")

ONE_CORE = {
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,while-loop-invariant-code-motion",
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_copy_insertion_use_region_analysis": True,
}
"""Compiler options for JAX kernels that threads already run on every core. Their loops are bound
by memory, so they recompute what does not change, and copy as little as they can."""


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


def batches(count: int, size: int) -> Iterator[slice]:
    """Slices that cover `count` items, `size` at a time."""
    return (slice(first, first + size) for first in range(0, count, size))


class Shelf:
    """Things that are dear to build, kept up to a size in bytes. The longest unused goes first."""

    def __init__(self, room: float) -> None:
        self.room = room
        self.kept: dict[Hashable, tuple[Any, int]] = {}
        self.locks: dict[Hashable, Lock] = {}

    def get(self, key: Hashable, build: Callable[[], tuple[Thing, int]]) -> Thing:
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
