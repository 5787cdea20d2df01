"""Relabelling the spin axes, so that the solver works in the basis that suits a model best."""

from __future__ import annotations

import math
from functools import reduce

import numpy as np

from vqad.models import spins
from vqad.models.operators import Operator

_MATRICES = {letter: spins.matrices(2)[letter] for letter in "XYZ"}
_GROUP = 4


class Frame:
    """One unitary U on every site that permutes X, Y and Z up to sign. Operators become U H U†."""

    def __init__(self, *swaps: str) -> None:
        steps = [(_MATRICES[swap[0]] + _MATRICES[swap[1]]) / math.sqrt(2) for swap in swaps]
        self.unitary = reduce(np.matmul, steps, np.eye(2))
        self.is_identity = not swaps
        self.letters = {
            letter: (new, sign)
            for letter, matrix in _MATRICES.items()
            for new, target in _MATRICES.items()
            if (sign := round(np.vdot(target @ self.unitary, self.unitary @ matrix).real / 2))
        }

    @property
    def axis(self) -> str:
        """The user's axis that is diagonal in this frame."""
        return next(letter for letter, (new, _) in self.letters.items() if new == "Z")

    def operator(self, operator: Operator) -> Operator:
        if self.is_identity:
            return operator
        return Operator(
            {
                tuple((site, self.letters[letter][0]) for site, letter in word): weight
                * math.prod(self.letters[letter][1] for _, letter in word)
                for word, weight in operator.weights.items()
            }
        )

    def enter(self, vectors: np.ndarray) -> np.ndarray:
        """Rows of state vectors, from the user's basis to this frame's."""
        return vectors if self.is_identity else _on_every_site(self.unitary, vectors)

    def leave(self, vectors: np.ndarray) -> np.ndarray:
        """Rows of state vectors, from this frame's basis to the user's."""
        return vectors if self.is_identity else _on_every_site(self.unitary.conj().T, vectors)


def _on_every_site(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each product takes the leading sites and leaves them last, so the order comes full circle."""
    shape, sites = vectors.shape, vectors.shape[-1].bit_length() - 1
    for first in range(0, sites, _GROUP):
        block = reduce(np.kron, [matrix] * min(_GROUP, sites - first))
        vectors = vectors.reshape(*shape[:-1], len(block), -1).swapaxes(-1, -2) @ block.T
    return vectors.reshape(shape)


FRAMES = [Frame(), Frame("XZ"), Frame("XY"), Frame("YZ"), Frame("XY", "XZ"), Frame("XZ", "XY")]
"""All six, the user's own first. The first two keep real states real."""
