"""Anomaly scores from classical shadows, with error bars."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import xarray as xr

from vqad.autoencoder import readout
from vqad.autoencoder.circuit import Circuit
from vqad.autoencoder.encoder import Encoder
from vqad.errors import InputError
from vqad.shots.estimates import Z95
from vqad.states.shadows import ALL, HELD_OUT, TRAINING, ShadowStates, single_shot
from vqad.workflows.boundaries import boundaries


def _estimator(
    circuit: Circuit, angles: np.ndarray, states: ShadowStates
) -> Callable[[np.ndarray], np.ndarray]:
    """From points to each snapshot's estimate of each score, (points, snapshots, encoders)."""
    cones = [readout.Encoded(circuit, angles, [qubit]) for qubit in circuit.trash]
    for cone in cones:
        states.numbers(np.arange(1), cone.sites)  # refuses a wide cone before its table is built
    parts = [(cone.sites, single_shot(cone.matrices())) for cone in cones]
    return lambda points: np.mean(
        [table[states.numbers(points, at)] for at, table in parts], axis=0
    )


def least_cost(circuit: Circuit, angles: np.ndarray, states: ShadowStates) -> np.ndarray:
    """No joint state is known, but 1 − p₀ ≤ kA. This is kA on the training snapshots, less two
    standard errors: a start fails only if they show that it does."""
    values = _estimator(circuit, angles, states)(np.arange(len(states)))[:, TRAINING]
    values = len(circuit.trash) * values.reshape(-1, len(angles))
    return values.mean(axis=0) - 2 * values.std(axis=0).mean() / len(values) ** 0.5


def shadow_scan(encoder: Encoder, states: ShadowStates) -> xr.Dataset:
    """Each snapshot estimates the score without bias. Those that were trained on are left out."""
    estimates = _estimator(encoder.circuit, encoder.angles[:1], states)
    # Matching parameters are enough: a file may have gained snapshots since the training.
    trained_on: set[int] = set()
    for point in encoder.origin.points if encoder.origin.model is None else []:
        with suppress(InputError):
            trained_on.update(states.grid.select(point)[1].tolist())

    def work(points: np.ndarray) -> np.ndarray:
        values = estimates(points)[..., 0]
        used = [
            v[HELD_OUT if p in trained_on else ALL] for p, v in zip(points, values, strict=True)
        ]
        return np.array([[v.mean(), v.std(ddof=1) / len(v) ** 0.5, len(v)] for v in used])

    score, error, count = map(states.labelled, states.map(work).T)
    return xr.Dataset(
        {
            "score": score,
            "score_error": error,
            "score_low": score - Z95 * error,
            "score_high": score + Z95 * error,
            "snapshots": count.astype(int),
            "compressed": score < readout.COMPRESSED,
            "trained": encoder.trained,
            **boundaries(score, error),
        }
    )
