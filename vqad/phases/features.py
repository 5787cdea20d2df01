"""The size test: what each peak and jump on a line is, from how it changes with size.

Three sizes decide: the largest, and those nearest to ¾ and ½ of it. Rates are powers of the size.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from vqad.phases.profile import FAINT, Jump, Peak, Profile

CONTINUOUS, FIRST_ORDER, UNDETERMINED = "continuous", "first order", "transition"
LEVEL_CROSSING, CROSSOVER, CANDIDATE = "level crossing", "crossover", "candidate"
TRANSITIONS = (CONTINUOUS, FIRST_ORDER, UNDETERMINED)

GROWTH = 0.11
"""The least rate at which a transition's peak grows. An Ising peak has 0.2 to 0.4."""
SETTLED = 0.03
"""A peak that grows more slowly than this is a crossover."""
PERSISTENCE, NARROWING = (0.88, 0.94, 1.0), (0.85, 0.72, 0.64)
"""A divergent slope gains at least as much from each doubling of the size as from the last. The
less it does so, the faster its peak must narrow. That rate tends to 1/ν."""
DRIFT = 0.35
"""How far a peak may move between the last two sizes, in widths."""
STEEP = 1.3
"""Growth beyond this rate is too fast to tell from a first-order transition's."""
LASTING, FADING = 0.35, 1.3
"""A jump that shrinks more slowly than the first rate stays; faster than the second, it goes."""
SMALLEST_JUMP = 0.24
"""A jump lower than this over the size confirms nothing by its height alone."""
LONE_STEP = "A lone peak of the slope grows fast with size, and settles in place."
UNSTEADY = "The peak does not grow steadily from size to size."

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
        mark = self.marks[max(self.marks)] if self.marks else None
        return mark.width if isinstance(mark, Peak) else mark.reach if mark else 0.0


def classify(profiles: Mapping[int, Profile], window: tuple[float, float]) -> list[Feature]:
    """The features within `window`, in order. The profiles, by size, may reach beyond it."""
    sizes = sorted(profiles)
    largest = profiles[sizes[-1]]
    peaks = [_of_step(_of_peak(peak, profiles), profiles) for peak in largest.peaks]
    jumps = [_of_step(_of_jump(jump, profiles), profiles) for jump in largest.jumps]
    features = [*peaks, *(_unless_covered(jump, peaks) for jump in jumps), *_rising_ends(profiles)]
    inside = []
    for feature in sorted(features, key=lambda feature: feature.place):
        if feature.is_transition and _in_doubt(feature, profiles):
            feature = replace(
                feature, kind=CANDIDATE, reason="The states near it are unconverged or degenerate."
            )
        depth = min(feature.limit - window[0], window[1] - feature.limit)
        if depth >= -feature.spread * (feature.kind != CROSSOVER):
            edge = feature.edge or depth < max(abs(feature.drift) / 2, feature.spread / 20)
            inside.append(replace(feature, edge=edge))
            if depth < 0 and feature.is_transition:
                reason = "It behaves as a transition, but lies just outside the window."
                inside[-1] = replace(inside[-1], kind=CANDIDATE, reason=reason)
    return inside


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


def _in_doubt(feature: Feature, profiles: Mapping[int, Profile]) -> bool:
    return any(
        abs(place - mark.place) <= 2 * (mark.width if isinstance(mark, Peak) else mark.reach)
        for size, mark in feature.marks.items()
        for place in profiles[size].unconverged
    )


def _rate(values: Mapping[int, float]) -> float:
    (small, before), (large, now) = sorted(values.items())[-2:]
    return float(np.log(now / before) / np.log(large / small))


def _summits(profile: Profile) -> list[Peak]:
    return [*profile.peaks, *(jump.summit for jump in profile.jumps if jump.summit)]


def _of_peak(peak: Peak, profiles: Mapping[int, Profile]) -> Feature:
    sizes = sorted(profiles, reverse=True)
    marks, last = {sizes[0]: peak}, peak
    for size in sizes[1:]:
        found = nearest(_summits(profiles[size]), last.place)
        if not found or abs(found.place - last.place) > 1.5 * max(found.width, last.width):
            break
        marks[size] = last = found
    used = {size: marks[size] for size in deciding(sizes) if size in marks}
    if len(used) < 2:
        return Feature(CANDIDATE, peak.place, "It was seen at one size only.", marks)
    growth = _rate({size: mark.height for size, mark in used.items()})
    narrowing = -_rate({size: mark.width for size, mark in used.items()})
    before = list(used.values())[-2]
    # A maximum that a level crossing cuts off has no true height or width.
    clean = [mark in profiles[size].peaks for size, mark in used.items()]
    gains = np.diff([mark.height for mark in used.values()]) / np.diff(np.log(list(used)))
    persistence = gains[-1] / max(gains[0], 1e-12) if all(clean) and len(gains) > 1 else 0.94
    heights = [mark.height for size, mark in marks.items() if mark in profiles[size].peaks]
    allowed = 1.5 if growth > STEEP else 1.0 if _converges(used, 1.5) else DRIFT
    kind = CANDIDATE
    if abs(peak.place - before.place) > allowed * before.width:
        reason = "The peak moves too far with size to be trusted."
    elif _among_crossings(used, profiles):
        reason = "Level crossings that move with size disturb the peak."
    elif growth < -2 * SETTLED and gains[0] > 0:
        reason = UNSTEADY
    elif growth < SETTLED:
        kind, reason = CROSSOVER, "The peak of the slope does not grow with size."
    elif growth < GROWTH:
        reason = "The peak grows too slowly to tell a transition from a crossover."
    elif gains[0] < SETTLED * before.height or (growth > STEEP and len(used) < min(3, len(sizes))):
        reason = "The peak grows only at the largest size."
    elif heights != sorted(heights, reverse=True):
        reason = UNSTEADY
    elif clean[-2] and narrowing < np.interp(persistence, PERSISTENCE, NARROWING):
        reason = (
            "The peak sharpens ever more slowly, as at a narrow crossover or some way past a "
            "Kosterlitz-Thouless point."
        )
    else:
        kind = CONTINUOUS if growth < STEEP else UNDETERMINED
        reason = "The peak of the slope keeps growing and narrowing with size."
    return Feature(kind, peak.place, reason, marks, growth, narrowing)


def _steep(profile: Profile, size: int) -> list[Peak]:
    """The peaks, and the sizeable jumps within one sector as the narrow peaks that they may be."""
    jumps = [j for j in profile.jumps if not j.changes_sector and j.height * size > SMALLEST_JUMP]
    return [*profile.peaks, *(Peak(j.place, j.height / (2.5 * j.reach), j.reach) for j in jumps)]


def _of_step(feature: Feature, profiles: Mapping[int, Profile]) -> Feature:
    """A second chance for a lone, sharp rise that moves by more than its own width.

    Near a first-order transition, the width shrinks faster than the drift does.
    """
    sizes = deciding(list(profiles))
    largest = profiles[sizes[-1]]
    peak = next((one for one in _steep(largest, sizes[-1]) if one.place == feature.place), None)
    if feature.kind not in (CANDIDATE, LEVEL_CROSSING) or len(sizes) < 3 or not peak:
        return feature
    area, steepest = 2.5 * peak.height * peak.width, min(peak.height, 1.5 * largest.slope[1].max())
    places = [one.place for one in largest.peaks if one.height > steepest / 2.5]
    places += [jump.place for jump in largest.jumps if jump.height > area / 2.5]
    away = np.abs(np.array([*places, *largest.places[[0, -1]]]) - peak.place)
    room, marks = away[away > 0].min(), {sizes[-1]: peak}
    for size in sorted(profiles, reverse=True)[1:]:
        last = marks[min(marks)].place
        if near := [p for p in _steep(profiles[size], size) if abs(p.place - last) < room / 3]:
            marks[size] = max(near, key=lambda one: one.height)
    if not marks.keys() >= set(sizes) or area * sizes[-1] < SMALLEST_JUMP:
        return feature
    first, second = np.diff([marks[size].place for size in sizes])
    rates = [_rate({size: marks[size].height for size in pair}) for pair in pairwise(sizes)]
    if min(rates) < STEEP / 2 or not 0 <= second * np.sign(first) < min(
        0.8 * abs(first), 0.12 * room
    ):
        return feature
    return Feature(UNDETERMINED, peak.place, LONE_STEP, marks, rates[-1], feature.narrowing)


def _converges(used: Mapping[int, Peak | Jump], power: float) -> bool:
    """Whether three places close in at least as fast as N^−power."""
    moves = np.diff([mark.place for mark in used.values()])
    shares = np.abs(moves / np.diff(np.array(list(used), float) ** -power))
    return len(shares) > 1 and bool(shares[1] <= shares[0])


def _stays(jump: Jump, other: Profile) -> bool:
    """Whether another size has a jump in the same place."""
    twin = nearest(other.jumps, jump.place)
    return bool(twin and abs(twin.place - jump.place) <= 1.5 * (twin.reach + jump.reach))


def _in_a_staircase(jump: Jump, smaller: Profile, largest: Profile) -> bool:
    """Whether moving jumps of its own height flank it, so that it meets others only by chance.

    The end of the line stands in for one, since the next may lie just beyond it.
    """
    like = [j for j in largest.jumps if j.height > jump.height / 2.5 and not _stays(j, smaller)]
    steps = np.array([other.place for other in like if other is not jump]) - jump.place
    ends = np.abs(largest.places[[0, -1]] - jump.place)
    rooms = [(steps * sign)[steps * sign > 0].min(initial=np.inf) for sign in (-1, 1)]
    return bool(np.minimum(rooms, ends).max() < 1.5 * min(rooms) < np.inf)


def _among_crossings(used: Mapping[int, Peak], profiles: Mapping[int, Profile]) -> bool:
    """Whether a sizeable jump lies on the peak at one of the last two sizes, but not at both."""
    pair = list(used)[-2:]
    for size, other in (pair, pair[::-1]):
        peak = used[size]
        for jump in profiles[size].jumps:
            sizeable = jump.height > 0.1 * peak.height * peak.width
            if (
                sizeable
                and not _stays(jump, profiles[other])
                and abs(jump.place - peak.place) < 0.8 * peak.width
            ):
                return True
    return False


def _of_jump(jump: Jump, profiles: Mapping[int, Profile]) -> Feature:
    sizes = sorted(profiles, reverse=True)
    marks: dict[int, Peak | Jump] = {sizes[0]: jump}
    last: Peak | Jump = jump
    for size in sizes[1:]:
        # Within one sector, a jump may be a peak that has grown too narrow to resolve.
        sharp = [] if jump.changes_sector else profiles[size].peaks
        options: list[Peak | Jump] = [*profiles[size].jumps, *sharp]
        if not (found := nearest(options, last.place)):
            break
        marks[size] = last = found
    used = {size: marks[size] for size in deciding(sizes) if size in marks}
    if len(sizes) < 2:
        kind = LEVEL_CROSSING if jump.changes_sector else CANDIDATE
        return Feature(kind, jump.place, "It was seen at one size only.", marks)
    moving = Feature(LEVEL_CROSSING, jump.place, "The jump moves with size.", {sizes[0]: jump})
    if len(used) < min(3, len(sizes)) or _in_a_staircase(
        jump, *(profiles[n] for n in list(used)[-2:])
    ):
        return moving
    # A Gaussian peak of the slope adds up to 2.5 heights times widths.
    steps = {n: m.height * (2.5 * m.width if isinstance(m, Peak) else 1) for n, m in used.items()}
    growth = _rate(steps)
    if any(isinstance(mark, Peak) for mark in used.values()):
        growth = max(growth, 0.0) if jump.height > max(steps.values()) / 5 else growth
    reaches = [m.width if isinstance(m, Peak) else m.reach for m in used.values()]
    moves = np.abs([mark.place - jump.place for mark in used.values()])
    fixed = bool((moves <= 1.5 * (jump.reach + np.array(reaches))).all())
    if not fixed and not (
        jump.height * sizes[0] > SMALLEST_JUMP
        and _ends_a_plateau(used, profiles, growth > -LASTING)
    ):
        return moving
    where = "stays in place" if fixed else "ends a plateau that lasts, settles in place"
    summits = {n: m.summit.height for n, m in used.items() if isinstance(m, Jump) and m.summit}
    if growth > -FADING and jump.height * sizes[0] > SMALLEST_JUMP:
        kind = FIRST_ORDER if growth > -LASTING else CONTINUOUS if growth < -0.7 else UNDETERMINED
        how = "keeps its height" if kind == FIRST_ORDER else "shrinks no faster than about 1/N"
    elif fixed and len(summits) == len(used) and _rate(summits) > GROWTH:
        kind, how = CONTINUOUS, "the slope beside it grows with size"
    elif growth > -LASTING and len(profiles[sizes[0]].jumps) < 3:
        kind, how = CANDIDATE, "keeps its height, but is very low"
    else:
        kind, how = LEVEL_CROSSING, "fades with size"
    return Feature(kind, jump.place, f"The jump {where} and {how}.", marks, growth)


def _ends_a_plateau(
    used: Mapping[int, Peak | Jump], profiles: Mapping[int, Profile], lasting: bool
) -> bool:
    """Whether a moving jump converges on the end of a long stretch that has no jumps.

    The steps of a staircase all move as 1/N, and the stretches between them close up.
    """
    if not _converges(used, 0.8 if lasting else 1.4):
        return False
    moves = np.diff([mark.place for mark in used.values()])
    rooms = []  # at each size, the distance to the next jump or end on the left and the right
    for size, mark in used.items():
        profile = profiles[size]
        others = (
            np.array([*profile.places[[0, -1]], *(j.place for j in profile.jumps)]) - mark.place
        )
        rooms.append([-others[others < 0].max(), others[others > 0].min()])
    room = np.array(rooms)
    if lasting:
        return bool(abs(moves[1]) < 0.12 * room.min())
    # A staircase eats into the plateau beside it as the size grows, but ever less.
    plateau = room[:, int(moves[1] > 0)]
    steady = moves[0] * moves[1] > 0 and plateau[-1] > 0.8 * plateau[-2]
    return bool(steady and plateau[-1] > max(1.2 * room[-1].min(), abs(moves[1]) / 0.12))


def _unless_covered(jump: Feature, peaks: Sequence[Feature]) -> Feature:
    """A jump on the flank of a transition's peak is no second transition."""
    for peak in peaks:
        near = abs(peak.place - jump.place) < 2 * peak.spread
        if near and peak.is_transition and jump.is_transition:
            return replace(jump, kind=LEVEL_CROSSING, reason="It lies on a transition's flank.")
    return jump


def _rising_ends(profiles: Mapping[int, Profile]) -> list[Feature]:
    """An end of the line where the slope is still rising, and grows with size."""
    sizes, found = deciding(list(profiles))[-2:], []
    largest = profiles[sizes[-1]]
    for end, inner in ((0, 1), (-1, -2)):
        if len(sizes) < 2 or any(len(profiles[size].slope[1]) < 2 for size in sizes):
            break
        heights = {size: profiles[size].slope[1][end] for size in sizes}
        rising = largest.slope[1][end] > largest.slope[1][inner]
        rising = rising and min(heights.values()) * largest.steps[end] > FAINT
        if rising and (growth := _rate(heights)) > GROWTH:
            reason = "The slope rises, and grows with size, up to the edge. Widen the window."
            found.append(Feature(CANDIDATE, largest.places[end], reason, {}, growth, edge=True))
    return found
