"""Labelled grids of parameter values."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from vqad.errors import InputError, unknown

MAX_POINTS = 1_000_000
TAKEN = re.compile(
    "[IXYZ]+|energy|residual|sector|parity|degenerate|entropy|infidelity|score|phase|shots"
    "|compressed|trained|levels?|reference|weight|starts?|step|draw|row|column|amplitude|file|outcome|fold|angle|boundary|counts"
    "|feature|region|tested_size|string_rank|setting"
)
"""Names that results use for their own variables and dimensions."""


@dataclass(frozen=True, eq=False)
class Grid:
    """The product of its axes, with points numbered in C order.

    An axis is a strictly monotonic array, or a single number that adds no dimension.
    """

    axes: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, axes: Mapping[str, Any]) -> Grid:
        """Check numbers and sequences as users give them. An unordered axis is sorted."""
        grid = cls({name: _axis(name, values) for name, values in axes.items()})
        if grid.size > MAX_POINTS:
            raise InputError(
                f"The grid has {grid.size:,} points; the limit is {MAX_POINTS:,}. Coarsen an axis."
            )
        return grid

    @property
    def dims(self) -> tuple[str, ...]:
        return tuple(name for name, values in self.axes.items() if values.ndim)

    @property
    def coords(self) -> dict[str, Any]:
        """As xarray takes them."""
        return dict(self.axes)

    @property
    def scanned(self) -> tuple[str, ...]:
        """The axes that have more than one value."""
        return tuple(name for name, values in self.axes.items() if values.size > 1)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(self.axes[name]) for name in self.dims)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def numbers(self) -> np.ndarray:
        """The number of each point, in the grid's shape."""
        return np.arange(self.size).reshape(self.shape)

    def points(self) -> dict[str, np.ndarray]:
        """Each parameter's value at every point, shape (size,)."""
        mesh = np.meshgrid(*self.axes.values(), indexing="ij")
        return {name: values.ravel() for name, values in zip(self.axes, mesh, strict=True)}

    def point(self, number: int) -> dict[str, float]:
        """The parameters of one point."""
        index = dict(zip(self.dims, np.unravel_index(number, self.shape), strict=True))
        return {name: float(values[index.get(name, ())]) for name, values in self.axes.items()}

    def neighbours(self, axis: str) -> tuple[np.ndarray, np.ndarray]:
        """The two ends of every step along `axis`, in the grid's shape less one step."""
        if axis not in self.dims:
            raise unknown("grid axis", axis, self.dims)
        position = self.dims.index(axis)
        return np.delete(self.numbers, -1, position), np.delete(self.numbers, 0, position)

    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """Every pair of adjacent points, once in each direction."""
        steps = [np.reshape(self.neighbours(axis), (2, -1)) for axis in self.dims]
        one, other = np.hstack([np.empty((2, 0), int), *steps, *(step[::-1] for step in steps)])
        return one, other

    def nearest(self, name: str, value: float) -> tuple[int, bool]:
        """The index of the value nearest to `value`, and whether they agree up to round-off."""
        if name not in self.axes:
            raise unknown("grid axis", name, self.axes)
        values = np.atleast_1d(self.axes[name])
        index = int(np.abs(values - value).argmin())
        return index, bool(abs(values[index] - value) <= 1e-9 * np.abs(values).max())

    def select(self, coordinates: Mapping[str, Any]) -> tuple[Grid, np.ndarray]:
        """The part of the grid at these values or lists of values, and its points' numbers."""
        axes, numbers = dict(self.axes), self.numbers
        for name, wanted in coordinates.items():
            values = _axis(name, wanted)
            index = np.reshape([self._index(name, value) for value in values.flat], values.shape)
            if axes[name].ndim:
                numbers = numbers.take(index, axis=Grid(axes).dims.index(name))
                axes[name] = np.asarray(axes[name][index])
        return Grid(axes), np.ravel(numbers)

    def _index(self, name: str, value: float) -> int:
        index, found = self.nearest(name, value)
        if not found:
            raise InputError(
                f"{name} = {value:.12g} is not on the grid; the nearest value is "
                f"{self.axes[name].flat[index]:.12g}. Use that, or solve the point on its own."
            )
        return index


def _axis(name: str, given: Any) -> np.ndarray:
    if TAKEN.fullmatch(name):
        raise InputError(f"Results use the name {name!r} themselves. Rename that parameter.")
    try:
        values = np.asarray(given).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        values = np.empty(0)
    if (
        values.ndim > 1
        or isinstance(given, bool)
        or not values.size
        or not np.isfinite(values).all()
    ):
        raise InputError(f"{name} must be one finite real number or a non-empty list of them.")
    if values.ndim and not (np.diff(values) < 0).all():
        values = np.sort(values)
        if (repeats := values[1:][np.diff(values) == 0]).size:
            raise InputError(f"{name} lists the value {repeats[0]:g} twice.")
    return values


def span(start: float, stop: float, points: int) -> np.ndarray:
    """Evenly spaced values, ends included, rounded so that 0.3 is not 0.30000000000000004."""
    digits = 13 - math.ceil(math.log10(max(abs(start), abs(stop), 1e-200)))
    return np.linspace(start, stop, points).round(digits) + 0.0


def describe(point: Mapping[str, float]) -> str:
    """A point as text, such as "delta = 2, hx = 0.3"."""
    return ", ".join(f"{name} = {value:g}" for name, value in point.items())
