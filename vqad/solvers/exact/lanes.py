"""One sector's Hamiltonian in JAX, for several grid points at once.

Points lie on the last axis, in lanes, so one sparse row serves them all.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

UNROLLED = 48


class Layout(NamedTuple):
    """The padded shape that sectors of similar size share, so that they compile once."""

    rows: int
    widths: tuple[int, ...]
    lanes: int


def width(matrix: sparse.csr_array) -> int:
    """The number of entries in the fullest row."""
    return int(np.diff(matrix.indptr).max())


class Terms:
    """The terms as rows of fixed width, on JAX's default device."""

    def __init__(self, matrices: Sequence[sparse.csr_array], layout: Layout) -> None:
        self.dim, self.rows = matrices[0].shape[0], layout.rows
        self.dtype = np.result_type(*(matrix.dtype for matrix in matrices))
        with jax.enable_x64():
            self.arrays = list(map(self._fixed_width, matrices, layout.widths))

    def _fixed_width(self, matrix: sparse.csr_array, entries: int) -> Any:
        row = np.repeat(np.arange(self.dim), np.diff(matrix.indptr))
        slot = np.arange(matrix.nnz) - matrix.indptr[row]
        columns = np.tile(np.arange(self.rows, dtype=np.uint32), (entries, 1))
        values = np.zeros((entries, self.rows), self.dtype)
        columns[slot, row], values[slot, row] = matrix.indices, matrix.data
        return jax.device_put((columns, values))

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
    total = jnp.zeros_like(vectors)
    for (columns, values), coefficient in zip(terms, coefficients, strict=True):
        total += coefficient * _term_times(columns, values, vectors)
    return total


def _term_times(columns: jax.Array, values: jax.Array, vectors: jax.Array) -> jax.Array:
    def add(k: Any, total: jax.Array) -> jax.Array:
        return total + values[k][:, None] * vectors.at[columns[k]].get(mode="promise_in_bounds")

    total = jnp.zeros_like(vectors)
    if len(columns) > UNROLLED:
        return jax.lax.fori_loop(0, len(columns), add, total, unroll=16)
    for k in range(len(columns)):
        total = add(k, total)
    return total


def dot(left: jax.Array, right: jax.Array) -> jax.Array:
    """The real part of the inner product in each lane."""
    return (left.conj() * right).real.sum(axis=0)
