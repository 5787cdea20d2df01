"""Anomaly scores from classical shadows, with error bars."""

from contextlib import suppress

import numpy as np
import xarray as xr

from vqad.autoencoder import readout
from vqad.autoencoder.encoder import Encoder
from vqad.errors import InputError
from vqad.states.shadows import ALL, HELD_OUT, ShadowStates, single_shot
from vqad.workflows.boundaries import boundaries


def shadow_scan(encoder: Encoder, states: ShadowStates) -> xr.Dataset:
    """Each snapshot estimates the score without bias. Those that were trained on are left out."""
    cones = [readout.Encoded(encoder.circuit, encoder.angles[:1], [q]) for q in encoder.trash]
    for cone in cones:
        states.numbers(np.arange(1), cone.sites)  # refuses a wide cone before its table is built
    tables = [single_shot(cone.matrices())[:, 0] for cone in cones]
    # Matching parameters are enough: a file may have gained snapshots since the training.
    trained_on: set[int] = set()
    for point in encoder.origin.points if encoder.origin.model is None else []:
        with suppress(InputError):
            trained_on.update(states.grid.select(point)[1].tolist())

    def work(points: np.ndarray) -> np.ndarray:
        parts = zip(cones, tables, strict=True)
        values = np.mean([table[states.numbers(points, c.sites)] for c, table in parts], axis=0)
        used = [
            v[HELD_OUT if p in trained_on else ALL] for p, v in zip(points, values, strict=True)
        ]
        return np.array([[v.mean(), v.std(ddof=1) / len(v) ** 0.5, len(v)] for v in used])

    score, error, count = map(states.labelled, states.map(work).T)
    return xr.Dataset(
        {
            "score": score,
            "score_error": error,
            "score_low": score - 1.96 * error,
            "score_high": score + 1.96 * error,
            "snapshots": count.astype(int),
            "compressed": score < readout.COMPRESSED,
            "trained": encoder.trained,
            **boundaries(score, error),
        }
    )
