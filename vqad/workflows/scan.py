"""The verb `scan`, and the controls that belong beside every scan."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache

import numpy as np
import xarray as xr

from vqad.autoencoder import readout, reference
from vqad.autoencoder.circuit import Circuit
from vqad.autoencoder.encoder import Encoder
from vqad.errors import InputError
from vqad.models import Grid
from vqad.states import States
from vqad.support import progress
from vqad.workflows.solve import states_on

COMPRESSED = 0.05
RANDOM_ENCODERS = 16

Encoders = Encoder | Mapping[str, Encoder]


def scan(encoder: Encoders, states: States, *, backend: str = "exact") -> xr.Dataset:
    """Run a frozen encoder on every state. With w of the k trash qubits reading 1, it holds:

    - `score`: the anomaly score E[w]/k, from the start with the lowest final 1 − p₀;
    - `score_min`, `score_max`, `score_spread`: over the successful starts, NaN if none;
    - `weight_probability`: P[w], along the dimension `weight`; `global_cost`: P[w > 0];
    - `compressed`: whether the score is below 0.05;
    - `infidelity`: 1 − |⟨ψ★|ψ⟩|², NaN unless the encoder was trained on one state ψ★ of
      this model;
    - `trained`: whether any start succeeded.

    A mapping of names to encoders adds the dimension `reference`.

    Args:
        backend: "exact", the fast kernel, or "default.qubit".
    """
    reference.check_backend(backend)
    encoders = _listed(encoder, states)
    by_circuit: dict[Circuit, list[Encoder]] = {}
    for one in encoders:
        by_circuit.setdefault(one.circuit, []).append(one)
    advance = progress.task("Scanning", 2 * len(by_circuit) + 1)
    maps = {}
    for circuit, group in by_circuit.items():
        angles = [one.angles[: max(one.successes, 1)] for one in group]
        firsts = np.cumsum([0, *map(len, angles[:-1])])
        stacked = np.concatenate(angles)
        if backend == "exact":
            scores = readout.scores(circuit, stacked, states)
            advance(1)
            probabilities = readout.probabilities(circuit, stacked[firsts], states)
            advance(1)
        else:
            probabilities = reference.probabilities(circuit, stacked, states)
            scores, probabilities = readout.score_of(probabilities), probabilities[:, firsts]
            advance(2)
        for k, (one, part) in enumerate(zip(group, np.split(scores, firsts[1:], 1), strict=True)):
            maps[one] = _labelled(one, states, part, probabilities[:, k])
    for one, infidelity in zip(encoders, _infidelities(encoders, states), strict=True):
        maps[one]["infidelity"] = states.labelled(infidelity)
    advance(1)
    return _gathered(encoder, maps.__getitem__)


def controls(
    encoder: Encoders, states: States, *, draws: int = RANDOM_ENCODERS, seed: int = 0
) -> xr.Dataset:
    """The scores of the encoder's circuit without training.

    `identity_score` has every free angle at zero. `random_score` has them uniform in [−π, π],
    along the dimension `draw`. Steps that show here are the states' doing; what training
    adds is the region near zero.
    """
    _listed(encoder, states)

    @cache
    def untrained(circuit: Circuit) -> xr.Dataset:
        # Another stream than training's, whose starts would otherwise be these very encoders.
        random = np.random.default_rng([seed, 1]).uniform(-np.pi, np.pi, (draws, circuit.size))
        scores = readout.scores(circuit, np.vstack([np.zeros(circuit.size), random]), states)
        return xr.Dataset(
            {
                "identity_score": states.labelled(scores[:, 0]),
                "random_score": states.labelled(scores[:, 1:], "draw"),
            }
        )

    return _gathered(encoder, lambda one: untrained(one.circuit))


def reconstruction_fidelity(encoder: Encoder, states: States) -> xr.DataArray:
    """The fidelity of each state with itself after encoding, resetting the trash and decoding."""
    encoder.check_sites(states.sites)
    values = readout.reconstruction_fidelity(encoder.circuit, encoder.angles[0], states)
    return states.labelled(values, name="reconstruction_fidelity")


def by_reference(parts: Mapping[str, xr.Dataset]) -> xr.Dataset:
    """Stack along `reference`. Where one has fewer entries than another, the rest are NaN."""
    stacked = xr.concat(list(parts.values()), "reference", join="outer", data_vars="all")
    return stacked.assign_coords(reference=list(parts))


def own_points(encoder: Encoder, states: States) -> list[dict[str, float]]:
    """The encoder's training points, if they are points of the model behind `states`."""
    model, origin = states.model, encoder.origin
    if model is None or (origin.model, origin.boundary) != (model.name, model.boundary):
        return []
    return [point for point in origin.points if point.keys() == model.parameters.keys()]


def _listed(encoder: Encoders, states: States) -> list[Encoder]:
    encoders = list(encoder.values()) if isinstance(encoder, Mapping) else [encoder]
    if not encoders or not all(isinstance(one, Encoder) for one in encoders):
        raise InputError("The first argument must be an encoder from train() or load_encoder().")
    for one in encoders:
        one.check_sites(states.sites)
    return encoders


def _gathered(encoder: Encoders, result: Callable[[Encoder], xr.Dataset]) -> xr.Dataset:
    if isinstance(encoder, Mapping):
        return by_reference({name: result(one) for name, one in encoder.items()})
    return result(encoder)


def _labelled(
    encoder: Encoder, states: States, scores: np.ndarray, probabilities: np.ndarray
) -> xr.Dataset:
    weights = readout.weight_distribution(probabilities)
    successful = scores if encoder.trained else np.full_like(scores, np.nan)
    columns = {
        "score": scores[:, 0],
        "score_min": successful.min(axis=1),
        "score_max": successful.max(axis=1),
        "score_spread": np.ptp(successful, axis=1),
        "global_cost": weights[:, 1:].sum(axis=1),
        "compressed": scores[:, 0] < COMPRESSED,
    }
    result = xr.Dataset({name: states.labelled(values) for name, values in columns.items()})
    result["weight_probability"] = states.labelled(weights, "weight")
    return result.assign(trained=encoder.trained).assign_coords(weight=range(weights.shape[1]))


def _infidelities(encoders: Iterable[Encoder], states: States) -> np.ndarray:
    points = [own_points(encoder, states) for encoder in encoders]
    single = [k for k, own in enumerate(points) if len(own) == 1]
    infidelities = np.full((len(points), len(states)), np.nan)
    if single:
        bras = np.vstack([states_on(states, Grid.of(points[k][0])).whole() for k in single]).conj()
        overlaps = states.map(lambda block: states.whole(block) @ bras.T)
        infidelities[single] = (1 - np.abs(overlaps.T) ** 2).clip(0)
    return infidelities
