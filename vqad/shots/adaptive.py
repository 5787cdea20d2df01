"""Spending shots where a boundary may lie, round by round.

The first round measures every other point along each axis. Each later round raises the shots
at the points where the map so far changes fastest, and takes fewer of them further.
"""

import numpy as np
from scipy import ndimage

from vqad.shots.budgets import MIN_SHOTS
from vqad.shots.orders import MIN_UNIT

LEVELS = (0.1, 0.125, 0.3, 0.6, 1.0)
"""For each round, the share of its full shots that a chosen point is brought up to."""
SMOOTHING = (0, 1.0, 0.7, 0.4, 0.2)
"""For each round, the width in grid steps over which the map is averaged before ranking."""
SETTLED = 12
"""A step of this many standard errors needs no more shots."""


def _level(full: np.ndarray, number: int) -> np.ndarray:
    rounded = np.ceil(LEVELS[number] * full / MIN_UNIT).astype(np.int64) * MIN_UNIT
    return np.minimum(rounded.clip(MIN_SHOTS), full)


def first_round(full: np.ndarray) -> np.ndarray:
    """Shots on the coarse lattice, given the `full` shots of a uniform scan in the grid's shape."""
    lattice = np.ix_(*(np.union1d(np.arange(0, n, 2), [n - 1]) for n in full.shape))
    shots = np.zeros_like(full)
    shots[lattice] = _level(full, 0)[lattice]
    return shots


def next_round(
    number: int,
    score: np.ndarray,
    error: np.ndarray,
    taken: np.ndarray,
    full: np.ndarray,
    allowance: float,
) -> np.ndarray:
    """Further shots, at most `allowance` in all, from the filled-in map so far."""
    smooth = ndimage.gaussian_filter(score, SMOOTHING[number], mode="nearest")
    interest, settled = np.zeros(score.shape), taken > 0
    for axis in range(score.ndim):
        if score.shape[axis] < 2:
            continue
        values, noise, best, done = (
            np.moveaxis(a, axis, 0) for a in (smooth, error, interest, settled)
        )
        step = np.abs(np.diff(values, axis=0))
        clear = step > SETTLED * np.hypot(noise[1:], noise[:-1])
        step[clear & done[1:] & done[:-1]] = 0
        best[1:], best[:-1] = np.maximum(best[1:], step), np.maximum(best[:-1], step)
    order = np.argsort(-interest.ravel(), kind="stable")
    more = (_level(full, number) - taken).clip(0).ravel()
    more[order[np.cumsum(more[order]) > allowance]] = 0
    return more.reshape(score.shape)


def filled(score: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Interpolate each missing point between two neighbours, along the axis that changes least.

    Its error includes half their difference, since a step may lie on either side.
    """
    score, error = score.copy(), error.copy()
    for _ in range(score.ndim):
        best, spread = np.full((2, *score.shape), np.nan)
        for axis in range(score.ndim):
            values, noise, mean, width = (
                np.moveaxis(a, axis, 0) for a in (score, error, best, spread)
            )
            trial = np.sqrt(
                ((values[2:] - values[:-2]) ** 2 + noise[2:] ** 2 + noise[:-2] ** 2) / 4
            )
            better = np.isfinite(trial) & ~(width[1:-1] <= trial)
            mean[1:-1][better], width[1:-1][better] = (
                (values[2:] + values[:-2])[better] / 2,
                trial[better],
            )
        missing = np.isnan(score)
        score[missing], error[missing] = best[missing], spread[missing]
    return score, error
