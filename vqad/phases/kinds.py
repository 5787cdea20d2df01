"""The kinds of feature, and what the tests of peaks and of jumps share.

Three sizes decide: the largest, and those nearest to ¾ and ½ of it. Rates are powers of the size.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from vqad.phases.profile import Jump, Peak, Profile

CHECKS = {
    "fidelity_peak": "the peak of the fidelity susceptibility",
    "gap_minimum": "the smallest gap within the ground state's sector",
    "splitting_crossing": "the crossing of N × (E₁ − E₀) between successive sizes",
    "untrained": "the steepest rise of untrained encoders' scores",
}

CONTINUOUS, FIRST_ORDER, UNDETERMINED = "continuous", "first order", "transition"
LEVEL_CROSSING, CROSSOVER, CANDIDATE = "level crossing", "crossover", "candidate"
TRANSITIONS = (CONTINUOUS, FIRST_ORDER, UNDETERMINED)
GROWTH = 0.11
"""The least rate at which a transition's peak grows. An Ising peak has 0.2 to 0.4."""
SMALLEST_JUMP = 0.24
"""A jump lower than this over the size confirms nothing by its height alone."""
LONE_STEP = "A lone peak of the slope grows fast with size, and settles in place."
Mark = TypeVar("Mark", Peak, Jump, Peak | Jump)


@dataclass(frozen=True)
class Feature:
    """Something steep on a line, with the evidence for its kind.

    Attributes:
        place: at the largest size.
        marks: the peak or jump that it is at each size, as far down as it can be followed.
        growth, narrowing: the rates at which its height grows and its width shrinks.
        edge: whether it is too near the window's end to say on which side it lies.
    """

    kind: str
    place: float
    reason: str
    marks: Mapping[int, Peak | Jump] = field(default_factory=dict)
    growth: float = np.nan
    narrowing: float = np.nan
    edge: bool = False

    @property
    def is_transition(self) -> bool:
        return self.kind in TRANSITIONS

    @property
    def drift(self) -> float:
        """How far it would still move if it converged as 1/N²."""
        if len(self.marks) < 2:
            return 0.0
        (small, before), (large, now) = sorted(self.marks.items())[-2:]
        return (now.place - before.place) / ((large / small) ** 2 - 1)

    @property
    def limit(self) -> float:
        """A rough place in the infinite chain."""
        return self.place + self.drift * self.is_transition

    @property
    def spread(self) -> float:
        """The distance over which the readings change across it."""
        return spread_of(self.marks[max(self.marks)]) if self.marks else 0.0


def spread_of(mark: Peak | Jump) -> float:
    return mark.width if isinstance(mark, Peak) else mark.reach


def deciding(sizes: Sequence[int]) -> list[int]:
    """Up to three sizes, rising."""
    if len(sizes) <= 3:
        return sorted(sizes)
    *smaller, largest = sorted(sizes)
    middle = min(smaller[1:], key=lambda size: abs(size - 0.75 * largest))
    smallest = min(smaller[: smaller.index(middle)], key=lambda size: abs(size - largest / 2))
    return [smallest, middle, largest]


def nearest(marks: Sequence[Mark], place: float) -> Mark | None:
    return min(marks, key=lambda mark: abs(mark.place - place), default=None)


def rate(values: Mapping[int, float]) -> float:
    (small, before), (large, now) = sorted(values.items())[-2:]
    return float(np.log(now / before) / np.log(large / small))


def converges(used: Mapping[int, Peak | Jump], power: float) -> bool:
    """Whether three places close in at least as fast as N^−power."""
    moves = np.diff([mark.place for mark in used.values()])
    shares = np.abs(moves / np.diff(np.array(list(used), float) ** -power))
    return len(shares) > 1 and bool(shares[1] <= shares[0])


def stays(jump: Jump, other: Profile) -> bool:
    """Whether another size has a jump in the same place."""
    twin = nearest(other.jumps, jump.place)
    return bool(twin and abs(twin.place - jump.place) <= 1.5 * (twin.reach + jump.reach))
