"""Versioned netCDF files."""

from importlib.metadata import version
from io import BytesIO
from pathlib import Path

import xarray as xr

from vqad.errors import InputError
from vqad.support.files import atomic
from vqad.support.results import presented

VERSIONS = {
    "results": 1,
    "budget": 1,
    "scan": 1,
    "preparation": 1,
    "locate": 1,
    "sweep": 1,
    "embed": 1,
    "circuits": 1,
}
LIBRARIES = (
    "vqad",
    "jax",
    "numpy",
    "optax",
    "pennylane",
    "scipy",
    "scikit_learn",
    "physics_tenpy",
    "xarray",
    "qiskit",
    "qiskit_aer",
    "qiskit_ibm_runtime",
)


def versions() -> dict[str, str]:
    return {f"{name}_version": version(name) for name in LIBRARIES}


def write(data: xr.Dataset, path: Path, kind: str) -> None:
    """Write atomically, with the format's and the libraries' versions."""
    stamped = data.assign_attrs(format=f"vqad-{kind}", format_version=VERSIONS[kind], **versions())
    content = BytesIO()  # HDF5 does not survive a full disk; a plain write reports it
    stamped.drop_encoding().to_netcdf(content, engine="h5netcdf")
    with atomic(path) as partial:
        partial.write_bytes(content.getbuffer())


def read(path: Path, kind: str) -> xr.Dataset:
    if not path.is_file():
        raise InputError(f"{path.parent} has no {path.name}.")
    try:
        data = xr.load_dataset(path, engine="h5netcdf")
    except (OSError, ValueError, KeyError):
        raise InputError(f"{path} is damaged, or is not a netCDF file.") from None
    if data.attrs.get("format") != f"vqad-{kind}":
        raise InputError(f"{path} is not a {kind} file of vqad's.")
    if data.attrs["format_version"] != VERSIONS[kind]:
        raise InputError(
            f"{path} has format version {data.attrs['format_version']}, and this vqad reads "
            f"version {VERSIONS[kind]}. Upgrade vqad."
        )
    return presented(data)
