"""Which state a degenerate point gets: the one that continues the states around it.

1. Adjacent points that tie between the same sectors form a region, and a region takes one
   sector: the one whose states have the largest summed fidelity with the settled points
   that border it. If none is similar, it takes the first in the sectors' fixed order.
2. A level that is degenerate within its sector takes the projection of the nearest resolved
   state of that sector, or of one fixed vector if that gives nothing.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from vqad.solvers.exact.problem import Problem
from vqad.solvers.exact.search import Found
from vqad.solvers.exact.spectra import TIE, batches
from vqad.solvers.exact.store import Store

SIMILAR = 1e-6


def choose_sectors(
    problem: Problem, found: Found, store: Store, guide: np.ndarray | None
) -> np.ndarray:
    """The candidate that each point takes. `guide` is a state bordering every region."""
    size = problem.grid.size
    # table[p, s] is one more than the number of point p's candidate in sector s.
    table = sparse.csr_array((np.arange(len(found.point)) + 1, (found.point, found.sector)))
    chosen = table.data[table.indptr[:-1]] - 1
    settled = np.diff(table.indptr) == 1
    if settled.all():
        return chosen
    steps = [np.reshape(problem.grid.neighbours(axis), (2, -1)) for axis in problem.grid.dims]
    one, other = np.hstack([np.empty((2, 0), int), *steps, *[step[::-1] for step in steps]])
    one, other = one[~settled[one]], other[~settled[one]]
    tied = (table > 0).astype(np.int8)
    alike = abs(tied[one] - tied[other]).sum(axis=1) == 0
    links = sparse.coo_array((np.ones(alike.sum()), (one[alike], other[alike])), shape=(size, size))
    region = connected_components(links, directed=False)[1]

    def candidates(point: int) -> np.ndarray:
        return table.data[table.indptr[point] : table.indptr[point + 1]] - 1

    while not settled.all():
        border = np.flatnonzero(~settled[one] & settled[other])
        votes: dict[int, np.ndarray] = {}
        for inside, outside in zip(one[border], other[border], strict=True):
            overlaps = (
                store.in_frame(candidates(inside)) @ store.in_frame(chosen[[outside]])[0].conj()
            )
            votes[region[inside]] = votes.get(region[inside], 0) + np.abs(overlaps) ** 2
        if not votes:
            first = int(settled.argmin())
            overlaps = (
                np.ones(1) if guide is None else store.in_frame(candidates(first)) @ guide.conj()
            )
            votes[region[first]] = np.abs(overlaps) ** 2
        for label, vote in votes.items():
            members = np.flatnonzero(region == label)
            best = np.argmax(vote >= vote.max() - SIMILAR)
            chosen[members], settled[members] = table.data[table.indptr[members] + best] - 1, True
    return chosen


def choose_vectors(
    problem: Problem, found: Found, store: Store, chosen: np.ndarray, guide: np.ndarray | None
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of points whose level is degenerate in its sector, their vectors and residuals."""
    sector, degenerate = found.sector[chosen], found.degenerate[chosen]
    position = np.indices(problem.grid.shape or (1,)).reshape(-1, problem.grid.size).T
    for s in np.unique(sector[degenerate]):
        spectrum, basis = problem.spectra[s], problem.sectors[s]
        todo, resolved = (np.flatnonzero((sector == s) & (degenerate == d)) for d in (True, False))
        if resolved.size:
            nearest = resolved[KDTree(position[resolved]).query(position[todo])[1]]
        for batch in batches(len(todo), problem.lanes):
            points = todo[batch]
            some, level = problem.points[points], found.energy[chosen[points]]
            options = [spectrum.generic(len(points))]
            if resolved.size:
                options.insert(0, basis.project(store.in_frame(chosen[nearest[batch]])))
            elif guide is not None and np.linalg.norm(part := basis.project(guide)) > SIMILAR:
                options.insert(0, np.tile(part, (len(points), 1)))
            vectors = np.empty((len(points), spectrum.dim), spectrum.dtype)
            missing = np.ones(len(points), bool)
            for starts in options:
                starts = starts if spectrum.dtype.kind == "c" else starts.real
                vectors[missing] = spectrum.descend(some[missing], starts[missing])
                energy, residual = spectrum.rayleigh(some, vectors)
                # A start with no part in the ground space gets there by round-off alone, if at all.
                lost = np.abs(np.vecdot(vectors, starts)) < SIMILAR
                missing = lost | (energy > level + 2 * TIE * some.unit)
            problem.accept(np.where(missing, np.nan, energy), residual, points)
            yield points, vectors, residual
