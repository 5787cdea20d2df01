"""Ground states as an expert would find them with QuSpin. It imports nothing from vqad.

Symmetry sectors, shared out among one process a core; one sparsity pattern for all terms; a
serpentine sweep of warm-started `eigsh` to a residual of 1e-8; LAPACK for small sectors.
"""

import itertools
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import scipy.linalg
from quspin.basis import spin_basis_1d
from quspin.operators import hamiltonian
from scipy.sparse.linalg import eigsh
from threadpoolctl import threadpool_limits

SIGNS = (1, -1)
MIRRORED = [{"zblock": z, "pblock": p} for z, p in itertools.product(SIGNS, SIGNS)]


def model(name, sites, periodic=False):
    """The terms that 1 and each parameter multiply, and the sectors to search."""

    def term(letters, weight=1.0):
        places = [k for k, letter in enumerate(letters) if letter != "I"]
        starts = range(sites if periodic else sites - len(letters) + 1)
        couplings = [[weight, *((i + k) % sites for k in places)] for i in starts]
        return [letters.replace("I", "").lower(), couplings]

    if name == "xxz":  # on a ring, an expert knows that only two momenta can win
        momenta = [{"kblock": k} for k in (0, sites // 2)] if periodic else [{}]
        sectors = [k | sector for k in momenta for sector in MIRRORED]
        return [[term("XX"), term("YY")], [term("ZZ")], [term("X")]], sectors
    if name == "annni":
        return [[term("ZZ", -1.0)], [term("ZIZ")], [term("X", -1.0)]], MIRRORED
    if name == "cluster":
        return [[term("ZXZ", -1.0)], [term("X", -1.0)], [term("XX", -1.0)]], MIRRORED
    if name == "mixed-ising":
        return [[term("ZZ")], [term("X", -1.0)], [term("Z", -1.0)]], [{"pblock": p} for p in SIGNS]
    if name == "j1j2":
        exchange = [[term(gap.join(2 * a), 0.25) for a in "XYZ"] for gap in ("", "I")]
        return exchange, [{"Nup": sites // 2} | sector for sector in MIRRORED]
    assert name == "complex"
    fixed = [term("ZZ", -1.0), term("Y", 0.3), term("Z", 0.1)]
    return [fixed, [term("XY"), term("YX", -1.0)], [term("X", -1.0)]], [{}]


def sweep(name, sites, periodic, sector, axes, keep_states=False):
    """The lowest energy of one sector at every point and, if asked for, the full states."""
    basis = spin_basis_1d(sites, pauli=1, **sector)
    dtype = np.complex128 if name == "complex" else np.float64
    quiet = {"check_symm": False, "check_herm": False, "check_pcon": False}
    terms = [
        hamiltonian(static, [], basis=basis, dtype=dtype, **quiet).tocsr()
        for static in model(name, sites, periodic)[0]
    ]
    dense = basis.Ns < 200
    if dense:
        data = np.stack([term.toarray().ravel() for term in terms])
    else:
        matrix = sum(abs(term) for term in terms).tocsr().astype(dtype)
        matrix.eliminate_zeros()
        data = np.stack([np.asarray(term[matrix.nonzero()]).ravel() for term in terms])
    energies = np.empty(tuple(map(len, axes)))
    vectors = np.empty((*energies.shape, basis.Ns)) if keep_states else None
    vector, energy = np.random.default_rng(0).standard_normal(basis.Ns), 5.0 * sites
    with threadpool_limits(1):
        for *outer, last in np.ndindex(energies.shape):
            at = *outer, len(axes[-1]) - 1 - last if sum(outer) % 2 else last
            entries = np.array([1, *(axis[k] for axis, k in zip(axes, at, strict=True))]) @ data
            if dense:
                found = scipy.linalg.eigh(
                    entries.reshape(basis.Ns, -1), subset_by_index=(0, 0), check_finite=False
                )
            else:
                matrix.data = entries
                found = eigsh(matrix, k=1, which="SA", v0=vector, tol=1e-8 / abs(energy))
            energy, vector = found[0][0], found[1][:, 0]
            energies[at] = energy
            if keep_states:
                vectors[at] = vector
    if keep_states:
        vectors = vectors @ basis.get_proj(np.float64).T.toarray()
    return energies, vectors


def pool():
    """One worker a core, already started."""
    workers = ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))
    jobs = [workers.submit(sweep, "xxz", 4, False, sector, [[1], [1]]) for sector in 4 * MIRRORED]
    [job.result() for job in jobs]
    return workers


def ground_energies(name, sites, periodic, axes, workers):
    sectors = model(name, sites, periodic)[1]
    strips = np.array_split(axes[0], -(-os.cpu_count() // len(sectors)))
    jobs = [
        [workers.submit(sweep, name, sites, periodic, s, [strip, *axes[1:]]) for strip in strips]
        for s in sectors
    ]
    return np.min([np.concatenate([job.result()[0] for job in own]) for own in jobs], axis=0)
