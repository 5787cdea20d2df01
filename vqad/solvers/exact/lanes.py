"""One sector's Hamiltonian in JAX, for several grid points at once.

Points lie on the last axis, in lanes, so one sparse row serves them all.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

Matrices = Sequence[sparse.csr_array]


class Layout(NamedTuple):
    """The padded shape that sectors of similar size share, so that they compile once.

    The terms of a group share their column indices, `widths` of them in each row.
    """

    rows: int
    groups: list[list[int]]
    widths: list[int]
    lanes: int

    @classmethod
    def common(cls, sectors: Sequence[Matrices], groups: Iterable[list[int]], lanes: int) -> Self:
        groups = list(groups)
        widths = [
            max(1, *(int(np.diff(_pattern(matrices, group).indptr).max()) for matrices in sectors))
            for group in groups
        ]
        return cls(max(matrices[0].shape[0] for matrices in sectors), groups, widths, lanes)


def _pattern(matrices: Matrices, group: list[int]) -> sparse.csr_array:
    return sum((abs(matrices[j]) for j in group[1:]), abs(matrices[group[0]]))


class Terms:
    """The terms as rows of fixed width, on JAX's default device.

    `double` and `single` hold, for each group and each slot of a row, the columns and a dict
    from term numbers to their values.
    """

    def __init__(self, matrices: Matrices, layout: Layout) -> None:
        self.dim, self.rows = matrices[0].shape[0], layout.rows
        self.dtype = np.result_type(*(matrix.dtype for matrix in matrices))
        self.double: list[Any] = []
        self.single: list[Any] = []
        diagonals = np.zeros((self.rows, len(matrices)), np.float32)
        diagonals[: self.dim] = np.stack([m.diagonal().real for m in matrices], axis=1)
        with jax.enable_x64():
            self.diagonals = jax.device_put(diagonals)
            for group, width in zip(layout.groups, layout.widths, strict=True):
                self._add(matrices, group, width)

    def _add(self, matrices: Matrices, group: list[int], width: int) -> None:
        pattern = _pattern(matrices, group)
        row = np.repeat(np.arange(self.dim), np.diff(pattern.indptr))
        slot = np.arange(pattern.nnz) - pattern.indptr[row]
        columns = np.tile(np.arange(self.rows, dtype=np.int32), (width, 1))
        columns[slot, row] = pattern.indices
        values = {j: np.zeros((width, self.rows), self.dtype) for j in group}
        for j in group if pattern.nnz else []:
            values[j][slot, row] = matrices[j][row, pattern.indices]
        slots = jax.device_put(list(columns))
        single = np.complex64 if self.dtype.kind == "c" else np.float32
        for arrays, kind in ((self.double, self.dtype), (self.single, single)):
            numbers = [{j: values[j][k].astype(kind) for j in group} for k in range(width)]
            arrays.append(list(zip(slots, jax.device_put(numbers), strict=True)))

    def padded(self, vectors: np.ndarray, lanes: int) -> np.ndarray:
        """(points, ..., dim) as (..., rows, lanes)."""
        padded = np.zeros((*vectors.shape[1:-1], self.rows, lanes), self.dtype)
        padded[..., : self.dim, : len(vectors)] = np.moveaxis(vectors, 0, -1)
        return padded

    def unpadded(self, vectors: jax.Array, count: int) -> np.ndarray:
        """(rows, lanes) as `count` unit vectors."""
        found = np.asarray(vectors)[: self.dim, :count].T.copy()
        return found / np.sqrt(np.vecdot(found, found).real)[:, None]


def in_lanes(values: np.ndarray, lanes: int) -> np.ndarray:
    """(points, ...) as (..., lanes)."""
    padded = np.zeros((*values.shape[1:], lanes))
    padded[..., : len(values)] = values.T
    return padded


def times(terms: Any, coefficients: jax.Array, vectors: jax.Array) -> jax.Array:
    """H × vectors, where each lane has its own coefficients."""

    def rows(columns: jax.Array) -> jax.Array:
        return vectors.at[columns].get(mode="promise_in_bounds", wrap_negative_indices=False)

    total = jnp.zeros_like(vectors)
    for slots in terms:
        read = [(rows(columns), values) for columns, values in slots]
        for j in slots[0][1]:
            total += coefficients[j][None] * sum(values[j][:, None] * part for part, values in read)
    return total


def dot(left: jax.Array, right: jax.Array) -> jax.Array:
    """The real part of the inner product in each lane, shape (1, lanes)."""
    return (left.conj() * right).real.sum(axis=0, keepdims=True)
