"""The stages of a study, each reused while the settings it depends on are unchanged."""

import json
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from vqad.autoencoder.encoder import Encoder, load_encoder
from vqad.errors import InputError, UntrainedWarning
from vqad.models import Grid
from vqad.report import figures
from vqad.states import States, as_qubits, observables
from vqad.study import runfile
from vqad.study.embedding import compared
from vqad.study.folder import Folder
from vqad.study.results import load_results
from vqad.study.study import Study
from vqad.support import netcdf, progress
from vqad.support.files import code_key, fingerprint
from vqad.workflows import discover
from vqad.workflows.family import Family
from vqad.workflows.references import gathered, own_points
from vqad.workflows.scan import controls, scan
from vqad.workflows.solve import states_on, warn_unconverged
from vqad.workflows.train import fit

Source = str | os.PathLike[str]


def run(
    study: Source,
    out: Source | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    solve_only: bool = False,
) -> xr.Dataset:
    """Run a study into a run folder, and return what its results.nc holds.

    Args:
        study: a run file, or the name of a built-in model.
        out: the run folder; by default runs/out/<study name>. `result.encoding["source"]`
            is the path of its results.nc.
        overrides: settings by dotted key, such as {"grid.hx": 0.3}.
        solve_only: stop after the ground states, which a later run reuses.
    """
    if not isinstance(study, str | os.PathLike):
        raise InputError("run() takes a run file or a model's name. For a Model, use solve().")
    plan = Study(Path(study), overrides or {})
    folder = Folder.of(plan.name, out)
    plan.check_inputs_survive(folder.path)
    plan.check_room(folder)
    family = None if plan.references or solve_only else plan.family(folder)
    settings = runfile.dumps(plan.resolved())
    with folder.claimed():
        states = plan.solve(folder)
        data = states.data.assign_attrs(study=settings, **plan.described())
        warn_unconverged(data)
        if solve_only:
            if not folder.holds(settings):  # a finished run of the same study has more to lose
                frozen = {n: e for n, e in plan.references.items() if isinstance(e, Encoder)}
                folder.publish(data, frozen)
            return load_results(folder.path)
        key = plan.key
        references = plan.references
        if family:
            phases = _phases(plan, family, folder)
            data = data.assign(phases.data_vars).assign_attrs(
                {name: phases.attrs[name] for name in ("phases", "tested_sizes", "tested_boundary")}
            )
            references = {n: plan.points(at) for n, at in discover.references(phases).items()}
        encoders = _encoders(plan, references, states, folder, key)
        parts = [
            folder.dataset(
                "observables", fingerprint(key, plan.patterns), lambda: _observables(plan, states)
            ),
            folder.dataset(
                "scan",
                fingerprint(key, settings, [(name, e.to_json()) for name, e in encoders.items()]),
                lambda: _scan(plan, states, encoders),
            ),
        ]
        for part in parts:
            data = data.assign(part.data_vars)
        folder.publish(data, encoders)
        data = load_results(folder.path)
        figures.draw(data, folder.path / "figures")
        compared(folder)
    for name, encoder in encoders.items():
        if not encoder.trained:
            warnings.warn(f"{name}: {encoder.advice()}", UntrainedWarning, stacklevel=2)
    return data


def redraw(out: Source) -> list[Path]:
    """Rebuild a run folder's figures from its stored results."""
    folder = Folder(Path(out))
    extras = [kind for kind in figures.EXTRAS if (folder.path / f"{kind}.nc").exists()]
    data = None if extras and not (folder.path / "results.nc").exists() else load_results(out)
    with folder.claimed():
        place, plan = folder.path / "figures", folder.path / "budget.nc"
        paths = [] if data is None else figures.draw(data, place)
        for kind in extras:
            paths += figures.draw_extra(netcdf.read(folder.path / f"{kind}.nc", kind), kind, place)
        paths += place.glob("agreement.p??") if compared(folder) else []
        if plan.exists():
            paths += figures.draw_budget(netcdf.read(plan, "budget"), place)
        for path in sorted(folder.path.glob("scans/[!.]*.nc")):
            paths += figures.draw_scan(netcdf.read(path, "scan"), place, path.stem)
    return paths


def _phases(plan: Study, family: Family, folder: Folder) -> xr.Dataset:
    tables = plan.resolved()
    needed = [tables.get(name) for name in ("seed", "model", "grid", "solver", "scaling")]
    key = fingerprint(code_key(), netcdf.versions(), needed)
    return folder.dataset(
        "phases", key, lambda: discover.phase_diagram(family, plan.grid, plan.settings.seed)
    )


def _encoders(
    plan: Study, references: Mapping[str, Encoder | Grid], states: States, folder: Folder, key: str
) -> dict[str, Encoder]:
    wanted = {name: at for name, at in references.items() if isinstance(at, Grid)}
    tables = plan.resolved()
    names = ("seed", "model", "encoder", "training")

    def train() -> list[Encoder]:
        sets = [as_qubits(states_on(states, points)) for points in wanted.values()]
        return fit(plan.ansatz, sets, plan.training) if sets else []

    def save(encoders: list[Encoder], place: Path) -> None:
        for number, encoder in enumerate(encoders):
            encoder.save(place / f"{number}.json")

    def load(place: Path) -> list[Encoder]:
        return [load_encoder(place / f"{number}.json") for number in range(len(wanted))]

    points = [{name: v.tolist() for name, v in at.axes.items()} for at in wanted.values()]
    key = fingerprint(key, [tables[name] for name in names], points)
    trained = iter(folder.reused("encoders", key, train, save, load))
    return {n: at if isinstance(at, Encoder) else next(trained) for n, at in references.items()}


def _observables(plan: Study, states: States) -> xr.Dataset:
    advance = progress.task("Observables", 3)
    data = states.expectations({pattern: pattern for pattern in plan.patterns})
    advance(1)
    data["entropy"] = observables.entropy(states)
    advance(1)
    data.update(observables.changes(states))
    advance(1)
    return data


def _scan(plan: Study, states: States, encoders: Mapping[str, Encoder]) -> xr.Dataset:
    def record(name: str | None, encoder: Encoder) -> xr.Dataset:
        low, high = encoder.success_interval
        return xr.Dataset(
            {
                "training_cost": (("start", "step"), encoder.history),
                "final_global_cost": ("start", encoder.global_cost),
                "frozen": isinstance(plan.references.get(str(name)), Encoder),
                "starts": encoder.starts,
                "successes": encoder.successes,
                "success_rate_low": low,
                "success_rate_high": high,
                "reference_points": json.dumps(own_points(encoder, states)),
            },
            {"start": np.arange(encoder.starts), "step": np.arange(encoder.history.shape[1])},
        )

    data = scan(encoders, states, backend=plan.training.backend)
    data.update(controls(encoders, states, seed=plan.training.seed))
    data.update(gathered(encoders, record))
    return data
