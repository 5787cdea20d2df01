"""Time vqad beside its peers, on the same cores, and check that they agree.

Usage: python benchmarks/run.py [solver] [training] [study]

Each measurement runs in a fresh process, so "cold" includes every compilation.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


def timed(function, repeats=1):
    """The shortest of `repeats` calls, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def fresh(job, *arguments):
    code = f"import json, run; print(json.dumps(run.{job.__name__}(*{arguments!r})))"
    return json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=HERE))


def process(*command):
    """The wall time and peak memory in GB of a whole command."""
    start = time.perf_counter()
    cold = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    child = subprocess.Popen(
        command, env=cold, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def row(job, peer, ours, note=""):
    print(f"| {job} | {peer:.3g} s | {ours:.3g} s | {peer / ours:.1f} | {note} |", flush=True)


def vqad_plane(sites):
    from vqad import models, solve

    axes = {"delta": np.linspace(-2.5, 2.5, 41), "hx": np.linspace(0.1, 5, 50)}
    seconds, states = timed(lambda: solve(models.xxz(sites), axes), 5 if sites == 8 else 1)
    return seconds, states.energy.values.tolist()


def peer_plane(sites):
    import peer_solver

    with peer_solver.pool() as workers:
        seconds, energy = timed(lambda: peer_solver.plane(sites, workers), 5 if sites == 8 else 1)
    return seconds, energy.tolist()


def references(sites):
    import vqad

    states = vqad.solve(vqad.models.xxz(sites), delta=[-2, 0, 2], hx=[0.3, 1, 4.5])
    return [states.at(delta=d, hx=h) for d, h in vqad.models.CATALOGUE["xxz"].references.values()]


def vqad_training(sites):
    from vqad.autoencoder.ansatz import Ansatz
    from vqad.autoencoder.training import Trainer, Training

    sets = references(sites)
    setup, trainer = timed(lambda: Trainer(Ansatz("hardware-efficient", sites), sets, Training()))
    return setup + timed(trainer)[0], *timed(lambda: trainer()[1][..., :20].tolist(), 9)


def peer_training(sites):
    import peer_training

    vectors = np.vstack([states.whole() for states in references(sites)])
    train = peer_training.trainer(sites)

    def curves():
        return np.asarray(train(peer_training.initial(sites), vectors)[1])[..., :20].tolist()

    return timed(curves)[0], *timed(curves, 3)


def solver():
    for sites in (8, 14, 16):
        (peer, theirs), (ours, energy) = fresh(peer_plane, sites), fresh(vqad_plane, sites)
        kind = "warm, against LAPACK" if sites == 8 else "cold, against QuSpin"
        above = np.subtract(theirs, energy)
        stuck = above > 1e-8
        note = f"energies within {np.abs(above[~stuck]).max():.0e}"
        note += f"; the peer is too high at {stuck.sum()} of the points" * int(stuck.any())
        row(f"XXZ plane, {sites} sites, {kind}", peer, ours, note)


def training():
    peer, ours = fresh(peer_training, 8), fresh(vqad_training, 8)
    note = f"first 20 costs within {np.abs(np.subtract(peer[2], ours[2])).max():.0e}"
    row("48 starts x 300 steps, 8 sites, with compilation", peer[0], ours[0], note)
    row("The same, once compiled", peer[1], ours[1])
    ten, sixteen = (fresh(vqad_training, sites)[1] / 300 * 1e3 for sites in (10, 16))
    print(f"| One step of 48 starts, 10 and 16 sites | | {ten:.2f}, {sixteen:.2f} ms | | |")


def study():
    with tempfile.TemporaryDirectory() as out:
        peer = process(sys.executable, HERE / "peer_study.py", f"{out}/peer")
        ours = process(
            sys.executable,
            "-m",
            "vqad",
            "run",
            HERE.parent / "runs/xxz.toml",
            "--out",
            f"{out}/vqad",
        )
        import vqad

        difference = np.abs(
            vqad.load_results(f"{out}/vqad").score - np.load(f"{out}/peer/results.npz")["score"]
        )
    note = f"scores within {difference.max():.0e}; peak memory {peer[1]:.2f} and {ours[1]:.2f} GB"
    row("`vqad run runs/xxz.toml`, whole process, cold", peer[0], ours[0], note)


if __name__ == "__main__":
    print("| Job | Peer | vqad | Ratio | Agreement |\n|---|---|---|---|---|")
    parts = {part.__name__: part for part in (solver, training, study)}
    for name in sys.argv[1:] or parts:
        parts[name]()
