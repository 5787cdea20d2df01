"""A circuit as Pauli rotations, and the part of it that a measurement can see."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vqad.autoencoder.circuit import CONTROLLED, ROTATIONS, Circuit
from vqad.models.pauli import Pauli

QUARTER = math.pi / 2
FIXED = -1


class Rotation(NamedTuple):
    """exp(−iθP/2) with θ = scale × angles[slot]. Slot `FIXED` is a 1 after the free angles."""

    pauli: Pauli
    slot: int
    scale: float
    gate: int = -1
    """Its gate's place in the circuit, until Cliffords are folded away."""


@dataclass(frozen=True)
class Cone:
    """Rotations in time order, then signed strings to measure, all as masks on `sites`."""

    sites: list[int]
    rotations: list[Rotation]
    measured: list[tuple[int, Pauli]]

    def without_cliffords(self) -> Cone:
        """The same measurement, with fixed quarter turns folded into all that follows them."""
        later: list[tuple[float, Pauli, int]] = [(sign, p, FIXED) for sign, p in self.measured]
        for pauli, slot, scale, _ in reversed(self.rotations):
            turns = round(scale / QUARTER)
            if slot != FIXED or abs(scale - turns * QUARTER) > 1e-15:
                later.append((scale, pauli, slot))
                continue
            for k, (factor, string, own_slot) in enumerate(later):
                if string.anticommutes(pauli):
                    for _ in range(turns % 4):
                        sign, string = string.turned_by(pauli)
                        factor *= sign
                    later[k] = factor, string, own_slot
        count = len(self.measured)
        rotations = [Rotation(pauli, slot, scale) for scale, pauli, slot in reversed(later[count:])]
        return _pruned(self.sites, rotations, [(int(sign), p) for sign, p, _ in later[:count]])

    def parts(self) -> list[Cone]:
        """Cones on separate sites whose product is this one. They keep its masks."""
        groups: list[int] = []
        for pauli in [r.pauli for r in self.rotations] + [pauli for _, pauli in self.measured]:
            touched = [group for group in groups if group & pauli.support]
            groups = [group for group in groups if group not in touched]
            groups.append(sum(touched) | pauli.support)
        return [
            Cone(
                self.sites,
                [rotation for rotation in self.rotations if rotation.pauli.support & group],
                [(sign, pauli) for sign, pauli in self.measured if pauli.support & group],
            )
            for group in groups
        ]


def light_cone(circuit: Circuit, qubits: Sequence[int], letters: str = "Z") -> Cone:
    """What matters for measuring these Pauli matrices on each of `qubits`."""
    chain = list(range(circuit.sites))
    measured = [(1, Pauli.of(((q, letter),), chain)) for q in qubits for letter in letters]
    return _pruned(chain, list(rotations_of(circuit)), measured)


def pruned(circuit: Circuit) -> tuple[Circuit, list[int]]:
    """The gates that the trash can see, on their own wires renumbered from 0.

    Also the places of their free angles among the circuit's.
    """
    kept = light_cone(circuit, circuit.trash).rotations
    gates = [circuit.gates[place] for place in sorted({rotation.gate for rotation in kept})]
    wires = sorted({*circuit.trash, *(wire for gate in gates for wire in gate.wires)})
    moved = (gate._replace(wires=tuple(map(wires.index, gate.wires))) for gate in gates)
    result = Circuit(len(wires), tuple(map(wires.index, circuit.trash)), tuple(moved))
    return result, [rotation.slot for rotation in kept if rotation.slot != FIXED]


def rotations_of(circuit: Circuit) -> Iterator[Rotation]:
    """The whole circuit, up to a phase, as masks on all its sites."""
    chain, slots = range(circuit.sites), iter(range(circuit.size))
    for place, (name, wires, fixed) in enumerate(circuit.gates):
        if name in ROTATIONS:
            pauli = Pauli.of(tuple(zip(wires, ROTATIONS[name], strict=True)), chain)
            slot, scale = (next(slots), 1) if fixed is None else (FIXED, fixed)
            yield Rotation(pauli, slot, scale, place)
        else:
            control, target = (wires[0], "Z"), (wires[1], CONTROLLED[name])
            for word, sign in (((control,), 1), ((target,), 1), ((control, target), -1)):
                yield Rotation(Pauli.of(word, chain), FIXED, sign * QUARTER, place)


def _pruned(sites: list[int], rotations: list[Rotation], measured: list[tuple[int, Pauli]]) -> Cone:
    """Drop each rotation that commutes with the measurement and with all kept after it."""
    later, kept = {pauli for _, pauli in measured}, []
    for rotation in reversed(rotations):
        if any(map(rotation.pauli.anticommutes, later)):
            later.add(rotation.pauli)
            kept.append(rotation)
    inside = sorted({site for pauli in later for site, _ in pauli.word(sites)})

    def moved(pauli: Pauli) -> Pauli:
        return Pauli.of(pauli.word(sites), inside)

    return Cone(
        inside,
        [rotation._replace(pauli=moved(rotation.pauli)) for rotation in reversed(kept)],
        [(sign, moved(pauli)) for sign, pauli in measured],
    )
