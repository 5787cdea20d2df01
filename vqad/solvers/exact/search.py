"""Finding the lowest level of each parity at every point of a tile, or of any growing set.

The lowest level of a sector is concave in the coefficients, and so is the sum of its two
lowest. Values at solved points therefore give floors at the points between them. The first
floor drops sectors that cannot win. The second proves that a warm start found the lowest
level, and that it is not degenerate. Wherever a floor is too low, a cold start decides.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from vqad.models.tiles import Round, rounds
from vqad.solvers.exact.krylov import PROBE
from vqad.solvers.exact.problem import Problem, unconverged
from vqad.solvers.exact.spectra import MARGIN, TIE, Points
from vqad.solvers.exact.subspace import Subspace
from vqad.support.machine import batches

FIRST_ROUND = 16
ROUGH = 0.2
"""A guess with a larger residual is too far off for Newton's method."""


@dataclass(frozen=True)
class Found:
    """What a tile holds. A candidate is a sector whose lowest level ties for the ground state.

    Attributes:
        by_parity: the lowest level of parity +1 and −1 at each point, shape (points, 2).
        levels, level_sector: the lowest levels if more than one is wanted, (points, levels).
        point, sector, energy, residual: of each candidate.
        gap: from a candidate to the next level of its sector; only a lower bound if large.
    """

    by_parity: np.ndarray
    levels: np.ndarray
    level_sector: np.ndarray
    point: np.ndarray
    sector: np.ndarray
    energy: np.ndarray
    residual: np.ndarray
    gap: np.ndarray


class Search:
    """The solution at a growing set of points. Arrays have shape (sectors, points).

    Args:
        where: gives a point's parameters from its number, for messages.
    """

    def __init__(self, problem: Problem, where: Callable[[int], Mapping[str, float]]) -> None:
        self.problem, self.where, self.points = problem, where, problem.points[:0]
        empty = np.empty((len(problem.sectors), 0))
        self.floor = self.pair_floor = self.ceiling = self.energy = empty
        self.gap = self.residual = empty
        self.vectors: dict[tuple[int, int], np.ndarray] = {}
        self.subspaces: dict[int, Subspace] = {}

    def add(self, points: Points) -> None:
        """Give these points the next numbers."""

        def grown(array: np.ndarray, value: float) -> np.ndarray:
            return np.hstack([array, np.full((len(array), len(points)), value)])

        self.points += points
        self.floor, self.pair_floor = grown(self.floor, -np.inf), grown(self.pair_floor, -np.inf)
        self.ceiling, self.energy = grown(self.ceiling, np.inf), grown(self.energy, np.inf)
        self.gap, self.residual = grown(self.gap, np.inf), grown(self.residual, 0)

    def solve(self, step: Round, classes: Iterable[np.ndarray]) -> None:
        """Find the lowest level in each set of sectors. Only ground states keep their vectors."""
        self._bound(step)
        for members in classes:
            self.settle(np.flatnonzero(members), step.points)
        tied = self.tied()
        self.vectors = {key: vector for key, vector in self.vectors.items() if tied[key]}

    def run(self, tile: np.ndarray) -> tuple[Found, list[np.ndarray]]:
        """Solve a tile of the problem's grid, and return the candidates with their vectors."""
        self.add(self.problem.points[tile.ravel()])
        for step in rounds(tile.shape, FIRST_ROUND):
            self.solve(step, self.problem.classes)
            self.problem.advance(len(step.points))
        point, sector = np.nonzero(self.tied().T)
        by_parity = [
            self.energy[members].min(axis=0, initial=np.inf) for members in self.problem.parities[1]
        ]
        found = Found(
            np.stack(by_parity, axis=1),
            *self._levels(),
            tile.ravel()[point],
            sector,
            self.energy[sector, point],
            self.residual[sector, point],
            self.gap[sector, point],
        )
        return found, [
            self.vectors[key] for key in zip(sector.tolist(), point.tolist(), strict=True)
        ]

    def require(self, converged: np.ndarray, points: np.ndarray) -> None:
        if not converged.all():
            raise unconverged(self.where(int(points[converged.argmin()])))

    def _bound(self, step: Round) -> None:
        if step.left is None or step.right is None:
            return
        norms = self.problem.term_norms
        here, left, right = (self.points.coefficients[p] * norms for p in step)
        chord = right - left
        share = np.vecdot(here - left, chord) / np.vecdot(chord, chord).clip(1e-300)
        share = share.clip(1e-15, 1 - 1e-15)
        # Coefficients that are not affine in the axis leave the chord, which costs at most this.
        slack = np.abs(here - left - share[:, None] * chord).sum(axis=1)
        for floor, levels in ((self.floor, 1), (self.pair_floor, 2)):
            between = (1 - share) * floor[:, step.left] + share * floor[:, step.right]
            floor[:, step.points] = between - levels * slack

    def settle(self, sectors: np.ndarray, points: np.ndarray) -> None:
        """Solve, among these sectors, every one that comes close to being the lowest."""
        margin = MARGIN * self.points.unit[points]
        block = np.ix_(sectors, points)

        def contending(sector: int) -> np.ndarray:
            best = self.ceiling[block].min(axis=0)
            unsolved = self.energy[sector, points] == np.inf
            return points[unsolved & (self.floor[sector, points] <= best + margin)]

        # The sector with the lowest floor is the likeliest winner; its level prunes the others.
        likeliest = sectors[self.floor[block].argmin(axis=0)]
        bounded = np.isfinite(self.floor[block]).all(axis=0) | (len(sectors) == 1)
        for sector in sectors:
            self._solve(
                sector, np.intersect1d(contending(sector), points[bounded & (likeliest == sector)])
            )
        for sector in sectors:
            self._probe(sector, contending(sector))
        for sector in sectors:
            self._solve(sector, contending(sector))

    def _probe(self, sector: int, points: np.ndarray) -> None:
        energy = self.problem.spectra[sector].energy(self.points[points])
        self.require(~np.isnan(energy), points)
        self.floor[sector, points] = energy - PROBE * self.points.unit[points]
        self.ceiling[sector, points] = energy

    def _solve(self, sector: int, wanted: np.ndarray) -> None:
        if not wanted.size:
            return
        spectrum = self.problem.spectra[sector]
        if sector not in self.subspaces:
            self.subspaces[sector] = Subspace(
                spectrum.matrices, self.problem.capacity(spectrum.dim)
            )
        subspace, mixes, badness = self.subspaces[sector], None, np.full(len(wanted), np.inf)
        if subspace.size:
            # Points take as long as the worst of their batch, so like goes with like.
            mixes, badness = subspace.lowest(self.points.coefficients[wanted])
            order = np.argsort(-badness)
            wanted, mixes, badness = wanted[order], mixes[order], badness[order]
        for batch in batches(len(wanted), self.problem.batch):
            points = wanted[batch]
            energy, vectors, residual, second = spectrum.ground(
                self.points[points],
                None if mixes is None else subspace.vectors(mixes[batch]),
                badness[batch] > ROUGH * self.points.unit[points],
                self.pair_floor[sector, points],
            )
            self.require(self.points[points].converged(energy, residual), points)
            at = sector, points
            self.energy[at] = self.floor[at] = self.ceiling[at] = energy
            self.residual[at], self.gap[at] = residual, second - energy
            self.pair_floor[at] = energy + np.minimum(second, self.points.norm[points])
            self.vectors |= {(sector, p): v.copy() for p, v in zip(points, vectors, strict=True)}
            subspace.add(vectors)

    def tied(self) -> np.ndarray:
        return self.energy <= self.energy.min(axis=0) + TIE * self.points.unit

    def _levels(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest levels over all sectors, each as often as it occurs, and their sectors."""
        count = self.problem.levels if self.problem.levels > 1 else 0
        levels = np.full((len(self.points), count), np.inf)
        homes = np.zeros(levels.shape, int)
        for sector in np.argsort(self.floor.mean(axis=1)) if count else []:
            points = np.flatnonzero(self.floor[sector] < levels[:, -1])
            spectrum = self.problem.spectra[sector]
            more = spectrum.levels(self.points[points], count, levels[points, -1])
            self.require(~np.isnan(more).any(axis=1), points)
            more = np.tile(more, self.problem.sectors[sector].copies)
            order = np.argsort(np.hstack([levels[points], more]), axis=1)[:, :count]
            for kept, new in ((levels, more), (homes, np.full(more.shape, sector))):
                kept[points] = np.take_along_axis(np.hstack([kept[points], new]), order, axis=1)
        return levels, homes
