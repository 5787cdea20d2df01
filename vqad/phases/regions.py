"""From the features on a lattice of lines to phases, in the unit cube of a grid's axes.

Crossing points of lines are joined, the most alike first, except across a confirmed transition.
That closes each gap in a boundary along its steepest ridge. Borders with too little support are
then removed, so one stray line makes no phase.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from vqad.phases.kinds import CANDIDATE, CROSSOVER, TRANSITIONS

LEAST_CONFIRMED, LEAST_SHARE = 3, 0.2
"""A border needs so many confirmed crossings, and that share of all of its crossings."""
WALL = 0.1
"""A change of the readings between two nodes that is too large to pass without good cause."""
CLEAR = 0.6
"""A node this many widths from a transition is clearly on one side of it."""

Node = tuple[int, ...]


class Mark(NamedTuple):
    place: float
    width: float
    kind: str


@dataclass(frozen=True, eq=False)
class Track:
    """One line of the lattice.

    Attributes:
        start: its first node. Along `axis` the nodes lie at the lattice's ticks.
        places, path: the length of the readings' path up to each place.
        ends: the readings at its two ends.
    """

    axis: int
    start: Node
    places: np.ndarray
    path: np.ndarray
    ends: np.ndarray
    marks: Sequence[Mark]

    def node(self, tick: int) -> Node:
        return (*self.start[: self.axis], tick, *self.start[self.axis + 1 :])


class Crossing(NamedTuple):
    """Where a track passes from one node to the next, and the feature that lies there, if any."""

    track: int
    nodes: tuple[Node, Node]
    place: float
    change: float
    mark: int | None
    kind: str | None


def ticks(lines: int) -> np.ndarray:
    """The two ends, and the middles of `lines` equal cells, which miss the special values that
    boundaries like to run along."""
    return np.array([0, *(np.arange(lines) + 0.5) / lines, 1])


def partition(tracks: Sequence[Track], at: np.ndarray) -> tuple[dict[Node, int], list[Crossing]]:
    """Each node's phase, numbered in order of appearance, and the crossings between phases."""
    steps = [
        _crossing(number, track, at, tick)
        for number, track in enumerate(tracks)
        for tick in range(len(at) - 1)
    ]
    regions = DisjointSet(sorted({node for step in steps for node in step.nodes}))
    apart: dict[Node, set[Node]] = defaultdict(set)
    for track in tracks:
        for one, other in _opposite(track, at):
            apart[one].add(other)
            apart[other].add(one)
    joins = [
        (step.change * (3 if step.kind == CANDIDATE else 1), *step.nodes)
        for step in steps
        if not _is_wall(step)
    ]
    for _, *nodes in sorted([*joins, *_along_the_rim(tracks, len(at) - 1)]):
        one, other = (regions[node] for node in nodes)
        if one != other and other not in {regions[node] for node in apart[one]}:
            regions.merge(one, other)
            apart[regions[one]] = apart[one] | apart[other]
    while weakest := _weakest_border(steps, regions):
        regions.merge(*weakest)
    numbers: dict[Node, int] = {}
    phases = {node: numbers.setdefault(regions[node], len(numbers)) for node in regions}
    return phases, [step for step in steps if phases[step.nodes[0]] != phases[step.nodes[1]]]


def _crossing(number: int, track: Track, at: np.ndarray, tick: int) -> Crossing:
    low, high = at[tick : tick + 2]
    lengths = np.interp([low, high], track.places, track.path)
    nodes, change = (track.node(tick), track.node(tick + 1)), float(np.ptp(lengths))
    near = [
        (mark.kind not in TRANSITIONS, away, k)
        for k, mark in enumerate(track.marks)
        if (away := max(low - mark.place, mark.place - high)) <= mark.width
    ]
    if not near:
        place = float(np.interp(lengths.mean(), track.path, track.places).clip(low, high))
        return Crossing(number, nodes, place, change, None, None)
    k = min(near)[2]
    place = float(np.clip(track.marks[k].place, low, high))
    return Crossing(number, nodes, place, change, k, track.marks[k].kind)


def _is_wall(step: Crossing) -> bool:
    return step.kind == CANDIDATE and step.change > WALL


def _opposite(track: Track, at: np.ndarray) -> list[tuple[Node, Node]]:
    """For each transition, the nearest nodes that are clearly on its two sides."""
    fences = [-np.inf, *(m.place for m in track.marks if m.kind in TRANSITIONS), np.inf]
    pairs = []
    for mark in track.marks:
        if mark.kind in TRANSITIONS and 0 < mark.place < 1:
            k, after = fences.index(mark.place), int(np.searchsorted(at, mark.place))
            low, high = after - 1, after
            while low and at[low] > mark.place - CLEAR * mark.width:
                if at[low - 1] < (fences[k - 1] + mark.place) / 2:
                    break
                low -= 1
            while high < len(at) - 1 and at[high] < mark.place + CLEAR * mark.width:
                if at[high + 1] > (fences[k + 1] + mark.place) / 2:
                    break
                high += 1
            pairs.append((track.node(low), track.node(high)))
    return pairs


def _along_the_rim(tracks: Sequence[Track], last: int) -> list[tuple[float, Node, Node]]:
    """Joins between the ends of neighbouring tracks, so that a phase may hug the grid's edge."""
    ends = {t.node(tick): end for t in tracks for tick, end in zip((0, last), t.ends, strict=True)}
    joins = []
    for node, readings in ends.items():
        for axis in range(len(node)):
            if (following := (*node[:axis], node[axis] + 1, *node[axis + 1 :])) in ends:
                change = float(np.sqrt(np.mean((ends[following] - readings) ** 2)))
                joins += [(3 * change, node, following)] * (change < WALL)
    return joins


def _weakest_border(steps: Sequence[Crossing], regions: DisjointSet) -> tuple[Node, ...] | None:
    borders: dict[tuple[Node, ...], list[Crossing]] = defaultdict(list)
    for step in steps:
        if not regions.connected(*step.nodes):
            borders[tuple(sorted(regions[node] for node in step.nodes))].append(step)
    weak = {pair: border for pair, border in borders.items() if not _holds(border)}
    established = {region for pair in borders if pair not in weak for region in pair}
    # Two phases may touch at a steep neck that is too short to be tested.
    for pair, border in list(weak.items()):
        steep = min(step.change for step in border) > WALL
        if steep and len(border) <= LEAST_CONFIRMED and established.issuperset(pair):
            del weak[pair]

    def strength(pair: tuple[Node, ...]) -> tuple[float, ...]:
        """Scraps go first, each to the neighbour that it is most like."""
        confirmed = np.mean([step.kind in TRANSITIONS for step in weak[pair]])
        size = min(map(regions.subset_size, pair))
        return size, float(confirmed), float(np.mean([step.change for step in weak[pair]]))

    return min(weak, key=strength, default=None)


def _holds(border: Sequence[Crossing]) -> bool:
    """Whether enough lines confirm a border, and few pass through it smoothly."""
    confirmed = {(step.track, step.mark) for step in border if step.kind in TRANSITIONS}
    crossovers = {(step.track, step.mark) for step in border if step.kind == CROSSOVER}
    smooth = sum(step.kind in (CROSSOVER, None) for step in border)
    enough = len(confirmed) >= max(LEAST_CONFIRMED, LEAST_SHARE * len(border))
    return (
        enough
        and len(crossovers) < max(LEAST_CONFIRMED, LEAST_SHARE * len(border))
        and smooth <= len(border) / 2
    )


def samples(
    tracks: Sequence[Track], at: np.ndarray, phases: dict[Node, int], crossings: Sequence[Crossing]
) -> tuple[np.ndarray, np.ndarray]:
    """Points (samples, axes) spread along every track, and their phases."""
    places = {crossing.nodes: crossing.place for crossing in crossings}
    shares = (np.arange(8) + 0.5) / 8
    points, labels = [], []
    for track in tracks:
        for nodes in pairwise(map(track.node, range(len(at)))):
            first, last = at[np.array(nodes)]
            points.append(first + shares[:, None] * (last - first))
            past = points[-1][:, track.axis] > places.get(nodes, np.inf)
            labels.append(np.where(past, phases[nodes[1]], phases[nodes[0]]))
    return np.concatenate(points), np.concatenate(labels)
