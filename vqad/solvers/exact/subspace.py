"""The span of the states solved so far, which holds their neighbours almost exactly."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from vqad.solvers.exact.dense import lowest_levels

NEW_DIRECTION = 1e-7
SAMPLE = 256


class Subspace:
    """An orthonormal basis of up to `capacity` vectors, with the terms projected on it."""

    def __init__(self, matrices: Sequence[sparse.csr_array], capacity: int) -> None:
        dtype = np.result_type(*(matrix.dtype for matrix in matrices))
        self.matrices, self.size, dim = matrices, 0, matrices[0].shape[0]
        self.basis = np.empty((capacity, dim), dtype)
        self.terms = np.zeros((len(matrices), capacity, capacity), dtype)
        # A few entries of each term's image of the basis are enough to rank residuals.
        self.sample = np.random.default_rng(0).integers(dim, size=min(SAMPLE, dim))
        self.images = np.zeros((len(matrices), capacity, len(self.sample)), dtype)

    def add(self, vectors: np.ndarray) -> None:
        """Take in what is new in these rows, the largest part first, while there is room."""
        old, room = self.basis[: self.size], len(self.basis) - self.size
        if not room:
            return
        for threshold in (NEW_DIRECTION, 0.5):  # the second round restores orthogonality
            vectors = vectors - (vectors.conj() @ old.T).conj() @ old
            weights, mix = np.linalg.eigh(vectors.conj() @ vectors.T)
            new = np.flatnonzero(weights > max(threshold**2, 1e-12 * weights[-1]))[::-1][:room]
            if not new.size:
                return
            vectors = (mix[:, new] / np.sqrt(weights[new])).T @ vectors
        start, self.size = self.size, self.size + len(vectors)
        self.basis[start : self.size] = vectors
        columns = np.ascontiguousarray(vectors.T)
        for term, images, matrix in zip(self.terms, self.images, self.matrices, strict=True):
            image = matrix @ columns
            images[start : self.size] = image[self.sample].T
            block = self.basis[: self.size] @ image.conj()
            term[: self.size, start : self.size] = block.conj()
            term[start : self.size, : self.size] = block.T

    def lowest(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest state in the span at each point, as a mixture, and its rough residual."""
        energy, mixes = lowest_levels(self.terms[:, : self.size, : self.size], coefficients, 1)
        mixes = mixes[:, 0]
        image = np.einsum("pj,jps->ps", coefficients, mixes @ self.images[:, : self.size])
        residual = image - energy * (mixes @ self.basis[: self.size, self.sample])
        return mixes, np.linalg.norm(residual, axis=1) * np.sqrt(
            self.basis.shape[1] / len(self.sample)
        )

    def vectors(self, mixes: np.ndarray) -> np.ndarray:
        """The vectors that mixtures from `lowest` stand for, even if the basis has grown since."""
        return mixes @ self.basis[: mixes.shape[1]]
