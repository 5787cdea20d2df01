"""A run folder: who may write to it, its cache, and the order in which results appear."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar

import xarray as xr

from vqad.autoencoder.encoder import Encoder
from vqad.errors import InputError
from vqad.report import figures
from vqad.study import results
from vqad.support import netcdf
from vqad.support.files import PARTIAL, locked, write_text

HEADER = "# Written by vqad: every setting of this run. Running this file gives the same numbers.\n"

Value = TypeVar("Value")


def check_name(name: str, what: str) -> None:
    """Refuse a name that would not make a plain file name."""
    if not re.fullmatch(r"\w[\w .+=()-]{0,59}", name) or name.endswith((".nc", ".jobs")):
        raise InputError(
            f"The {what} name {name!r} becomes a file name. Start it with a letter or digit, use "
            "up to 60 letters, digits, spaces and _ . + - = ( ), and give it no extension."
        )


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.cache = path, path / "cache"

    @classmethod
    def of(cls, study: str, out: str | os.PathLike[str] | None) -> Self:
        return cls(Path("runs", "out", study) if out is None else Path(out))

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder for one command, unless that would overwrite someone else's files."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        settings = self.path / "study.toml"
        if settings.exists():
            foreign = [] if settings.read_bytes().startswith(HEADER[:17].encode()) else [settings]
        else:
            foreign = [
                self.path / name
                for name in (
                    "results.nc",
                    "encoders",
                    "figures",
                    "export",
                    "budget.nc",
                    *(f"{k}.nc" for k in figures.EXTRAS),
                )
            ]
        if found := next(filter(Path.exists, foreign), None):
            raise InputError(f"{found} was not written by vqad. Choose another folder with --out.")
        with locked(self.path / ".lock", str(self.path)):
            for folder in ("", "encoders/", "figures/", "export/", "cache/", "cache/*/"):
                for leftover in self.path.glob(f"{folder}{PARTIAL}*"):
                    leftover.unlink()
            yield

    def stage(self, name: str, key: str) -> Path:
        """Where the cache keeps a stage. What it kept under other keys is dropped."""
        for old in self.cache.glob(f"{name}-*"):
            if re.fullmatch(rf"{name}-(?!{key})[0-9a-f]{{16}}", old.name):
                shutil.rmtree(old)
        return self.cache / f"{name}-{key}"

    def reused(
        self,
        name: str,
        key: str,
        compute: Callable[[], Value],
        save: Callable[[Value, Path], None],
        load: Callable[[Path], Value],
    ) -> Value:
        """A stage's result: from the cache if it is there and whole, or else computed."""
        place = self.stage(name, key)
        with suppress(InputError):
            return load(place)
        value = compute()
        save(value, place)
        return value

    def dataset(self, name: str, key: str, compute: Callable[[], xr.Dataset]) -> xr.Dataset:
        return self.reused(name, key, compute, results.save_results, results.load_results)

    def holds(self, settings: str, states_key: str | None = None) -> bool:
        """Whether the folder has whole results for exactly these settings."""
        with suppress(InputError):
            attrs = results.load_results(self.path).attrs
            return (attrs["study"], attrs.get("states_key")) == (settings, states_key)
        return False

    def add(self, data: xr.Dataset, kind: str, frozen: Mapping[str, Encoder]) -> None:
        """Write KIND.nc. It names its own settings, so study.toml stays that of results.nc."""
        if not (self.path / "results.nc").exists():
            self._write_settings(data, frozen)
        netcdf.write(data, self.path / f"{kind}.nc", kind)

    def publish(self, data: xr.Dataset, encoders: Mapping[str, Encoder]) -> None:
        """Replace the folder's results. At no moment do old ones stand beside new settings."""
        staged = self.cache / "new"
        results.save_results(data, staged)  # a full disk shows here, before anything is removed
        stale = [self.path / "results.nc", *figures.files(self.path / "figures")]
        if not self.holds(data.attrs["study"], data.attrs.get("states_key")):
            stale += [self.path / "budget.nc", *self.path.glob("figures/budget.p??")]
        for old in stale:
            old.unlink(missing_ok=True)
        self._write_settings(data, encoders)
        (staged / "results.nc").replace(self.path / "results.nc")
        staged.rmdir()

    def _write_settings(self, data: xr.Dataset, encoders: Mapping[str, Encoder]) -> None:
        """study.toml, and the encoders that it may name."""
        write_text(self.path / "study.toml", HEADER + data.attrs["study"])
        for name, encoder in encoders.items():
            for suffix in ("json", "qasm"):
                encoder.save(self.path / "encoders" / f"{name}.{suffix}")
