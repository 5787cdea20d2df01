"""How a grid is cut into tiles, and the coarse-to-fine order in which a tile is solved."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np


class Round(NamedTuple):
    """Points to solve together, and the solved points on either side of each along one axis."""

    points: np.ndarray
    left: np.ndarray | None = None
    right: np.ndarray | None = None


def cut(numbers: np.ndarray, limit: int) -> list[np.ndarray]:
    """Halve an array along its longest axis until no box has more than `limit` entries."""
    if numbers.size <= limit:
        return [numbers]
    halves = np.array_split(numbers, 2, axis=int(np.argmax(numbers.shape)))
    return [tile for half in halves for tile in cut(half, limit)]


def rounds(shape: tuple[int, ...], first: int) -> Iterator[Round]:
    """A lattice of up to `first` points that has the corners, then bisect one axis at a time."""
    numbers = np.arange(math.prod(shape)).reshape(shape)
    steps = np.subtract(shape, 1).astype(int)
    while math.prod(steps + 1) > first and steps.max() > 1:
        steps[steps.argmax()] = (steps.max() + 1) // 2
    done = [np.arange(k + 1) * (n - 1) // max(k, 1) for k, n in zip(steps, shape, strict=True)]
    yield Round(numbers[np.ix_(*done)].ravel())
    while gaps := {a: np.diff(d).max() for a, d in enumerate(done) if len(d) < shape[a]}:
        axis = max(gaps, key=gaps.__getitem__)
        wide = np.diff(done[axis]) > 1
        left, right = done[axis][:-1][wide], done[axis][1:][wide]
        middle = (left + right) // 2
        yield Round(
            *(
                numbers[np.ix_(*done[:axis], index, *done[axis + 1 :])].ravel()
                for index in (middle, left, right)
            )
        )
        done[axis] = np.union1d(done[axis], middle)


def additions(shape: tuple[int, ...], first: int) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    """The same rounds for a solver that numbers points as they are added: each round's points,
    and by those numbers their left and right neighbours, if they have any."""
    number, added = np.empty(math.prod(shape), int), 0
    for points, *sides in rounds(shape, first):
        number[points] = added + np.arange(len(points))
        added += len(points)
        yield points, [number[side] for side in sides if side is not None]
