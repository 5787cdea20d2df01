"""One DMRG run as plain data: what it is given, what it returns, and its file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vqad.models.operators import Operator
from vqad.solvers.mps.charges import Charges, Sector
from vqad.states.chain import Chain
from vqad.support.files import DAMAGED, atomic

USUAL_BONDS = 64, 256
"""With none given, the bond dimension starts at the first, and grows if a state needs it."""


class Blocks(NamedTuple):
    """A state as DMRG holds it: in the frame, a few sites to a tensor, with each bond's charges."""

    tensors: Sequence[np.ndarray]
    schmidt: Sequence[np.ndarray]
    charges: Sequence[np.ndarray]


@dataclass(frozen=True, eq=False)
class Job:
    """The lowest state of `operator` in a sector, from each of `starts` or else from cold."""

    operator: Operator
    charges: Charges
    sector: Sector
    bond: int | None
    starts: Sequence[Blocks]


class Report(NamedTuple):
    energy: float
    residual: float
    truncation_error: float
    energy_change: float
    sweeps: int
    bond_dimension: int
    converged: bool


@dataclass(frozen=True, eq=False)
class Solution:
    """`chain` is the state of `blocks`, site by site, and still in the frame."""

    report: Report
    blocks: Blocks
    chain: Chain

    def save(self, path: Path) -> None:
        lists = [*self.blocks, self.chain.tensors, self.chain.schmidt]
        arrays: dict[str, Any] = {"report": np.array(self.report, float)}
        for k, parts in enumerate(lists):
            arrays[f"shapes{k}"] = np.array([part.shape for part in parts])
            arrays[f"values{k}"] = np.concatenate([part.ravel() for part in parts])
        with atomic(path) as partial:
            np.savez(partial, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path) -> Solution | None:
        """None unless the file is there and whole."""
        try:
            with path.open("rb") as file:
                arrays = dict(np.load(file))
        except DAMAGED:
            return None
        lists = []
        for k in range(5):
            shapes = arrays[f"shapes{k}"]
            parts = np.split(arrays[f"values{k}"], np.cumsum(shapes.prod(axis=1))[:-1])
            lists.append([part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)])
        kinds = float, float, float, float, int, int, bool
        report = Report(*(kind(v) for kind, v in zip(kinds, arrays["report"], strict=True)))
        return cls(report, Blocks(*lists[:3]), Chain(*lists[3:]))
