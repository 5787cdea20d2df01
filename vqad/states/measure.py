"""Expectation values from the factors of reduced states."""

from collections.abc import Callable, Sequence

import numpy as np

from vqad.errors import InputError
from vqad.models.operators import Operator, Word
from vqad.models.pauli import Pauli
from vqad.states.tensors import Window, apply, density, inner, restrict

Factors = Callable[[Sequence[int]], np.ndarray]

WINDOW_SITES = 5


def paulis(operators: Sequence[Operator]) -> Callable[[Factors], np.ndarray]:
    """A function from a block's factors to its expectation values, (points, operators).

    Short strings share a few small reduced states, so each state is read only a few times.
    """
    windows: list[list[int]] = []
    members: list[list[Word]] = []
    long: list[Word] = []
    for word in sorted({word for operator in operators for word in operator.weights}):
        support = {site for site, _ in word}
        if len(support) > WINDOW_SITES:
            long.append(word)
            continue
        if not windows or len(support.union(windows[-1])) > WINDOW_SITES:
            windows.append([])
            members.append([])
        windows[-1] = sorted(support.union(windows[-1]))
        members[-1].append(word)

    def weights(word: Word) -> np.ndarray:
        return np.array([operator.weights.get(word, 0.0) for operator in operators])

    tables = [
        sum(
            np.outer(Pauli.of(word, sites).apply(np.eye(2 ** len(sites))).T, weights(word))
            for word in words
        )
        for sites, words in zip(windows, members, strict=True)
    ]

    def read(factors: Factors) -> np.ndarray:
        total = np.zeros((len(factors([])), len(operators)))
        for sites, table in zip(windows, tables, strict=True):
            total += (density(factors(sites)).reshape(len(total), -1) @ table).real
        for word in long:
            sites = [site for site, _ in word]
            factor = factors(sites)
            total += np.outer(
                inner(factor, Pauli.of(word, sites).apply(factor)).real, weights(word)
            )
        return total

    return read


def product(windows: Sequence[Window], factors: Factors, local_dim: int) -> np.ndarray:
    """The expectation value of a product of Hermitian matrices on separate sites."""
    sites = [site for window in windows for site in window.sites]
    factor = factors(sites)
    image, order = apply(windows, factor, sites, local_dim)
    return inner(restrict(factor, sites, order, local_dim), image).real


def check_windows(windows: Sequence[Window], local_dim: int) -> None:
    """Refuse matrices of the wrong size, and those that are not Hermitian."""
    for sites, matrix in windows:
        dim = local_dim ** len(sites)
        if matrix.shape != (dim, dim) or not np.allclose(matrix, matrix.conj().T):
            raise InputError(f"The matrix on sites {sites} must be Hermitian and {dim} x {dim}.")
