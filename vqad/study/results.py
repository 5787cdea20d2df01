"""The file results.nc."""

import os
from importlib.metadata import version
from io import BytesIO
from pathlib import Path

import xarray as xr

from vqad.errors import InputError
from vqad.support.files import atomic

VERSION = 1
LIBRARIES = ("vqad", "jax", "numpy", "optax", "pennylane", "scipy", "xarray")


def versions() -> dict[str, str]:
    return {f"{name}_version": version(name) for name in LIBRARIES}


def save_results(data: xr.Dataset, folder: Path) -> None:
    """Write `folder`/results.nc, with the format's and the libraries' versions."""
    stamped = data.assign_attrs(format="vqad-results", format_version=VERSION, **versions())
    content = BytesIO()  # HDF5 does not survive a full disk; a plain write reports it
    stamped.drop_encoding().to_netcdf(content, engine="h5netcdf")
    with atomic(folder / "results.nc") as partial:
        partial.write_bytes(content.getbuffer())


def load_results(folder: str | os.PathLike[str]) -> xr.Dataset:
    """The results of a run folder. `xarray.open_dataset` on its results.nc gives the same."""
    path = Path(folder) / "results.nc"
    if not path.is_file():
        raise InputError(f"{folder} has no results.nc. Give a folder that `vqad run` wrote.")
    try:
        data = xr.load_dataset(path, engine="h5netcdf")
    except (OSError, ValueError, KeyError):
        raise InputError(f"{path} is damaged. Run its study.toml again to rebuild it.") from None
    if data.attrs.get("format") != "vqad-results":
        raise InputError(f"{path} was not written by vqad.")
    if data.attrs["format_version"] != VERSION:
        raise InputError(
            f"{path} has format version {data.attrs['format_version']}, and this vqad reads "
            f"version {VERSION}. Upgrade vqad."
        )
    return data
