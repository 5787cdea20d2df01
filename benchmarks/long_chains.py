"""A line of 40 Ising chains of 64 sites, and all their overlaps, beside plain TeNPy."""

import itertools
import multiprocessing
import os
import sys
import warnings
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from timing import row, timed

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests import fermions

SITES, FIELDS = 64, np.linspace(0.2, 2, 40)
STATES = []


def cold_start(field):
    from tenpy.algorithms.dmrg import TwoSiteDMRGEngine
    from tenpy.models.tf_ising import TFIChain
    from tenpy.networks.mps import MPS

    model = TFIChain({"L": SITES, "J": 1, "g": field, "bc_MPS": "finite", "conserve": "parity"})
    state = MPS.from_product_state(model.lat.mps_sites(), ["up"] * SITES, unit_cell_width=SITES)
    options = {"trunc_params": {"chi_max": 64, "svd_min": 1e-7}, "max_E_err": 1e-10}
    return TwoSiteDMRGEngine(state, model, options | {"combine": True}).run()


def pair(indices):
    return abs(STATES[indices[0]].overlap(STATES[indices[1]]))


def pooled(work, items):
    with threadpool_limits(1), multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        return pool.map(work, items, chunksize=1 + len(items) // 50)


def main():
    warnings.filterwarnings("ignore", module="tenpy")
    energies, overlaps = fermions.ising(SITES, FIELDS)
    peer_line, solved = timed(lambda: pooled(cold_start, FIELDS))
    STATES.extend(state for _, state in solved)
    pairs = list(itertools.combinations(range(len(FIELDS)), 2))
    peer_pairs, theirs = timed(lambda: pooled(pair, pairs))

    import vqad

    solve, model = vqad.solve, vqad.models.tfim(SITES)
    line, states = timed(lambda: solve(model, h=FIELDS))
    all_pairs, ours = timed(states.overlaps)
    misses = abs([energy for energy, _ in solved] - energies), abs(states.energy - energies)
    note = f"energies within {misses[0].max():.0e} and {misses[1].max():.0e} of free fermions"
    row("40 Ising chains of 64 sites, against cold starts in TeNPy", peer_line, line, note)
    misses = abs(theirs - overlaps[np.triu_indices(len(FIELDS), 1)]), abs(ours - overlaps)
    note = f"within {misses[0].max():.0e} and {misses[1].max():.0e}"
    row("All their overlaps, against TeNPy pair by pair", peer_pairs, all_pairs, note)


if __name__ == "__main__":
    main()
