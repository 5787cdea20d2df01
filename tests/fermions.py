"""The open Ising chain as free fermions."""

import numpy as np


def ising(sites, fields):
    """The ground energies, and all overlaps |⟨ψ|ψ′⟩|, of −ΣZZ − hΣX with ∏X = +1."""
    energies, frames = [], []
    for field in fields:
        left, modes, right = np.linalg.svd(field * np.eye(sites) + np.eye(sites, k=1))
        # The edge mode's energy is below round-off in the ordered phase; parity fixes its sign.
        left[:, -1] *= np.sign(np.linalg.det(left @ right))
        energies.append(-modes.sum())
        frames.append(left @ right)
    overlaps = [[abs(np.linalg.det((a + b) / 2)) ** 0.5 for a in frames] for b in frames]
    return np.array(energies), np.array(overlaps)
