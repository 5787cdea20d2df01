"""Arrays of states from files, with any parameters that the files hold."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import h5py
import numpy as np
import xarray as xr

from vqad.errors import InputError, unknown
from vqad.loaders.tables import read_table
from vqad.support.machine import require_memory

TEXT = (".txt", ".csv", ".tsv", ".dat")
PARTS = (("real", "imag"), ("re", "im"), ("real", "imaginary"), ("r", "i"))
"""What real and imaginary parts may be called."""

Columns = dict[str, np.ndarray]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise InputError(f"Cannot read the states {path}: there is no such file.")
    try:
        yield
    except InputError:
        raise
    except (
        OSError, ValueError, EOFError, KeyError, TypeError, RuntimeError, SyntaxError, TokenError,
        zipfile.BadZipFile, zlib.error,
    ) as error:  # fmt: skip
        cause = (
            "holds Python objects" if "object" in str(error).lower() else "is damaged or cut short"
        )
        raise InputError(f"{path} {cause}. Save plain arrays of numbers.") from None


def named_arrays(path: Path) -> dict[str, Any]:
    """Every numeric array of a file. A netCDF variable keeps its labels."""
    suffix, mend = path.suffix.lower(), "Save the states as .npy, which is read bit by bit."
    found: dict[str, Any]
    with _reading(path):
        if suffix == ".npy":
            return {"states": np.lib.format.open_memmap(path, "r")}
        if suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            require_memory(2 * size, f"Reading {path}", mend)
            with np.load(path, allow_pickle=False) as file:
                found = {name: np.asarray(file[name]) for name in file}
        elif suffix == ".nc":
            engine = "h5netcdf" if h5py.is_hdf5(path) else "scipy"
            with xr.open_dataset(path, engine=engine, decode_times=False) as data:
                require_memory(2 * data.nbytes, f"Reading {path}", mend)
                found = {str(name): data[name].load() for name in data.variables}
        elif suffix in (".h5", ".hdf5", ".hdf"):
            with h5py.File(path, "r") as file:
                names: list[str] = []
                file.visit(names.append)
                sets = {name: file[name] for name in names if isinstance(file[name], h5py.Dataset)}
                require_memory(
                    2 * sum(one.nbytes for one in sets.values()), f"Reading {path}", mend
                )
                found = {name.rsplit("/")[-1]: np.asarray(one[()]) for name, one in sets.items()}
        else:
            raise unknown("kind of file", suffix, [".npy", ".npz", ".h5", ".hdf5", ".nc", *TEXT])
    return _joined({name: array for name, array in found.items() if array.dtype.kind in "biufc"})


def _joined(arrays: dict[str, Any]) -> dict[str, Any]:
    """With each real part and its imaginary part as one array."""
    lower = {name.lower(): name for name in arrays}
    for real, imaginary in PARTS:
        for name, original in lower.items():
            if (stem := name.removesuffix(real)) != name and stem[-1:] in ("", "_"):
                other = lower.get(stem + imaginary, "")
                if {original, other} <= arrays.keys() and arrays[other].shape == arrays[
                    original
                ].shape:
                    arrays[stem[:-1] or "states"] = arrays.pop(original) + 1j * arrays.pop(other)
    return arrays


def main_array(arrays: Mapping[str, Any], variable: str | None, path: Path) -> str:
    """The name of the array that holds the states."""
    if variable is not None and variable not in arrays:
        raise unknown(f"array in {path}:", variable, arrays)
    largest = max((array.size for array in arrays.values()), default=0)
    names = [variable] if variable else [n for n, array in arrays.items() if array.size == largest]
    if len(names) != 1:
        raise InputError(f"Name the array of {path} that holds the states: {', '.join(arrays)}.")
    return names[0]


def parameters_beside(arrays: Mapping[str, Any], main: Any, axes: int) -> Columns:
    """The parameters of an array whose first `axes` axes run over points, one value a point."""
    shape = main.shape[:axes]
    if isinstance(main, xr.DataArray):
        like = main[(slice(None),) * axes + (0,) * (main.ndim - axes)]
        coords = {str(n): c for n, c in main.coords.items() if set(c.dims) <= set(like.dims)}
        labels = {n: c for n, c in coords.items() if c.dtype.kind in "iuf"}
        if labels:
            return {
                n: np.ravel(c.broadcast_like(like).transpose(*like.dims)) for n, c in labels.items()
            }
    results = ("energy", "energies", "residual")
    others = {n: np.asarray(a) for n, a in arrays.items() if n.lower() not in results}
    columns = {name: array.ravel() for name, array in others.items() if array.shape == shape}
    if columns or len(shape) < 2:
        return columns
    fits = [[name for name, array in others.items() if array.shape == (n,)] for n in shape]
    if any(len(names) != 1 for names in fits):
        return {}
    mesh = np.meshgrid(*(others[name] for [name] in fits), indexing="ij")
    return {name: values.ravel() for [name], values in zip(fits, mesh, strict=True)}


def text_states(path: Path, count: int | None) -> tuple[np.ndarray, Columns]:
    """States (points, amplitudes) from text. `count` is their number, if a table gives it."""
    table = read_table(path, "states")
    width, names = len(table.rows[0]), [name.lower() for name in table.header]
    named = next((pair for pair in PARTS if pair[0] in names), None)
    if named or width <= 2:  # one amplitude a line, state after state
        parts = [names.index(name) for name in named if name in names] if named else range(width)
        values = sum(table.numbers(k) * unit for k, unit in zip(parts, (1, 1j), strict=False))
        skipped = (*(named or ()), "", "index", "basis", "amplitude")
        columns = {
            n: table.numbers(k) for k, n in enumerate(table.header) if n.lower() not in skipped
        }
        columns = columns if named else {}
        changes = [np.diff(column) != 0 for column in columns.values()]
        count = count or 1 + int(np.any(changes, axis=0).sum())
        if len(table.rows) % count:
            raise InputError(
                f"The {len(table.rows):,} amplitudes of {path} do not make {count} equal states."
            )
        vectors = np.reshape(values, (count, -1))
        return vectors, {name: column[:: vectors.shape[1]] for name, column in columns.items()}
    matrix = np.column_stack(list(map(table.numbers, range(width))))
    if count is not None and count != len(matrix) and count == width:
        return matrix.T, {}
    extra = width - 2 ** (width.bit_length() - 1) if table.header else 0
    columns = {name: matrix[:, k].real for k, name in enumerate(table.header[:extra]) if name}
    return matrix[:, extra:], columns


def one_each(paths: Sequence[Path]) -> np.ndarray:
    """From files that hold one state each."""
    vectors = []
    for path in paths:
        is_text = path.suffix.lower() in TEXT
        arrays = {"states": text_states(path, 1)[0]} if is_text else named_arrays(path)
        vectors.append(np.ravel(arrays[main_array(arrays, None, path)]))
        if len(vectors[-1]) != len(vectors[0]):
            raise InputError(
                f"{path} has {len(vectors[-1])} amplitudes, but {paths[0]} has {len(vectors[0])}."
            )
    return np.stack(vectors)
