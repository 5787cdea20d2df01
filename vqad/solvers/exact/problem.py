"""A model on a grid, checked and sized up before any work is done."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from vqad.errors import ConvergenceError, InputError
from vqad.models import tiles
from vqad.models.grid import Grid, describe
from vqad.models.model import Model
from vqad.solvers import symmetry
from vqad.solvers.exact import rows, sectors
from vqad.solvers.exact.krylov import KrylovSpectrum
from vqad.solvers.exact.lanes import Layout
from vqad.solvers.exact.spectra import RESIDUAL, DenseSpectrum, Points, Spectrum
from vqad.support.files import code_key, fingerprint
from vqad.support.machine import cores, require_memory, threaded

MAX_QUBITS = 30
MAX_LEVELS = 50
MAX_NORM = 1e6
"""Round-off in a larger Hamiltonian exceeds the residual that is promised."""
DENSE_DIM = 160
TILE_POINTS = 600
TILE_BYTES = 300e6


class Problem:
    """What the exact solver needs. Making one is quick, and refuses what cannot be solved.

    Args:
        levels: how many of the lowest levels to find at each point.
        beside: a grid whose symmetry sectors to use, so that states can be compared with its.
    """

    def __init__(
        self, model: Model, grid: Grid, *, levels: int = 1, beside: Grid | None = None
    ) -> None:
        self.model, self.grid, self.levels = model, grid, levels
        if model.sites * math.log2(model.local_dim) > MAX_QUBITS:
            raise InputError(
                f"{model.sites} sites cannot fit in memory: each state has {model.local_dim}^"
                f'{model.sites} amplitudes. Use the method "mps" for a chain this long.'
            )
        self.dim = model.local_dim**model.sites
        if model.particles is not None:
            self.dim = math.comb(model.sites, model.particles)
        if not isinstance(levels, int | np.integer) or not 1 <= levels <= min(MAX_LEVELS, self.dim):
            raise InputError(f"levels must be from 1 to {min(MAX_LEVELS, self.dim)}, not {levels}.")
        self.expansion = expansion = model.expand(grid, *([beside] if beside else []))
        self.term_norms = np.array([term.norm_bound for term in expansion.terms])
        self.points = self.with_coefficients(expansion.coefficients[: grid.size])
        norm = self.points.norm
        if norm.max() > MAX_NORM:
            raise InputError(
                f"At {describe(grid.point(int(norm.argmax())))} the couplings add up to "
                f"{norm.max():.1e}, too large for a residual of {RESIDUAL:g} in double "
                "precision. Use units in which they are near 1."
            )
        self.symmetries = symmetry.find(
            expansion.terms, model.sites, relabel=model.filling is None, qubits=model.local_dim == 2
        )
        self.terms = self.symmetries.terms
        # Terms that flip the same spins read the same entries of a vector.
        self.groups: dict[frozenset[tuple[int, ...]], list[int]] = {}
        for j, term in enumerate(self.terms):
            self.groups.setdefault(symmetry.flipped(term), []).append(j)
        if model.filling is not None and not self.symmetries.magnetisation:
            raise InputError("The model has a filling, but its terms do not conserve ΣZ.")
        self._size_up()
        self.advance: Callable[[float], None] = lambda amount: None

    def with_coefficients(self, coefficients: np.ndarray) -> Points:
        norm = np.abs(coefficients) @ self.term_norms
        return Points(coefficients, norm, np.where(norm > 0, norm.clip(max=1), 1))

    def _size_up(self) -> None:
        """Choose batch and tile sizes from an estimate of the largest sector."""
        found, sites = self.symmetries, self.model.sites
        momenta = sites // found.shifts[0] if found.shifts else 1
        flips = 2 if found.flips else 1
        mirrors = 2 if found.mirrors else 1
        if not found.magnetisation:
            largest, count = self.dim / flips, float(flips)
        elif self.model.local_dim == 3:
            largest, count = self.dim / (2 * sites**0.5), 2 * sites + 1
        elif self.model.filling is None:
            largest, count = math.comb(sites, sites // 2), sites / flips + 1
        else:
            largest, count = self.dim, 1
        largest /= max(momenta, mirrors)
        count *= max(momenta / 2 + 3, mirrors) if momenta > 2 else momenta * mirrors
        number = 8 if found.real and momenta <= 2 else 16
        self.state_bytes = number * largest
        self.lanes = 8 if self.grid.size > 2 and largest < 2**21 else 1
        self.batch = self.lanes * int(np.clip(5e6 // (self.state_bytes * self.lanes), 1, 8)) * 2
        if largest <= DENSE_DIM:
            self.batch = TILE_POINTS
        # Every core gets a tile, even on a short line.
        limit = min(
            TILE_POINTS, TILE_BYTES / self.state_bytes, max(16, 1.2 * self.grid.size / cores())
        )
        self.tiles = tiles.cut(self.grid.numbers, int(max(limit, self.lanes)))
        self.tile_bytes = self.state_bytes * (
            3 * self.tiles[0].size + (12 + 2 * self.levels) * self.batch
        )
        entries = sum((len(masks) + 1) * len(members) for masks, members in self.groups.items())
        matrices = self.dim * entries * (3 * number + 4) / (2 if found.magnetisation else 1)
        require_memory(
            matrices + self.model.local_dim**sites * (count * (4 + number) + 60) + self.tile_bytes,
            f"Solving {sites} sites exactly",
            'Take fewer sites, or use the method "mps".',
        )

    def capacity(self, dim: int) -> int:
        """How many solved states of a sector to keep as the span that guesses come from."""
        if dim <= DENSE_DIM:
            return int(12 + dim**0.5) if dim > 40 else 0
        return int(min(self.tiles[0].size - 1, 20 + dim**0.5, 160))

    @cached_property
    def key(self) -> str:
        """Changes whenever the solution, or the way it is stored, may."""
        terms = [list(term.weights.items()) for term in self.terms]
        shape = self.model.sites, self.model.particles, self.grid.shape, int(self.levels)
        return fingerprint(
            code_key(),
            self.symmetries.frame.letters,
            terms,
            shape,
            [tile.shape for tile in self.tiles],
            self.points.coefficients,
        )

    @cached_property
    def sectors(self) -> list[sectors.Sector]:
        return sectors.build(self.symmetries, self.model)

    @cached_property
    def parities(self) -> tuple[np.ndarray, np.ndarray]:
        return sectors.parities(self.sectors, self.symmetries, self.model.filling is not None)

    @cached_property
    def classes(self) -> list[np.ndarray]:
        """The sets of sectors whose lowest level is wanted: one for each parity, or else all."""
        distinct = [members for members in np.unique(self.parities[1], axis=0) if members.any()]
        return distinct[::-1] or [np.ones(len(self.sectors), bool)]

    @cached_property
    def spectra(self) -> list[Spectrum]:
        """The terms in each sector. Large sectors of similar size share a layout."""
        pieces = [rows.pieces(term, self.model) for term in self.terms]
        matrices = list(
            threaded(
                lambda sector: [sector.matrix(*term) for term in pieces],
                self.sectors,
                bytes_each=self.tile_bytes,
            )
        )
        dims = [sector.dim for sector in self.sectors]
        spectra: dict[int, Spectrum] = {}
        for s in sorted(range(len(dims)), key=lambda s: -dims[s]):
            if dims[s] <= DENSE_DIM:
                spectra[s] = DenseSpectrum(matrices[s])
            elif s not in spectra:
                smallest = max(DENSE_DIM + 1, min(0.7 * dims[s], dims[s] - 1500))
                group = [t for t, dim in enumerate(dims) if dim >= smallest and t not in spectra]
                layout = Layout.common(
                    [matrices[t] for t in group], self.groups.values(), self.lanes
                )
                spectra |= {t: KrylovSpectrum(matrices[t], layout) for t in group}
        return [spectra[s] for s in range(len(dims))]

    def accept(self, energy: np.ndarray, residual: np.ndarray, points: np.ndarray) -> None:
        """Raise unless these solutions have converged."""
        self.require(self.points[points].converged(energy, residual), points)

    def require(self, converged: np.ndarray, points: np.ndarray) -> None:
        if not converged.all():
            raise unconverged(self.grid.point(points[converged.argmin()]))


def unconverged(point: Mapping[str, float]) -> ConvergenceError:
    return ConvergenceError(
        f"The exact solver did not converge at {describe(point)}. Levels there may be too dense "
        "for the spread of the couplings; move or drop that point."
    )
