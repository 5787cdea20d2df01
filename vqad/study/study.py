"""A study: settings turned into checked objects, so that every refusal comes before any work."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from vqad.autoencoder.ansatz import Ansatz, default_window
from vqad.autoencoder.encoder import Encoder, load_encoder
from vqad.autoencoder.training import Training
from vqad.errors import InputError, unknown
from vqad.models import CATALOGUE, Grid, Model, from_terms
from vqad.models.grid import span
from vqad.solvers import exact
from vqad.solvers.choice import Solver
from vqad.solvers.mps.problem import runs_key
from vqad.states import States
from vqad.study import runfile
from vqad.study.folder import Folder, check_name
from vqad.study.settings import ModelTable, Range, ScalingTable
from vqad.support import netcdf
from vqad.support.files import code_key, fingerprint
from vqad.support.machine import require_memory
from vqad.support.records import validated
from vqad.workflows.family import Family

MAX_REFERENCES = 24
PATTERNS = ("X", "Y", "Z", "XX", "YY", "ZZ")


class Study:
    """Everything that a run needs.

    Attributes:
        references: for each name, a frozen encoder or the grid of points to train on. If there
            are none, a run finds the phases and takes one from each.
    """

    def __init__(self, source: str | Path, overrides: Mapping[str, Any]) -> None:
        self.settings, self.base, self.name = runfile.read(source, overrides)
        settings = self.settings
        self.model = _model(settings.model)
        if not settings.grid and self.model.parameters:
            raise InputError(f"[grid] is missing. Give it {', '.join(self.model.parameters)}.")
        self.grid = Grid.of({name: _axis(name, given) for name, given in settings.grid.items()})
        self.model.complete(self.grid)
        self.solver = Solver(
            self.model, self.grid, **settings.solver.model_dump(exclude={"cache_gb"})
        )
        self.cache_gb = settings.solver.cache_gb or exact.CACHE_GB
        table = settings.encoder
        self.ansatz = Ansatz(
            table.ansatz,
            self.model.qubits,
            trash=table.trash,
            layers=table.layers,
            window=table.window or default_window(self.model.qubits, table.trash),
        )
        self.training = Training(
            seed=settings.seed, **settings.training.model_dump(exclude_none=True)
        )
        self.patterns = self._patterns()
        self.files: dict[str, Path] = {}
        given = settings.references
        if given is not None:
            _check_names(list(given))
        elif not self.grid.scanned:  # one point has no phases to find
            given = {"point": self.grid.point(0)}
        self.references = {n: self._reference(n, value) for n, value in (given or {}).items()}

    def check_room(self, folder: Folder) -> None:
        """Refuse a run that would not fit this machine."""
        self.solver.require_room(folder.cache, self.cache_gb)
        numbers = self.grid.size * (len(self.references) or 4) * (40 + self.training.starts)
        require_memory(24 * numbers, "Holding the results", "Coarsen the grid.")

    def solve(self, folder: Folder) -> States:
        self.check_room(folder)
        return self.solver.solve(folder.stage("states", self.solver.problem.key))

    @property
    def key(self) -> str:
        """Changes whenever the ground states may."""
        tables = self.resolved()
        needed = [tables[name] for name in ("model", "grid", "solver")]
        return fingerprint(code_key(), netcdf.versions(), needed)

    def family(self, folder: Folder) -> Family:
        """The sizes that test boundaries."""
        table = self.settings.scaling or ScalingTable()
        runs = folder.cache / f"states-{runs_key(self.solver.bond)}"
        return Family.of(self.solver, table.sizes, table.boundary, runs)

    def described(self) -> dict[str, Any]:
        model = self.model
        return {"model": model.name, "sites": model.sites, "boundary": model.boundary}

    def usual(self) -> dict[str, Grid]:
        """The references that the catalogue suggests for this model."""
        entry = runfile.built_in(self.model.name)
        return (
            {
                name: self.points(dict(zip(entry.plane, at, strict=True)))
                for name, at in entry.references.items()
            }
            if entry
            else {}
        )

    def resolved(self) -> dict[str, Any]:
        """Every setting, defaults included. A frozen encoder is named by its run folder copy."""
        model, trash = self.model, list(self.ansatz.circuit.trash)
        tables = self.settings.model_dump(exclude_none=True)
        tables["model"] = (
            {"name": None, "sites": model.sites} | tables["model"] | {"name": model.name}
        )
        tables["solver"] = {
            "method": self.solver.name,
            **tables["solver"],
            "cache_gb": self.cache_gb,
        }
        if len(wires := self.ansatz.wires) < model.qubits:
            tables["encoder"]["window"] = [wires[0], wires[-1]]
        tables["encoder"] |= {"layers": self.ansatz.layers, "trash": trash}
        tables["training"] = {k: v for k, v in asdict(self.training).items() if k != "seed"}
        tables["observables"] = {"patterns": self.patterns}
        tables["references"] = {
            name: {"file": f"encoders/{name}.json"}
            if isinstance(value, Encoder)
            else {axis: values.tolist() for axis, values in value.axes.items()}
            for name, value in self.references.items()
        }
        return {name: table for name, table in tables.items() if table or name != "references"}

    def check_inputs_survive(self, out: Path) -> None:
        """Refuse a run that would write another encoder over one that it reads."""
        written = {(out / "encoders" / f"{name}.json").resolve(): name for name in self.references}
        for name, path in self.files.items():
            if (other := written.get(path.resolve(), name)) != name:
                raise InputError(
                    f"Reference {name!r} reads {path}, which reference {other!r} would overwrite. "
                    "Rename one, or choose another folder with --out."
                )

    def _patterns(self) -> list[str]:
        patterns = self.settings.observables.patterns
        if patterns is None:
            patterns = [*PATTERNS, *self.model.patterns]
        for pattern in patterns:
            self.model.pattern(pattern)
        return list(dict.fromkeys(pattern.strip().upper() for pattern in patterns))

    def _reference(self, name: str, given: Any) -> Encoder | Grid:
        try:
            if not isinstance(given, dict):
                raise InputError('It must be a point, as in { h = 0.5 }, or { file = "a.json" }.')
            if "file" not in given:
                return self.points(given)
            if len(given) > 1 or not isinstance(given["file"], str):
                raise InputError('A frozen encoder takes only a path, as in { file = "a.json" }.')
            self.files[name] = self.base / given["file"].replace("\\", "/")
            encoder = load_encoder(self.files[name])
            encoder.check_sites(self.model.qubits)
            return encoder
        except InputError as error:
            raise InputError(f"Reference {name!r}: {error}") from None

    def points(self, given: dict[str, Any]) -> Grid:
        """A parameter left out takes the grid's only value, or else the model's default."""
        for name in given:
            if name not in self.model.parameters:
                raise unknown("key", name, [*self.model.parameters, "file"])
        fixed = {name: values[0] for name, values in self.grid.axes.items() if values.size == 1}
        values = {**self.model.parameters, **fixed, **given}
        if missing := [name for name, value in values.items() if value is None]:
            raise InputError(f"It needs a value for {missing[0]}.")
        points = Grid.of(values)
        _ = replace(self.solver, grid=points).problem
        return points


def _model(table: ModelTable) -> Model:
    entry = runfile.built_in(table.name)
    if table.terms is not None:
        if entry:
            raise InputError(f"{table.name} is a built-in model. Drop its name or [model.terms].")
        if table.sites is None:
            raise InputError("model.sites is missing.")
        options: dict[str, Any] = {"boundary": table.boundary, "filling": table.filling}
        return from_terms(table.terms, table.sites, name=table.name or "custom", **options)
    if table.name is None:
        raise InputError("[model] needs a built-in name (see `vqad models`) or [model.terms].")
    if entry is None:
        raise unknown("model", table.name, CATALOGUE)
    if table.filling is not None:
        raise InputError("model.filling goes with [model.terms], not with a built-in model.")
    model = entry.make(boundary=table.boundary)
    return model if table.sites is None else model.resized(table.sites)


def _axis(name: str, given: Any) -> Any:
    if isinstance(given, dict):
        if "step" in given:
            raise InputError(f"grid.{name} takes start, stop and a number of points, not a step.")
        return span(**validated(Range, given, f"grid.{name}.").model_dump())
    return given if np.iterable(given) else [given]


def _check_names(names: list[str]) -> None:
    if not 0 < len(names) <= MAX_REFERENCES:
        raise InputError(f"[references] must name 1 to {MAX_REFERENCES}, or be left out.")
    for name in names:
        check_name(name, "reference")
    if len({name.casefold() for name in names}) < len(names):
        raise InputError("Two reference names differ only in letter case. Rename one.")
