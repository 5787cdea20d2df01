"""Candidate boundaries: the ridges of a score's slope that stand clear of its error bars.

Along each axis, the slope across each step is measured over windows of 1, 2, 4, … points a
side. A step is on a ridge if its slope is a local maximum that stands above the slopes on
both flanks. Strong steps count on their own; weak ones only if they join a strong one.
A ridge is a candidate and no more: level crossings and crossovers make ridges too.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

STRONG = 0.05, 4.0
"""The least change of the score across a ridge, and its least prominence in standard errors."""
WEAK = 0.03, 1.5
PROMINENCE = 0.15
"""How far the flanks' slopes must lie below the ridge's, as a share of it."""


def ridges(
    score: np.ndarray, axes: Sequence[np.ndarray], error: np.ndarray | None = None
) -> np.ndarray:
    """Whether a boundary lies between each point and the next along each axis.

    `error` is each score's independent standard error; NaN scores are passed over. The result
    has shape (axes, *grid).
    """
    variance = np.zeros(score.shape) if error is None else error**2
    weak, strong = np.zeros((2, score.ndim, *score.shape), bool)
    gradients = [
        np.abs(np.gradient(score, axis=a)) if length > 1 else np.zeros(score.shape)
        for a, length in enumerate(score.shape)
    ]
    for a, values in enumerate(axes):
        sideways = np.max([0 * score, *gradients[:a], *gradients[a + 1 :]], axis=0)
        lines = (np.moveaxis(array, a, -1) for array in (score, variance, sideways))
        for found, flags in zip((weak, strong), _along(*lines, values), strict=True):  # type: ignore[call-arg]
            np.moveaxis(found[a], a, -1)[..., :-1] = flags
    pieces = ndimage.label(_cells(weak), np.ones((3,) * score.ndim))[0]
    return weak & np.isin(pieces, pieces[strong.any(axis=0)])


def _cells(steps: np.ndarray) -> np.ndarray:
    """The points on either side of the steps."""
    return np.any([flags | np.roll(flags, 1, a) for a, flags in enumerate(steps)], axis=0)


def _along(
    score: np.ndarray, variance: np.ndarray, sideways: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weak and the strong steps along the last axis."""
    length = len(values)
    weak, strong = np.zeros((2, *score.shape[:-1], length - 1), bool)
    width = 1
    while length > 3 and width <= max(1, length / 8):
        height = np.abs(np.subtract(*_sides(score, width)))
        run = np.abs(np.subtract(*_sides(values, width)))
        slope, noise = height / run, np.add(*_sides(variance, width)) / width / run**2
        window = {"size": 2 * width + 1, "axis": -1}
        peak = slope >= ndimage.maximum_filter1d(np.nan_to_num(slope), **window)
        peak &= ~_shifted(peak, 1, False)  # of two equal steps, the first
        # A ridge seen in a narrower window, or from the side, is not counted again.
        peak &= ~ndimage.maximum_filter1d(weak if width == 1 else strong, 4 * width + 1, axis=-1)
        peak &= ~(height / width < 0.7 * np.minimum(sideways[..., 1:], sideways[..., :-1]))
        flanks = [
            np.fmin(
                _shifted(slope, side * width, np.nan), _shifted(slope, 2 * side * width, np.nan)
            )
            for side in (-1, 1)
        ]
        rise = slope - np.maximum(*flanks)
        peak &= rise >= PROMINENCE * slope
        for found, (least, sigma) in ((weak, WEAK if width == 1 else STRONG), (strong, STRONG)):
            found |= peak & (height >= least) & (rise >= sigma * np.sqrt(noise))
        width *= 2
    return weak, strong


def _sides(array: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The means of the `width` points after each step and before it; NaN near the ends."""
    means = np.lib.stride_tricks.sliding_window_view(array, width, axis=-1).mean(axis=-1)
    margins = [(0, 0)] * (array.ndim - 1) + [(width - 1, width - 1)]
    padded = np.pad(means, margins, constant_values=np.nan)
    return padded[..., width:], padded[..., :-width]


def _shifted(array: np.ndarray, by: int, fill: float) -> np.ndarray:
    result = np.roll(array, by, axis=-1)
    result[..., slice(by) if by > 0 else slice(by, None)] = fill
    return result
