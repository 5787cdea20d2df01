"""The low spectrum of one sector: by LAPACK if it is small, by Lanczos if not."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from vqad.solvers.exact.dense import lowest_levels
from vqad.support.machine import batches

RESIDUAL = 1e-8
"""No state is returned with a larger ‖Hψ − Eψ‖."""
TIE = 1e-9
"""Levels closer than this count as degenerate."""
MARGIN = 1e-4
"""Levels further apart than this are told apart without extra care."""
ROUND_OFF = 5e-15
"""The least residual that can be counted on, as a share of ‖H‖."""


@dataclass(frozen=True)
class Points:
    """Some Hamiltonians of the grid.

    Attributes:
        coefficients: of each term, shape (points, terms).
        norm: an upper bound on ‖H‖.
        unit: the factor on every tolerance. It is 1 unless all the couplings are small.
    """

    coefficients: np.ndarray
    norm: np.ndarray
    unit: np.ndarray

    def __len__(self) -> int:
        return len(self.norm)

    def __getitem__(self, index: np.ndarray | slice) -> Self:
        return type(self)(self.coefficients[index], self.norm[index], self.unit[index])

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))

    def converged(self, energy: np.ndarray, residual: np.ndarray) -> np.ndarray:
        return ~np.isnan(energy) & (residual <= RESIDUAL * self.unit)

    def resolved(self, energy: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Where a floor on the second level shows `energy` to be the lowest, and alone."""
        return second > energy + MARGIN * self.unit


class Spectrum(ABC):
    """The terms in one sector. Vectors are rows, and an energy that did not converge is NaN."""

    def __init__(self, matrices: Sequence[sparse.csr_array]) -> None:
        self.matrices, self.dim = matrices, matrices[0].shape[0]
        self.dtype = np.result_type(*(matrix.dtype for matrix in matrices))

    def rayleigh(self, points: Points, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """⟨H⟩ and ‖Hψ − ⟨H⟩ψ‖, computed apart from the solver that gave the vectors."""
        columns = np.ascontiguousarray(vectors.T)
        image = np.zeros_like(columns)
        for matrix, coefficient in zip(self.matrices, points.coefficients.T, strict=True):
            image += (matrix @ columns) * coefficient
        rows = np.ascontiguousarray(image.T)
        energy = np.vecdot(vectors, rows).real
        return energy, np.linalg.norm(rows - energy[:, None] * vectors, axis=1)

    @abstractmethod
    def energy(self, points: Points) -> np.ndarray:
        """The lowest level, to within `MARGIN` / 10."""

    @abstractmethod
    def ground(
        self, points: Points, guesses: np.ndarray | None, rough: np.ndarray, pair_floor: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The lowest level, its vector, its residual, and a lower bound on the next level.

        `pair_floor` is a lower bound on the sum of the two, or −∞. The bound returned is
        the next level itself wherever that is within `MARGIN`.
        """

    @abstractmethod
    def levels(self, points: Points, count: int, ceiling: np.ndarray) -> np.ndarray:
        """The lowest `count` levels. Those above `ceiling` may be given as infinite."""

    @abstractmethod
    def descend(self, points: Points, starts: np.ndarray) -> np.ndarray:
        """Each start's part in the lowest eigenspace that it reaches, normalised."""

    def generic(self, count: int, salt: int = 0) -> np.ndarray:
        """A fixed vector with no symmetry, repeated `count` times."""
        parts = np.random.default_rng(salt).standard_normal(self.dim * self.dtype.itemsize // 8)
        return np.broadcast_to(parts.view(self.dtype), (count, self.dim))


class DenseSpectrum(Spectrum):
    def __init__(self, matrices: Sequence[sparse.csr_array]) -> None:
        super().__init__(matrices)
        self.terms = np.stack([matrix.toarray() for matrix in matrices])

    def energy(self, points: Points) -> np.ndarray:
        return lowest_levels(self.terms, points.coefficients, 1)[0][:, 0]

    def ground(
        self, points: Points, guesses: np.ndarray | None, rough: np.ndarray, pair_floor: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        energy, residual, second = np.full((3, len(points)), np.nan)
        vectors = np.empty((len(points), self.dim), self.dtype)
        if guesses is not None:
            vectors[:] = guesses
            energy, residual = self._refine(points, vectors)
            second = pair_floor - energy
        redo = ~((residual <= RESIDUAL / 100 * points.unit) & points.resolved(energy, second))
        levels, states = lowest_levels(self.terms, points.coefficients[redo], 2)
        (energy[redo], second[redo]), vectors[redo] = levels.T, states[:, 0]
        residual[redo] = self.rayleigh(points[redo], vectors[redo])[1]
        return energy, vectors, residual, second

    def _refine(self, points: Points, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rayleigh quotient iteration in place: one step cubes the error of a good guess."""
        energy = self.rayleigh(points, vectors)[0]
        diagonal = np.arange(self.dim)
        for batch in batches(len(points), 1 + 2**17 // self.dim**2):
            matrices = np.tensordot(points.coefficients[batch], self.terms, 1)
            shift = energy[batch] - ROUND_OFF * (points.norm + points.unit)[batch]
            matrices[:, diagonal, diagonal] -= shift[:, None]
            with suppress(np.linalg.LinAlgError):
                solved = np.linalg.solve(matrices, vectors[batch, :, None])[..., 0]
                vectors[batch] = solved / np.linalg.norm(solved, axis=1, keepdims=True)
        return self.rayleigh(points, vectors)

    def levels(self, points: Points, count: int, ceiling: np.ndarray) -> np.ndarray:
        return lowest_levels(self.terms, points.coefficients, count)[0]

    def descend(self, points: Points, starts: np.ndarray) -> np.ndarray:
        found = np.empty(starts.shape, self.dtype)
        for p, start in enumerate(starts):
            energies, vectors = np.linalg.eigh(np.tensordot(points.coefficients[p], self.terms, 1))
            parts = start @ vectors.conj()
            reached = energies[np.abs(parts) > 1e-7 * np.linalg.norm(start)][0]
            found[p] = vectors @ (parts * (np.abs(energies - reached) <= TIE * points.unit[p]))
        return found / np.linalg.norm(found, axis=1, keepdims=True)
