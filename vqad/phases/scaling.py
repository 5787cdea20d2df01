"""From a feature's place at several sizes to its place in the infinite chain, with an error bar."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from vqad.phases.jumps import LASTING
from vqad.phases.kinds import LONE_STEP, Feature, nearest
from vqad.phases.profile import Jump, Peak, Profile

POWERS = 0.7, 8.0
REACH = 0.08
"""The share of the distance extrapolated that counts as error, since forms can agree by chance."""
RESAMPLES = 16


class Fit(NamedTuple):
    """place(N) ≈ value + amplitude × N^−power."""

    value: float
    error: float
    power: float = np.nan
    amplitude: float = np.nan


def extrapolate(places: Mapping[int, float]) -> Fit:
    """A free power of 1/N through the three largest sizes, which assumes no universality class.

    The error is the root mean square distance to the same fit one size earlier, and to three
    forms with fixed powers, with a share of the distance extrapolated.
    If no power fits, the value is the median of those.

    >>> f"{extrapolate({n: 1 - 3 / n**1.7 for n in (8, 12, 16)}).value:.6f}"
    '1.000000'
    """
    known = sorted((size, place) for size, place in places.items() if np.isfinite(place))
    if len(known) < 2:
        return Fit(np.nan, np.nan)
    size, place = np.array(known, float).T

    def through(*terms: np.ndarray) -> np.ndarray:
        rows = np.stack([np.ones_like(size), *terms], axis=1)[-1 - len(terms) :]
        return np.linalg.solve(rows, place[-len(rows) :])

    if len(size) == 2:
        low, high = through(size**-2)[0], through(1 / size)[0]
        return Fit((low + high) / 2, max(abs(high - low), abs(low - place[-1])))
    others = [
        through(1 / size, size**-2)[0],
        through(size**-2, size**-3)[0],
        through(size**-2, np.log(size) / size**2)[0],
    ]
    earlier, free = _free(size[-4:-1], place[-4:-1]), _free(size[-3:], place[-3:])
    others += [earlier.value] if earlier else [place[-1]] * (free is None)
    fit = free or Fit(float(np.median(others)), 0)
    spread = np.sqrt(np.mean((np.array(others) - fit.value) ** 2))
    return fit._replace(error=float(np.hypot(spread, REACH * (fit.value - place[-1]))))


def _free(size: np.ndarray, place: np.ndarray) -> Fit | None:
    if len(size) < 3:
        return None
    moves = np.diff(place)

    def mismatch(power: float) -> float:
        first, second = np.diff((size / size[-1]) ** -power)
        return float(moves[0] * second - moves[1] * first)

    if mismatch(POWERS[0]) * mismatch(POWERS[1]) >= 0:
        return None
    power = brentq(mismatch, *POWERS)
    amplitude = moves[1] / np.diff(size**-power)[1]
    return Fit(place[-1] - amplitude * size[-1] ** -power, 0, power, amplitude)


class Estimate(NamedTuple):
    """A transition's place, and the parts of its error.

    Attributes:
        places, control_places: at each size, by the readings and by the controls.
    """

    fit: Fit
    reading_error: float
    resolution: float
    places: Mapping[int, float]
    control_places: Mapping[int, float]

    @property
    def error(self) -> float:
        return float(np.linalg.norm([self.fit.error, self.reading_error, self.resolution]))


def estimate(feature: Feature, profiles: Mapping[int, Profile]) -> Estimate:
    """Extrapolate a transition. The spread over the readings comes from resampling them."""
    marks = dict(sorted(feature.marks.items()))
    last = marks[max(marks)]
    places = {size: mark.place for size, mark in marks.items()}
    if isinstance(last, Jump):
        # A slope that peaks on a fading jump may have its true peak just beside it.
        beside = last.summit.width if last.summit and feature.growth < -LASTING else 0.0
        settled = np.ptp(list(places.values())[-3:]) <= 3 * last.reach
        fit = Fit(last.place, 0.0) if settled else extrapolate(places)
        return Estimate(fit, 0.0, last.reach + beside, places, {})
    if feature.reason == LONE_STEP:  # its places are rough, and its last move is the least error
        return Estimate(extrapolate(places), 0.0, abs(np.diff([*places.values()])[-1]), places, {})
    peaks = {size: mark for size, mark in marks.items() if mark in profiles[size].peaks}
    if len(peaks) < 2:
        return Estimate(Fit(last.place, last.width), 0.0, 0.0, places, {})

    def followed(readings: Mapping[int, np.ndarray | None]) -> dict[int, float]:
        found = {
            size: nearest(profiles[size].using(values).peaks, peaks[size].place)
            for size, values in readings.items()
            if values is not None and values.size
        }
        return {size: _near(peak, peaks[size]) for size, peak in found.items()}

    count = profiles[max(marks)].readings.shape[1]
    resampled = [
        extrapolate(followed({size: profiles[size].readings[:, columns] for size in peaks})).value
        for columns in np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    ]
    places = {size: peak.place for size, peak in peaks.items()}
    spread = np.std([value for value in resampled if np.isfinite(value)] or [0.0])
    controls = followed({size: profiles[size].controls for size in peaks})
    return Estimate(extrapolate(places), float(spread), last.width / 500, places, controls)


def _near(found: Peak | None, peak: Peak) -> float:
    return found.place if found and abs(found.place - peak.place) < 2 * peak.width else np.nan
