"""Where a cold DMRG run begins: the lowest simple product state of its sector."""

import itertools

import numpy as np

from vqad.models import spins
from vqad.solvers.mps.charges import Charges, Sector
from vqad.solvers.mps.jobs import Job


def product_state(job: Job) -> np.ndarray:
    """Each site's basis state. Patterns of period up to 4 compete, so that the run starts in the
    right well of a first-order transition."""
    charges, dim = job.charges, job.charges.local_dim
    cells = (cell for period in (4, 3) for cell in itertools.product(range(dim), repeat=period))
    states = np.array(
        [_fitted(np.resize(c, len(charges.weights)), charges, job.sector) for c in cells]
    )
    energy = np.zeros(len(states))
    for word, weight in job.operator.weights.items():
        values = [spins.matrices(dim)[letter].diagonal().real[states[:, i]] for i, letter in word]
        energy += weight * np.prod(values, axis=0)
    return states[energy.round(9).argmin()]


def _fitted(digits: np.ndarray, charges: Charges, sector: Sector) -> np.ndarray:
    """The pattern with few, evenly spread changes that put it in the sector."""
    if charges.counted:
        while missing := sector[0] - digits.sum():
            free = np.flatnonzero(digits < charges.local_dim - 1 if missing > 0 else digits > 0)
            count = min(abs(missing), len(free))
            digits[free[(2 * np.arange(count) + 1) * len(free) // (2 * count)]] += np.sign(missing)
        return digits
    middle = len(digits) // 2
    for change in itertools.product((0, 1), repeat=2):
        changed = digits.copy()
        changed[middle - 1 : middle + 1] ^= change
        if tuple(charges.of(changed)) == sector:
            break
    return changed
