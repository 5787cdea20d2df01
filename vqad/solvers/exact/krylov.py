"""The low spectrum of a large sector, with the checks that make a warm start safe."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from vqad.solvers.exact import lanczos, newton
from vqad.solvers.exact.lanes import Layout, Terms
from vqad.solvers.exact.spectra import MARGIN, RESIDUAL, ROUND_OFF, Points, Spectrum
from vqad.support.machine import batches

PROBE = MARGIN / 10
"""The residual of a run that only has to place a level."""
CLOSE = 1e-3
RESTARTS = 4


class KrylovSpectrum(Spectrum):
    def __init__(self, matrices: Sequence[sparse.csr_array], layout: Layout) -> None:
        super().__init__(matrices)
        self.layout = layout

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.matrices, self.layout)

    def energy(self, points: Points) -> np.ndarray:
        return self._run(points, self.generic(len(points)), PROBE, vectors=False)[0]

    def ground(
        self, points: Points, guesses: np.ndarray | None, rough: np.ndarray, pair_floor: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        starts = np.array(self.generic(len(points))) if guesses is None else guesses
        energy, vectors, residual = self._refine(points, starts, rough)
        # A small residual does not show that a level is the lowest: a warm start cannot leave
        # a sector that nobody declared. A gap above it does, and E₀ + E₁ ≥ floor may give one.
        second = pair_floor - energy
        doubt = np.flatnonzero(~points.resolved(energy, second))
        second[doubt] = self._above(points[doubt], vectors[doubt], PROBE)
        second[doubt] -= PROBE * points.unit[doubt]
        # What is left is the wrong level, or has a close neighbour that it may be mixed with.
        redo = np.flatnonzero(~points.resolved(energy, second))
        energy[redo], vectors[redo], residual[redo] = self._polish(
            points[redo], self.generic(len(redo), 2), RESIDUAL / 1000
        )
        second[redo] = self._above(points[redo], vectors[redo], RESIDUAL / 100)
        energy[~(second > energy - RESIDUAL * points.unit)] = np.nan
        return energy, vectors, residual, second

    def levels(self, points: Points, count: int, ceiling: np.ndarray) -> np.ndarray:
        energies = np.full((len(points), count), np.inf)
        for batch in batches(len(points), self.layout.lanes):
            some = points[batch]
            lifted = np.zeros((len(some), count - 1, self.dim), self.dtype)
            for level in range(min(count, self.dim)):
                start, more = self.generic(len(some), level), level < count - 1
                energies[batch, level], vectors = self._run(some, start, RESIDUAL, lifted, more)
                if not more or (energies[batch, level] > ceiling[batch]).all():
                    break
                lifted[:, level] = vectors
        return energies

    def descend(self, points: Points, starts: np.ndarray) -> np.ndarray:
        return self._polish(points, starts, RESIDUAL)[1]

    def _above(self, points: Points, vectors: np.ndarray, residual: float) -> np.ndarray:
        """The lowest level apart from `vectors`, from a start that favours none. By interlacing
        it is at most E₁, however good the vectors are."""
        return self._run(points, self.generic(len(points), 1), residual, vectors[:, None], False)[0]

    def _refine(
        self, points: Points, guesses: np.ndarray, rough: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Lanczos brings rough guesses close, Newton's method converges them, and Lanczos
        takes over again wherever that falls short."""
        guesses[rough] = self._run(points[rough], guesses[rough], CLOSE)[1]
        lanes = 2 * self.layout.lanes  # single precision needs more lanes to fill a cache line
        tolerance = _tolerance(points, RESIDUAL)
        parts = [
            newton.refine(self.terms, points.coefficients[b], guesses[b], tolerance[b], lanes)
            for b in batches(len(points), lanes)
        ]
        energy, vectors, residual = map(np.concatenate, zip(*parts, strict=True))
        short = np.flatnonzero(~(residual <= tolerance))
        starts = np.where(np.isfinite(residual[short, None]), vectors[short], guesses[short])
        energy[short], vectors[short], residual[short] = self._polish(
            points[short], starts, RESIDUAL
        )
        return energy, vectors, residual

    def _polish(
        self, points: Points, starts: np.ndarray, residual: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        vectors = np.array(starts, self.dtype)
        energy, reached = np.empty(len(points)), np.empty(len(points))
        todo = np.arange(len(points))
        for _ in range(RESTARTS):
            if not todo.size:
                break
            some = points[todo]
            vectors[todo] = self._run(some, vectors[todo], residual / 2)[1]
            energy[todo], reached[todo] = self.rayleigh(some, vectors[todo])
            todo = todo[~(reached[todo] <= 2 * _tolerance(some, residual / 2))]
        return energy, vectors, reached

    def _run(
        self,
        points: Points,
        starts: np.ndarray,
        residual: float,
        lifted: np.ndarray | None = None,
        vectors: bool = True,
    ) -> tuple[np.ndarray, np.ndarray]:
        energies = np.empty(len(points))
        found = np.empty((len(points), self.dim if vectors else 0), self.dtype)
        for batch in batches(len(points), self.layout.lanes):
            some = points[batch]
            energies[batch], result = lanczos.lowest(
                self.terms,
                some.coefficients,
                starts[batch],
                _tolerance(some, residual),
                self.layout.lanes,
                lifted=None if lifted is None else lifted[batch],
                lift=2 * some.norm,
                vectors=vectors,
            )
            if result is not None:
                found[batch] = result
        return energies, found


def _tolerance(points: Points, residual: float) -> np.ndarray:
    """`residual` in the points' units, or what round-off allows if that is more."""
    return np.maximum(residual * points.unit, ROUND_OFF / 2 * points.norm)
