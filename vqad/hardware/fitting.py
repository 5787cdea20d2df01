"""Fitting one shallow circuit to every grid point, deepening it until all are good enough."""

from collections.abc import Iterable

import numpy as np

from vqad.autoencoder.circuit import Circuit, Gate
from vqad.errors import InputError
from vqad.hardware.marquardt import Fitter
from vqad.models.tiles import rounds
from vqad.states import States
from vqad.states.observables import entropy
from vqad.support import progress
from vqad.support.machine import threaded

MAX_SITES = 14
MAX_LAYERS = 6
RESTARTS = 12
POLISH = 1 / 100
"""Fits go on to this share of the allowed infidelity if they can, to shift the score less."""


def check_size(sites: int) -> None:
    if sites > MAX_SITES:
        raise InputError(
            f"Fitting preparations is limited to {MAX_SITES} sites, not {sites}. "
            "Supply a circuit of your own with vqad.prepare(states, circuit, angles)."
        )


def staircase(sites: int, layers: int, real: bool) -> Circuit:
    """Layers of two-qubit blocks that spread from the middle of a line to its ends.

    A block is two CZ gates, each followed by rotations, and is the identity at zero angles.
    The very first needs only one CZ, since it acts on a product state.
    """

    def rotations(wires: Iterable[int]) -> list[Gate]:
        return [Gate(name, (wire,)) for wire in wires for name in ("RY", "RZ")[: 2 - real]]

    bonds = sorted(range(sites - 1), key=lambda bond: abs(2 * bond + 2 - sites))
    gates = rotations(range(sites))
    for bond in np.repeat(bonds * layers, 2)[1:].tolist():
        gates += [Gate("CZ", (bond, bond + 1)), *rotations((bond, bond + 1))]
    return Circuit(sites, (), tuple(gates))


def fit_one(circuit: Circuit, state: np.ndarray, start: np.ndarray, target: float) -> np.ndarray:
    """Angles for one more state in a circuit that is already chosen."""
    if np.iscomplexobj(state) and not any(gate.name == "RZ" for gate in circuit.gates):
        return start
    starts = [start, *np.random.default_rng(0).uniform(-np.pi, np.pi, (RESTARTS // 3, len(start)))]
    return _best(Fitter(circuit), state, starts, 1 - target)[0]


def _best(
    fitter: Fitter, state: np.ndarray, starts: Iterable[np.ndarray], allowed: float
) -> tuple[np.ndarray, float]:
    """The best fit from the first of `starts` up to one that is comfortably good enough."""
    fits = []
    for start in starts:
        fits.append(fitter(state, start, POLISH * allowed))
        if fits[-1][1] < allowed / 2:
            break
    return min(fits, key=lambda fit: fit[1])


class Fit:
    """The state of a grid's fit. Infidelities are 1 at points not yet tried."""

    def __init__(self, states: States, target: float, max_layers: int) -> None:
        # The margin covers single precision.
        self.states, self.allowed, self.max_layers = states, 1 - target - 1e-5, max_layers
        self.real = not any(states.whole(points).imag.any() for points in states.blocks())
        self.layers, self.angles = 0, np.zeros((len(states), 0))
        self.loss = np.ones(len(states))
        self._deepen()

    def run(self) -> tuple[Circuit, np.ndarray]:
        """Settle the depth on the most entangled and the coarsest points, then fill in."""
        advance = progress.task("Preparations", len(self.states))
        steps = list(rounds(self.states.grid.shape, 12))
        hardest = np.argsort(-entropy(self.states).values.ravel())[:2]
        self._settle(hardest, [[]] * len(hardest))
        pool = np.union1d(hardest, steps[0].points).tolist()
        for points, left, right in steps:
            sides = [side for side in (left, right) if side is not None]
            parents = np.array(sides, int).reshape(-1, len(points)).T
            self._settle(points, [[*near, *pool] for near in parents.tolist()])
            advance(len(points))
        return self.circuit, self.angles

    def _settle(self, points: np.ndarray, donors: list[list[int]]) -> None:
        """Fit these points from their donors' angles, then from neighbours', then at random,
        and add a layer if that is not enough."""
        self._try(points, donors, 0)
        while (failed := points[self.loss[points] > self.allowed]).size:
            known = np.flatnonzero(self.loss <= self.allowed)
            self._try(failed, [self._nearest(point, known) for point in failed], 2)
            worst = failed[self.loss[failed].argmax()]
            if self.loss[worst] <= self.allowed:
                break
            # Many restarts are worth their time only where the target is in sight.
            self._try(
                np.array([worst]), [[]], RESTARTS if self.loss[worst] < 2.5 * self.allowed else 3
            )
            if self.loss[worst] > self.allowed:
                if self.layers == self.max_layers:
                    break
                self._deepen()

    def _nearest(self, point: int, known: np.ndarray) -> list[int]:
        shape = self.states.grid.shape or (1,)
        offsets = np.array(np.unravel_index(known, shape)).T - np.unravel_index(point, shape)
        return known[np.argsort((offsets**2).sum(axis=1), kind="stable")[:12]].tolist()

    def _try(self, points: np.ndarray, donors: list[list[int]], restarts: int) -> None:
        self.tries += 1

        def work(k: int) -> tuple[np.ndarray, float]:
            rng = np.random.default_rng([self.tries, points[k]])
            known = [d for d in dict.fromkeys([points[k], *donors[k]]) if self.loss[d] < 1]
            state, *others = self.states.whole(np.array([points[k], *known]))
            likeness = np.abs(np.reshape(others, (-1, len(state))).conj() @ state)
            ranked = [
                known[j] for j in np.argsort(-likeness)[: 4 if restarts else 2] if likeness[j] > 0.5
            ]
            size = self.circuit.size
            starts = [self.angles[donor] + 1e-3 * rng.standard_normal(size) for donor in ranked]
            starts += list(rng.uniform(-np.pi, np.pi, (restarts or int(not ranked), size)))
            return _best(self.fitter, state, starts, self.allowed)

        for point, (angles, loss) in zip(
            points, list(threaded(work, range(len(points)))), strict=True
        ):
            if loss < self.loss[point]:
                self.angles[point], self.loss[point] = angles, loss

    def _deepen(self) -> None:
        """Add a layer, which starts as the identity, and let the fits so far make use of it."""
        self.layers += 1
        self.circuit = staircase(self.states.sites, self.layers, self.real)
        self.fitter, self.tries = Fitter(self.circuit), 1000 * self.layers
        self.angles = np.pad(self.angles, ((0, 0), (0, self.circuit.size - self.angles.shape[1])))
        done = np.flatnonzero(self.loss < 1)
        self._try(done, [[]] * len(done), 0)
