"""Symmetry sectors: their bases, and the Hamiltonian's terms in them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, reduce

import numpy as np
from scipy import sparse

from vqad.models import Model
from vqad.solvers.exact.rows import Rows, permutation, summed
from vqad.solvers.symmetry import Symmetries


@dataclass(frozen=True, eq=False)
class Sector:
    """An invariant subspace, each of whose basis vectors spreads over its own orbit of bitstrings.

    Attributes:
        labels: its quantum numbers, as text.
        index: for each bitstring, the basis vector that holds it.
        amplitude: its amplitude there, zero if it lies outside the sector.
        leaders: one bitstring of each basis vector.
        copies: how many sectors, this one included, a symmetry gives the same spectrum.
    """

    labels: tuple[str, ...]
    index: np.ndarray
    amplitude: np.ndarray
    leaders: np.ndarray
    copies: int = 1

    @property
    def dim(self) -> int:
        return len(self.leaders)

    @property
    def name(self) -> str:
        return " ".join(self.labels) or "all"

    def lift(self, vectors: np.ndarray) -> np.ndarray:
        """Rows of sector coordinates as full state vectors."""
        return vectors.take(self.index, axis=-1) * self.amplitude

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """The sector coordinates of rows of full state vectors."""
        return vectors @ self._conjugate_basis

    @cached_property
    def _conjugate_basis(self) -> sparse.csr_array:
        starts = np.arange(len(self.index) + 1, dtype=np.int32)
        return sparse.csr_array((self.amplitude.conj(), self.index, starts))

    def restricted(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Each row's column and value, in this basis, for one piece of an invariant operator."""
        columns, values = rows(self.leaders)
        return self.index[columns], values * self.amplitude[columns] / self.amplitude[self.leaders]

    def matrix(self, parts: Sequence[Rows], scale: float) -> sparse.csr_array:
        """A term that leaves this sector invariant, from its pieces and its largest weight."""
        pieces = list(map(self.restricted, parts))
        if not pieces:
            return sparse.csr_array((self.dim, self.dim))
        columns, values = (np.stack(part, axis=1).ravel() for part in zip(*pieces, strict=True))
        starts = np.arange(self.dim + 1, dtype=np.int32) * len(pieces)
        matrix = sparse.csr_array((values, columns, starts), shape=(self.dim, self.dim))
        matrix.sum_duplicates()
        matrix.data[np.abs(matrix.data) < 1e-15 * scale] = 0
        matrix.eliminate_zeros()
        return matrix.copy()

    def is_kept_by(self, rows: Rows) -> bool:
        """Whether a unitary maps this sector onto itself."""
        vector = self.lift(np.random.default_rng(0).uniform(1, 2, self.dim))
        columns, values = rows(np.arange(len(vector), dtype=np.int32))
        image = values * vector[columns]
        again = self.lift(image[self.leaders] / self.amplitude[self.leaders])
        return bool(np.abs(again - image).max() < 1e-9)

    def split(
        self, rows: Rows, order: int, wanted: Sequence[int], label: Callable[[int], str]
    ) -> Iterator[tuple[int, Sector]]:
        """The parts where a unitary with g^order = 1 has eigenvalue exp(2πi q/order), q wanted."""
        step, factor = self.restricted(rows)
        # An eigenvector v obeys v[b] = v[step[b]] factor[b] / λ. Walk each orbit to its
        # lowest member, and on to where it closes, which decides whether λ can occur.
        here = start = np.arange(self.dim)
        lowest, distance, length = start.copy(), np.zeros_like(start), np.zeros_like(start)
        phase = np.ones_like(factor)
        to_lowest, round_trip = phase.copy(), phase.copy()
        for count in range(1, order + 1):
            phase, here = phase * factor[here], step[here]
            lower, closed = here < lowest, (here == start) & (length == 0)
            lowest[lower], distance[lower], to_lowest[lower] = here[lower], count, phase[lower]
            length[closed], round_trip[closed] = count, phase[closed]
        for q in wanted:
            powers = np.real_if_close(np.exp(-2j * np.pi * (q * np.arange(order) % order) / order))
            allowed = np.abs(round_trip * powers[length % order] - 1) < 1e-6
            heads = allowed & (lowest == start)
            if heads.any():
                index = (np.cumsum(heads, dtype=np.int32) - 1).clip(0)[lowest]
                amplitude = np.real_if_close(allowed * to_lowest * powers[distance] / length**0.5)
                part = Sector(
                    (*self.labels, label(q)),
                    index[self.index],
                    amplitude[self.index] * self.amplitude,
                    self.leaders[heads],
                    self.copies,
                )
                yield q, part


def build(symmetries: Symmetries, model: Model) -> list[Sector]:
    """Sectors that between them hold every level, with only one of each set of copies.

    Their order, which settles ties that nothing else does, puts small magnetisation,
    even parities and small momentum first.
    """
    sectors = list(_by_magnetisation(symmetries, model))
    for name, flip in symmetries.flips.items():
        sectors = [part for sector in sectors for part in _by_sign(sector, [summed([flip])], name)]
    mirrors = [
        permutation([m - i for i in range(model.sites)], model.local_dim)
        for m in symmetries.mirrors
    ]
    sectors = [p for sector in sectors for p in _by_momentum(sector, symmetries, model, mirrors)]
    return [part for sector in sectors for part in _by_sign(sector, mirrors, "R")]


def parities(
    sectors: Sequence[Sector], symmetries: Symmetries, filled: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each sector's eigenvalue of the first conserved global flip, or 0 if it has none.

    Also whether its levels occur with parity +1 and with −1, shape (2, sectors). They do with
    both if a symmetry, or the flip itself, carries the sector to a copy of the other parity.
    """
    flips = symmetries.flips
    for name in filter(flips.__contains__, ("Px", "Pz", "Py")):
        flip = summed([flips[name]])
        values = np.array(
            [round(s.restricted(flip)[1][0].real) if s.is_kept_by(flip) else 0 for s in sectors]
        )
        if filled and not values.any():
            continue
        doubled = not filled and any(flips[name][1].anticommutes(p) for _, p in flips.values())
        return values, np.stack([values != -1, values != 1]) | doubled
    return np.zeros(len(sectors), int), np.zeros((2, len(sectors)), bool)


def _by_magnetisation(symmetries: Symmetries, model: Model) -> Iterator[Sector]:
    sites, particles, steps = model.sites, model.particles, model.local_dim - 1
    states = np.arange(model.local_dim**sites, dtype=np.int32)
    if not symmetries.magnetisation:
        yield Sector((), states, np.ones(len(states)), states)
        return
    paired = particles is None and any(p.x == states[-1] for _, p in symmetries.flips.values())
    axis = symmetries.frame.axis
    top = steps * sites
    counts = range(top // 2 + 1 if paired else top + 1) if particles is None else [particles]
    lowered = reduce(np.add.outer, [np.arange(steps + 1, dtype=np.int8)] * sites).ravel()
    for count in sorted(counts, key=lambda count: abs(top - 2 * count)):
        inside = lowered == count
        index = (np.cumsum(inside, dtype=np.int32) - 1).clip(0)
        copies = 2 if paired and 2 * count != top else 1
        label = f"M{axis.lower()}={symmetries.frame.letters[axis][1] * (top - 2 * count) // steps}"
        yield Sector((label,), index, 1.0 * inside, states[inside], copies)


def _by_sign(sector: Sector, candidates: Sequence[Rows], name: str) -> list[Sector]:
    """Split by the first of these involutions that keeps the sector, if that gains anything."""
    rows = next(filter(sector.is_kept_by, candidates), None)
    if rows is None:
        return [sector]
    parts = [part for _, part in sector.split(rows, 2, (0, 1), lambda q: f"{name}={1 - 2 * q:+d}")]
    return parts if len(parts) > 1 else [sector]


def _by_momentum(
    sector: Sector, symmetries: Symmetries, model: Model, mirrors: Sequence[Rows]
) -> list[Sector]:
    sites = model.sites
    for shift in symmetries.shifts:
        rows = permutation([i + shift for i in range(sites)], model.local_dim)
        if sector.is_kept_by(rows):
            break
    else:
        return [sector]
    order, name = sites // shift, "k" if shift == 1 else f"k{shift}"
    # Time reversal or a mirror makes k and −k copies.
    paired = symmetries.real and np.isrealobj(sector.amplitude)
    paired = paired or any(map(sector.is_kept_by, mirrors))
    wanted = range(order // 2 + 1 if paired else order)
    parts = sector.split(rows, order, wanted, lambda q: f"{name}={Fraction(q, order)}")
    return [replace(p, copies=2 * p.copies) if paired and 2 * q % order else p for q, p in parts]
