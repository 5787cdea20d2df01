"""Lay lines across a grid, and put every feature on them to the size test."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vqad.errors import InputError
from vqad.models import Grid
from vqad.phases import regions
from vqad.phases.features import Feature, classify
from vqad.phases.profile import Profile, Resolution
from vqad.states import States
from vqad.support import progress
from vqad.workflows.family import Family
from vqad.workflows.gauge import Gauge
from vqad.workflows.trace import Line, Tracer, trace

LINES = {1: 24, 2: 20, 3: 7, 4: 4, 5: 2, 6: 2}
"""By the number of scanned axes: the lattice's lines, or for one axis its points, along each."""
STEPS, COSTLY_STEPS = 32, 20
MARGIN = 8
"""A single line goes this many steps past its window, so that a peak near an end is seen whole."""

GaugeMaker = Callable[[States], Gauge]


class Frame:
    """Maps each scanned axis onto 0 … 1, evenly in its points, so that a log axis stays one."""

    def __init__(self, grid: Grid) -> None:
        self.values = {name: np.sort(grid.axes[name]) for name in grid.scanned}
        self.fixed = {n: v.item() for n, v in grid.axes.items() if n not in self.values}
        if len(self.values) > max(LINES):
            raise InputError(
                f"Finding phases takes up to {max(LINES)} scanned axes, not {len(self.values)}. "
                "Fix some of them, or give [references]."
            )

    def value(self, axis: str, share: np.ndarray | float) -> np.ndarray:
        values = self.values[axis]
        return np.asarray(np.interp(share, np.linspace(0, 1, len(values)), values))

    def share(self, axis: str, value: np.ndarray | float) -> np.ndarray:
        values = self.values[axis]
        return np.asarray(np.interp(value, values, np.linspace(0, 1, len(values))))

    def shares(self, grid: Grid) -> np.ndarray:
        """Of every point of a grid, shape (points, scanned axes)."""
        points = grid.points()
        return np.column_stack([self.share(axis, points[axis]) for axis in self.values])

    def window(self, axis: str) -> tuple[float, float]:
        return self.values[axis][0], self.values[axis][-1]


@dataclass(frozen=True, eq=False)
class Survey:
    """The tested lines of a grid.

    Attributes:
        ticks: where the lattice's nodes lie along each axis, from 0 to 1.
        states: on the nodes, at the family's survey size.
        starts: each line's first node.
    """

    family: Family
    frame: Frame
    ticks: np.ndarray
    states: States
    lines: Sequence[Line]
    starts: Sequence[regions.Node]
    profiles: Sequence[Mapping[int, Profile]]
    features: Sequence[Sequence[Feature]]
    tracers: Mapping[int, Tracer]

    @property
    def sizes(self) -> list[int]:
        return sorted({size for line in self.lines for size in line.sizes})


def survey(family: Family, grid: Grid, make_gauge: GaugeMaker) -> Survey:
    """Test a grid with at least one scanned axis. Only its extent and spacing matter."""
    frame = Frame(grid)
    axes, single = list(frame.values), len(frame.values) == 1
    ticks = regions.ticks(LINES[len(axes)])
    # The rim of a plane is often special, such as a zero field, so its references avoid it.
    inner = ticks if single else ticks[1:-1]
    shares, margin, halvings, change = np.linspace(0, 1, STEPS + 1), MARGIN, (11, 11), 2e-4
    if not single:
        halvings = 11, 5
    elif family.costly:
        # The grid's own points are likely solved already, and DMRG's readings are less smooth.
        count = grid.size - 1
        shares = np.unique(np.linspace(0, count, min(count, COSTLY_STEPS) + 1).round()) / count
        inner = shares = (
            shares if count >= COSTLY_STEPS / 2 else np.linspace(0, 1, COSTLY_STEPS + 1)
        )
        margin, halvings, change = 2, (5, 5), 1.5e-3
    nodes = Grid.of({axis: frame.value(axis, inner) for axis in axes} | frame.fixed)
    advance = progress.task("Survey", 2)
    states = family.solve(family.survey, nodes)
    advance(1)
    periods = family.periods(states).reshape(nodes.shape)
    advance(1)
    lines, starts = [], []
    for a, axis in enumerate(axes):
        places = frame.value(axis, shares)
        if single:
            places = _widened(family, axis, places, frame.fixed, margin)
        step = np.diff(places).min()
        resolution = Resolution(step / 2 ** halvings[0], step / 2 ** halvings[1], change)
        others = [name for name in axes if name != axis]
        for index in itertools.product(range(len(inner)), repeat=len(others)):
            fixed = {name: nodes.axes[name][k] for name, k in zip(others, index, strict=True)}
            sizes = family.suiting(np.moveaxis(periods, a, -1)[index], long=single)
            lines.append(Line(axis, places, fixed | frame.fixed, sizes, resolution))
            starts.append((*(k + 1 for k in index[:a]), 0, *(k + 1 for k in index[a:])))
    extent = {axis: lines[0].places if single else frame.value(axis, ticks) for axis in axes}
    profiles, tracers = trace(family, Grid.of(extent | frame.fixed), lines, make_gauge(states))
    features = [classify(p, frame.window(one.axis)) for p, one in zip(profiles, lines, strict=True)]
    return Survey(family, frame, ticks, states, lines, starts, profiles, features, tracers)


def _widened(
    family: Family, axis: str, places: np.ndarray, fixed: Mapping[str, float], margin: int
) -> np.ndarray:
    """The places with a margin on each side on which the model is defined."""
    model, beyond = family.model.resized(family.survey), np.arange(1, margin + 1)
    margins = [end + (end - inner) * beyond for end, inner in (places[[0, 1]], places[[-1, -2]])]
    defined = [m for m in margins if model.is_defined(Grid.of({axis: m, **fixed}))]
    return np.sort(np.concatenate([places, *defined]))
