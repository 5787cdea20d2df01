"""The file results.nc."""

import os
from pathlib import Path

import xarray as xr

from vqad.support import netcdf


def save_results(data: xr.Dataset, folder: Path) -> None:
    netcdf.write(data, folder / "results.nc", "results")


def load_results(folder: str | os.PathLike[str]) -> xr.Dataset:
    """The results of a run folder. `xarray.open_dataset` on its results.nc gives the same."""
    return netcdf.read(Path(folder) / "results.nc", "results")
