"""Scans on any device: complete circuits out, and counts back in."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from vqad.autoencoder import formats
from vqad.autoencoder.circuit import Circuit
from vqad.autoencoder.encoder import Encoder
from vqad.errors import InputError
from vqad.hardware import backends
from vqad.hardware.preparation import Preparation
from vqad.loaders.counts import read_counts
from vqad.shots.estimates import Batch, Counts
from vqad.states import States, as_qubits
from vqad.support import netcdf
from vqad.support.files import fingerprint, write_text
from vqad.support.results import Result, presented
from vqad.support.sheets import write_csv
from vqad.workflows.assembly import assembled
from vqad.workflows.prepare import prepare
from vqad.workflows.setup import set_up

MAX_CIRCUITS = 50_000


def export_circuits(
    encoder: Encoder,
    states: States,
    folder: str | os.PathLike[str],
    *,
    preparation: Preparation | None = None,
    name: str = "encoder",
) -> list[Path]:
    """Write one OpenQASM 3 circuit for each point: its preparation, the encoder, and the
    measurement of trash qubit j into `trash[j]`.

    `points.csv` lists the circuits, and `circuits.nc` holds what `load_counts` needs. `name` labels
    the encoder there.
    """
    folder, states = Path(folder), as_qubits(states)
    if len(states) > MAX_CIRCUITS:
        raise InputError(f"That would be {len(states):,} circuits; the limit is {MAX_CIRCUITS:,}.")
    encoder.check_sites(states.sites)
    chosen = (preparation or prepare(states)).on(states)
    runner, design = set_up(encoder, states, backends.resolve("aer"), chosen, "none")
    gates = chosen.circuit.gates + tuple(encoder.circuit.bound(encoder.angles[0].tolist()))
    whole = Circuit(states.sites, encoder.trash, gates)
    texts = [formats.qasm(whole, row) for row in chosen.angles.values.reshape(len(states), -1)]
    index, key = folder / "circuits.nc", fingerprint(texts)
    # Counts may already have been taken with what is there.
    if any(folder.glob("[!.]*")) and not (
        index.exists() and netcdf.read(index, "circuits").attrs["key"] == key
    ):
        raise InputError(f"{folder} holds other circuits or files. Move it, or choose another.")
    design["shift"] = states.labelled(runner.experiment.shift)
    design["fidelity"] = chosen.fidelity
    netcdf.write(
        design.assign_attrs(key=key, encoder=name, bits=len(encoder.trash)), index, "circuits"
    )
    paths = [folder / f"point-{k:0{len(str(len(texts)))}}.qasm" for k in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        write_text(path, text)
    listing = {"point": np.arange(len(texts)), "file": [path.name for path in paths]}
    fidelity = {"preparation_fidelity": chosen.fidelity.values.ravel()}
    write_csv(listing | states.grid.points() | fidelity, folder / "points.csv")
    return paths


def load_counts(
    counts: Any, circuits: str | os.PathLike[str], *, bit_order: str, device: str = "elsewhere"
) -> Result:
    """A scan with error bars, from counts taken with the circuits of `export_circuits`.

    Nothing is mitigated, so the error bars leave out the device's own noise.

    Args:
        counts: a JSON or CSV file, or what the JSON would hold: a list with each point's counts
            by bitstring, or a mapping from some points' numbers to theirs.
        bit_order: "little" if a bitstring ends with `trash[0]`, as Qiskit's do; "big" if it
            starts with it.
        device: a label.
    """
    design = netcdf.read(Path(circuits) / "circuits.nc", "circuits")
    source = Path(counts) if isinstance(counts, str | os.PathLike) else counts
    bits = int(design.attrs["bits"])
    found = read_counts(source, design["shift"].size, bits, bit_order)
    points = np.flatnonzero(found.any(axis=1))
    shift, fidelity = (design[name].values.ravel()[points] for name in ("shift", "fidelity"))
    none = np.zeros((2, 2**bits), int)
    batch = Batch(
        points, Counts(found[points, None], none, none[:1]), np.ones(bits), shift, fidelity
    )
    design = design.drop_vars(["shift", "fidelity"]).assign_attrs(
        backend=device, adaptive=0, imported=1
    )
    scan: xr.Dataset = assembled(design, [batch]).assign(qpu_seconds=np.nan)
    del scan.attrs["simulated"]  # vqad cannot know
    return presented(scan)
