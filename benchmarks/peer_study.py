"""The study of runs/xxz.toml as one plain script. It imports nothing from vqad.

Usage: python peer_study.py FOLDER
"""

import sys
from functools import reduce
from pathlib import Path

import jax
import numpy as np
import pennylane as qml
from matplotlib.figure import Figure
from peer_solver import MIRRORED, sweep
from peer_training import REFERENCES, SCORE, encoder, initial, trainer
from scipy.special import entr

SITES = 8
DELTA, HX = np.linspace(-2.5, 2.5, 41), np.linspace(0.1, 5.0, 50)
PAULI = {letter: getattr(qml, letter).compute_matrix() for letter in "XYZ"}


def pattern(letters):
    core = reduce(np.kron, [PAULI[letter] for letter in letters])
    places = range(SITES - len(letters) + 1)
    return sum(
        np.kron(np.kron(np.eye(2**i), core), np.eye(2 ** (places[-1] - i))) for i in places
    ) / len(places)


def observables(states):
    found = {p: np.vecdot(states, states @ pattern(p).T).real for p in ("X", "XX", "YY", "ZZ")}
    weights = np.linalg.svd(states.reshape(41, 50, 16, 16), compute_uv=False) ** 2
    found["entropy"] = entr(weights).sum(axis=-1) / np.log(2)
    steps = [1 - np.vecdot(states, np.roll(states, -1, axis)) ** 2 for axis in (0, 1)]
    found["infidelity"] = np.maximum(*steps)
    return found | {"chi delta": steps[0] / 0.125**2, "chi hx": steps[1] / 0.1**2}


@jax.jit
def trash_probabilities(params, states):
    """One unitary for each encoder, then one matrix product for the whole plane."""

    @qml.qnode(qml.device("default.qubit", wires=SITES))
    def columns():
        qml.StatePrep(np.eye(2**SITES), wires=range(SITES))
        encoder(params, range(SITES))
        return qml.state()

    encoded = states.reshape(-1, 2**SITES) @ columns()
    return (abs(encoded) ** 2).reshape(41, 50, 2, -1, 2).sum(axis=3).reshape(41, 50, 4)


def figure(folder, name, panels, columns):
    """`panels` maps titles to a map, or to a tuple of arguments for `plot`."""
    sheet = Figure(figsize=(7, 6.5), layout="constrained")
    for k, (title, content) in enumerate(panels.items(), 1):
        axes = sheet.add_subplot(len(panels) // columns, columns, k, title=title)
        if isinstance(content, tuple):
            axes.plot(*content)
        else:
            sheet.colorbar(axes.pcolormesh(DELTA, HX, content.T, rasterized=True))
    for kind in ("png", "pdf"):
        sheet.savefig(folder / f"{name}.{kind}", dpi=200)


def main(folder):
    energies, vectors = map(
        np.array,
        zip(*(sweep("xxz", SITES, False, s, [DELTA, HX], True) for s in MIRRORED), strict=True),
    )
    lowest = (energies + 1e-9 * np.arange(4)[:, None, None]).argmin(axis=0)
    states = np.take_along_axis(vectors, lowest[None, ..., None], 0)[0]
    exact = {"energy": energies.min(axis=0), **observables(states)}
    index = [(abs(DELTA - d).argmin(), abs(HX - h).argmin()) for d, h in REFERENCES.values()]
    params, costs = map(
        np.asarray,
        trainer(encoder, SITES, [0, SITES - 1])(
            initial((5, SITES, 2)), np.array([states[i] for i in index])
        ),
    )
    maps, cuts, curves = {}, {}, {}
    for name, (i, j), starts, history in zip(REFERENCES, index, params, costs, strict=True):
        probabilities = np.array([trash_probabilities(start, states) for start in starts])
        missed = 1 - probabilities[:, i, j, 0]
        scores = probabilities @ SCORE
        best, good = scores[missed.argmin()], scores[missed < 0.01]
        lines = np.stack(
            [best, good.min(axis=0), good.max(axis=0), 1 - (states @ states[i, j]) ** 2], -1
        )
        maps[name], curves[name] = best, (np.log10(history.T),)
        cuts |= {f"{name} delta": (DELTA, lines[:, j]), f"{name} hx": (HX, lines[i])}
    untrained = np.random.default_rng(1).uniform(-np.pi, np.pi, (17, 5, SITES, 2))
    untrained[0] = 0
    zero, *random = (trash_probabilities(params, states) @ SCORE for params in untrained)
    controls = {
        "trained": maps["neel"],
        "zero": zero,
        "random": random[0],
        "lowest": np.min(random, 0),
    }
    folder.mkdir(parents=True)
    np.savez(
        folder / "results.npz", energy=exact["energy"], score=list(maps.values()), params=params
    )
    figure(folder, "observables", exact, 3)
    for name, panels in {
        "maps": maps,
        "cuts": cuts,
        "training": curves,
        "controls": controls,
    }.items():
        figure(folder, name, panels, 2)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
