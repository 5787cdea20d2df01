"""Pauli strings as pairs of bit masks. The first site is the most significant bit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vqad.models.operators import Word


class Pauli(NamedTuple):
    """The Hermitian string i^|x&z| X^x Z^z."""

    x: int
    z: int

    @classmethod
    def of(cls, word: Word, sites: Sequence[int]) -> Pauli:
        """`word` on the register made of `sites`, in that order."""
        bits = [(1 << (len(sites) - 1 - sites.index(site)), letter) for site, letter in word]
        return cls(
            sum(bit for bit, letter in bits if letter != "Z"),
            sum(bit for bit, letter in bits if letter != "X"),
        )

    @property
    def is_real(self) -> bool:
        return (self.x & self.z).bit_count() % 2 == 0

    def anticommutes(self, other: Pauli) -> bool:
        return ((self.x & other.z) ^ (self.z & other.x)).bit_count() % 2 == 1

    def turned_by(self, other: Pauli) -> tuple[int, Pauli]:
        """The sign and string of i·other·self, for strings that anticommute."""
        x, z = self.x ^ other.x, self.z ^ other.z
        power = 1 + (self.x & self.z).bit_count() + (other.x & other.z).bit_count()
        power += 2 * (other.z & self.x).bit_count() - (x & z).bit_count()
        return 1 - power % 4, Pauli(x, z)

    def rows(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The column and value of the one entry in each of the matrix rows `states`."""
        columns = states ^ self.x
        phase = (1.0, 1j, -1.0, -1j)[(self.x & self.z).bit_count() % 4]
        return columns, np.where(np.bitwise_count(columns & self.z) & 1, -phase, phase)

    def apply(self, array: np.ndarray) -> np.ndarray:
        """The string times `array`, of shape (..., 2^sites, columns)."""
        columns, values = self.rows(np.arange(array.shape[-2]))
        return values[:, None] * array.take(columns, axis=-2)
