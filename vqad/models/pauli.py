"""Pauli strings as pairs of bit masks. The first site is the most significant bit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vqad.models.operators import Word


class Pauli(NamedTuple):
    """The Hermitian string i^|x&z| X^x Z^z. For the algebra, x and z may be arrays of masks."""

    x: Any
    z: Any

    @classmethod
    def of(cls, word: Word, sites: Sequence[int]) -> Pauli:
        """`word` on the register made of `sites`, in that order."""
        bits = [(1 << (len(sites) - 1 - sites.index(site)), letter) for site, letter in word]
        return cls(
            sum(bit for bit, letter in bits if letter != "Z"),
            sum(bit for bit, letter in bits if letter != "X"),
        )

    def word(self, sites: Sequence[int]) -> Word:
        """The inverse of `of`."""
        shifts = range(len(sites) - 1, -1, -1)
        letters = ("IXZY"[(self.x >> s & 1) + 2 * (self.z >> s & 1)] for s in shifts)
        return tuple(pair for pair in zip(sites, letters, strict=True) if pair[1] != "I")

    @property
    def support(self) -> int:
        return self.x | self.z

    def anticommutes(self, other: Pauli) -> Any:
        return _ones((self.x & other.z) ^ (self.z & other.x)) % 2 == 1

    def turned_by(self, other: Pauli) -> tuple[Any, Pauli]:
        """The sign and string of i·other·self, for strings that anticommute."""
        x, z = self.x ^ other.x, self.z ^ other.z
        power = 1 + _ones(self.x & self.z) + _ones(other.x & other.z)
        power += 2 * _ones(other.z & self.x) - _ones(x & z)
        return 1 - power % 4, Pauli(x, z)

    def rows(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The column and value of the one entry in each of the matrix rows `states`."""
        columns = states ^ self.x
        phase = (1.0, 1j, -1.0, -1j)[_ones(self.x & self.z) % 4]
        return columns, np.where(np.bitwise_count(columns & self.z) & 1, -phase, phase)

    def apply(self, array: np.ndarray) -> np.ndarray:
        """The string times `array`, of shape (..., 2^sites, columns)."""
        columns, values = self.rows(np.arange(array.shape[-2]))
        return values[:, None] * array.take(columns, axis=-2)


def _ones(mask: Any) -> Any:
    return mask.bit_count() if isinstance(mask, int) else np.bitwise_count(mask).astype(int)
