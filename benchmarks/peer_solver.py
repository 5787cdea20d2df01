"""The XXZ plane as an expert would solve it with QuSpin. It imports nothing from vqad.

Parity and reflection sectors, each in its own process; one shared sparsity pattern; a
serpentine sweep of warm-started `eigsh` to a residual of 1e-8; LAPACK for small sectors.
"""

import itertools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import scipy.linalg
from quspin.basis import spin_basis_1d
from quspin.operators import hamiltonian
from scipy.sparse.linalg import eigsh
from threadpoolctl import threadpool_limits

DELTA, HX = np.linspace(-2.5, 2.5, 41), np.linspace(0.1, 5.0, 50)
SECTORS = list(itertools.product((1, -1), repeat=2))


def sector_plane(sites, parity, reflection, keep_states=False):
    """The lowest energy of one sector at every point and, if asked for, the full states."""
    basis = spin_basis_1d(sites, zblock=parity, pblock=reflection, pauli=1)
    bonds = [[1.0, i, i + 1] for i in range(sites - 1)]
    field = [[1.0, i] for i in range(sites)]
    quiet = {"check_symm": False, "check_herm": False, "check_pcon": False}
    terms = [
        hamiltonian(static, [], basis=basis, dtype=np.float64, **quiet).tocsr()
        for static in ([["xx", bonds], ["yy", bonds]], [["zz", bonds]], [["x", field]])
    ]
    dense = basis.Ns < 200
    if dense:
        data = np.stack([term.toarray().ravel() for term in terms])
    else:
        matrix = sum(abs(term) for term in terms).tocsr()
        matrix.eliminate_zeros()
        data = np.stack([np.asarray(term[matrix.nonzero()]).ravel() for term in terms])
    energies = np.empty((len(DELTA), len(HX)))
    vectors = np.empty((*energies.shape, basis.Ns)) if keep_states else None
    vector, energy = np.random.default_rng(0).standard_normal(basis.Ns), 5.0 * sites
    with threadpool_limits(1):
        for i, delta in enumerate(DELTA):
            for j in range(len(HX))[:: -1 if i % 2 else 1]:
                entries = np.array([1, delta, HX[j]]) @ data
                if dense:
                    found = scipy.linalg.eigh(
                        entries.reshape(basis.Ns, -1), subset_by_index=(0, 0), check_finite=False
                    )
                else:
                    matrix.data = entries
                    found = eigsh(matrix, k=1, which="SA", v0=vector, tol=1e-8 / abs(energy))
                energy, vector = found[0][0], found[1][:, 0]
                energies[i, j] = energy
                if keep_states:
                    vectors[i, j] = vector
    if keep_states:
        vectors = vectors @ basis.get_proj(np.float64).T.toarray()
    return energies, vectors


def pool():
    """One worker a core, already started."""
    workers = ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))
    list(workers.map(sector_plane, [4] * 4, *zip(*SECTORS, strict=True)))
    return workers


def plane(sites, workers):
    """The ground-state energy at every point."""
    parts = workers.map(sector_plane, [sites] * 4, *zip(*SECTORS, strict=True))
    return np.min([energies for energies, _ in parts], axis=0)
