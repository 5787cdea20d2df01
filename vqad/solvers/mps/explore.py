"""Choosing, at each new point, the sectors to solve and the states to start from.

A point with no solved neighbours starts cold and searches the sectors. One between two others
starts from them: from both if they are unlike, so that no warm start is carried past a first-order
transition. It searches only if they disagree on the sector, or a parity has flipped anywhere.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
import xarray as xr

from vqad.errors import VqadError
from vqad.models import Grid
from vqad.solvers.mps.charges import Sector
from vqad.solvers.mps.jobs import Job, Report, Solution
from vqad.solvers.mps.problem import Hamiltonian, Problem
from vqad.solvers.mps.worker import perform
from vqad.states.chain import Chain, overlap
from vqad.states.mps import MpsStates
from vqad.support.cluster import in_processes
from vqad.support.files import temporary_folder

UNLIKE = 0.05
"""Neighbours with a smaller overlap may lie in different wells."""
TIE = 1e-8


@dataclass(eq=False)
class Point:
    """`flip` is the overlap of the state with its half turn about x, if that is a symmetry."""

    place: np.ndarray
    hamiltonian: Hamiltonian
    neighbours: list[Point]
    reports: dict[Sector, Report] = field(default_factory=dict)
    sector: Sector = ()
    flip: complex | None = None

    def energy(self, sector: Sector) -> float:
        return self.reports[sector].energy + self.hamiltonian.shift(sector)

    @property
    def tied(self) -> list[Sector]:
        """The sectors that are lowest, as far as DMRG can tell."""
        unit = self.hamiltonian.core.norm_bound / self.hamiltonian.problem.model.sites
        best = min(self.reports, key=self.energy)
        slack = unit * max(TIE, 10 * self.reports[best].truncation_error)
        lowest = {s for s in self.reports if self.energy(s) <= self.energy(best) + slack}
        return [sector for sector in self.hamiltonian.sectors if sector in lowest]


class Explorer:
    """Solves anywhere within a problem's grid. Points are numbered in the order of their adding.

    Every run's result goes to `folder`, where a later one of the same Hamiltonian finds it.
    """

    def __init__(self, problem: Problem, folder: Path | None = None) -> None:
        self.problem, self.folder = problem, folder or temporary_folder(self)
        self.points: list[Point] = []
        self.reports: dict[Path, Report] = {}
        self.parity_flips = False
        self.chain: Callable[[int], Chain] = lru_cache(48)(self._chain)

    def add(
        self,
        points: Mapping[str, np.ndarray],
        left: np.ndarray | None = None,
        right: np.ndarray | None = None,
    ) -> MpsStates:
        """The states at new points, each of which may lie between a `left` and a `right` one."""
        hamiltonians, first = self.problem.at(points), len(self.points)
        new = [
            Point(
                np.array([values[p] for values in points.values()]),
                hamiltonian,
                [self.points[side[p]] for side in (left, right) if side is not None],
            )
            for p, hamiltonian in enumerate(hamiltonians)
        ]
        while wanted := [(point, sector) for point in new for sector in self._wanted(point)]:
            self._solve(wanted)
        self.points += new
        resolved = [point for point in self.points if len(point.tied) == 1]
        for point in new:
            tied = point.tied
            guides = point.neighbours or _by_distance(resolved, point)
            shared = (sector for guide in guides for sector in guide.tied if sector in tied)
            own = (guide.sector for guide in point.neighbours if guide.sector in tied)
            point.sector = next(itertools.chain(own, shared, tied))
            point.flip = self._flip(point)
        if not self.problem.charges.counted:
            self.parity_flips = len({point.sector for point in self.points}) > 1
        numbers = first + np.arange(len(new))
        return self.states(Grid.of({"n": np.arange(len(new))}), numbers)

    def states(self, grid: Grid, numbers: np.ndarray) -> MpsStates:
        """These points, as the states on a grid."""
        points, model = [self.points[number] for number in numbers], self.problem.model
        reports = [p.reports[p.sector]._replace(energy=p.energy(p.sector)) for p in points]
        columns = dict(zip(Report._fields, map(np.array, zip(*reports, strict=True)), strict=True))
        columns["sector"] = np.array([self.problem.charges.name(p.sector) for p in points])
        columns["degenerate"] = np.array([len(p.tied) > 1 or _is_broken(p) for p in points])
        data = xr.Dataset(
            {name: (grid.dims, values.reshape(grid.shape)) for name, values in columns.items()},
            dict(grid.axes),
            {"bond": self.problem.bond} if self.problem.bond else {},
        )
        return MpsStates(
            grid=grid,
            sites=model.sites,
            data=data,
            keys=numbers,
            model=model,
            periodic=model.periodic,
            local_dim=model.local_dim,
            load=self.chain,
            folder=self.folder,
            bond=int(columns["bond_dimension"].max()),
        )

    def _wanted(self, point: Point) -> list[Sector]:
        """The sectors to solve next at a point; none once its ground state is known."""
        allowed, known = point.hamiltonian.sectors, point.reports
        inherited = {other.sector for other in point.neighbours} & set(allowed)
        agreed = len(inherited) == 1 and len({other.sector for other in point.neighbours}) == 1
        if agreed and not self.parity_flips:
            wanted: Iterable[Sector] = inherited
        elif not self.problem.charges.counted:
            wanted = allowed
        elif not known:
            ends = {min(allowed), max(allowed)}  # fully polarised states cost next to nothing
            wanted = inherited or {allowed[0], *ends}
        else:
            wanted = _downhill(point)
        return [sector for sector in allowed if sector in wanted and sector not in known]

    def _path(self, point: Point, sector: Sector) -> Path:
        return self.folder / f"{point.hamiltonian.key}{''.join(f'-{q}' for q in sector)}.npz"

    def _load(self, point: Point, sector: Sector) -> Solution:
        if solution := Solution.load(self._path(point, sector)):
            return solution
        raise VqadError("The cache changed while in use. Solve again.")

    def _solve(self, wanted: list[tuple[Point, Sector]]) -> None:
        missing = {}
        for point, sector in wanted:
            if (path := self._path(point, sector)) not in self.reports and path not in missing:
                if stored := Solution.load(path):
                    self.reports[path] = stored.report
                else:
                    missing[path] = point, sector
        jobs = (self._job(point, sector) for point, sector in missing.values())
        for path, solution in zip(missing, in_processes(perform, jobs), strict=True):
            solution.save(path)
            self.reports[path] = solution.report
        for point, sector in wanted:
            point.reports[sector] = self.reports[self._path(point, sector)]

    def _job(self, point: Point, sector: Sector) -> Job:
        donors = [
            self._load(other, sector) for other in point.neighbours if sector in other.reports
        ]
        if len(donors) == 2 and abs(overlap(donors[0].chain, donors[1].chain)) > UNLIKE:
            donors = [max(donors, key=lambda donor: donor.report.bond_dimension)]
        starts = [donor.blocks for donor in donors]
        return Job(point.hamiltonian.core, self.problem.charges, sector, self.problem.bond, starts)

    def _turned(self, chain: Chain) -> Chain:
        return chain.turned(dict.fromkeys(range(len(chain.tensors)), np.eye(chain.local_dim)[::-1]))

    def _flip(self, point: Point) -> complex | None:
        charges = self.problem.charges
        digits = np.full(len(charges.weights), charges.local_dim - 1)
        image = charges.of(digits) - point.sector
        keeps = (image == point.sector).all() if charges.counted else not charges.of(digits).any()
        if not (point.hamiltonian.flips and keeps):
            return None
        chain = self._load(point, point.sector).chain
        return overlap(chain, self._turned(chain))

    def _chain(self, number: int) -> Chain:
        """A point's state in the user's basis, with any symmetry that DMRG broke restored.

        Where the two signs tie, it takes that of the nearest point where they do not.
        """
        point = self.points[number]
        chain = self._load(point, point.sector).chain
        if point.flip is not None and abs(point.flip) < 1 - 1e-12:
            resolved = [p for p in self.points if p.flip is not None and not _is_broken(p)]
            guide = next(iter(_by_distance(resolved, point)), None)
            chain = chain.plus(
                self._turned(chain), np.sign(np.real(guide.flip or 1)) if guide else 1
            )
        back = self.problem.charges.frame.unitary.conj().T
        if self.problem.charges.frame.is_identity:
            return chain
        return chain.turned(dict.fromkeys(range(len(chain.tensors)), back))


def _is_broken(point: Point) -> bool:
    return point.flip is not None and abs(point.flip) < 0.5


def _by_distance(points: list[Point], centre: Point) -> list[Point]:
    return sorted(points, key=lambda point: float(np.linalg.norm(point.place - centre.place)))


def _downhill(point: Point) -> set[Sector]:
    """The magnetisations within two steps of the lowest so far, or else a leap towards the
    minimum of the parabola through it."""
    [best] = min(point.reports, key=point.energy)
    near = [(count,) for count in range(best - 2, best + 3)]
    for row in (near[:3], near[2:]):
        if all(sector in point.reports for sector in row):
            low, middle, high = map(point.energy, row)
            bend = low - 2 * middle + high
            leap = round(row[1][0] + (low - high) / bend / 2) if bend > 0 else best
            if abs(leap - best) > 2 and (leap,) in set(point.hamiltonian.sectors) - {
                *point.reports
            }:
                return {(leap,)}
    if len({other.sector for other in point.neighbours}) == 2:  # it lies between theirs
        ends = sorted(other.sector for other in point.neighbours)
        return {sector for sector in near if ends[0] <= sector <= ends[1]}
    return set(near)
