"""Arrays of states from files, with any parameters that the files hold."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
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
                last = Counter(name.rsplit("/")[-1] for name in sets)
                found = {
                    short if last[short := name.rsplit("/")[-1]] == 1 else name: np.asarray(one[()])
                    for name, one in sets.items()
                }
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
        variable = variable.rsplit("/")[-1]
    if variable is not None and variable not in arrays:
        raise unknown(f"array in {path}:", variable, arrays)
    largest = max((array.size for array in arrays.values()), default=0)
    names = [variable] if variable else [n for n, array in arrays.items() if array.size == largest]
    if len(names) != 1:
        listed = ", ".join(list(arrays)[:8])
        raise InputError(
            f"One array of {path} must hold all the states. Name it as `variable`: {listed}."
        )
    return names[0]


def parameters_beside(arrays: Mapping[str, Any], main: Any, axes: int) -> Columns:
    """The parameters of an array whose first `axes` axes run over points, one value a point."""
    shape = main.shape[:axes]
    if isinstance(main, xr.DataArray):
        like = main[(slice(None),) * axes + (0,) * (main.ndim - axes)]
        along = {
            str(n): c
            for n, c in chain(main.coords.items(), arrays.items())
            if _is_parameter(str(n))
        }
        along = {
            n: c
            for n, c in along.items()
            if set(c.dims) <= set(like.dims) and c.dtype.kind in "iuf"
        }
        # Coordinates that only number the points give way to the variables along them.
        named = [n for n in main.coords if n in along and not _counts(along[str(n)])]
        labels = {
            n: c
            for n, c in along.items()
            if n in named or (not named and c.ndim and not _counts(c))
        }
        return {
            n: np.ravel(c.broadcast_like(like).transpose(*like.dims))
            for n, c in (labels or along).items()
        }
    others = {n: np.asarray(a) for n, a in arrays.items() if _is_parameter(n)}
    columns = {name: array.ravel() for name, array in others.items() if array.shape == shape}
    if columns or len(shape) < 2:
        return columns
    fits = [[name for name, array in others.items() if array.shape == (n,)] for n in shape]
    if all(fits) and max(map(len, fits)) > 1:
        raise InputError(
            f"Cannot tell which axis each of {', '.join(sorted({*chain(*fits)}))} is. Store a "
            "value of each for every state."
        )
    if not all(fits):
        return {}
    mesh = np.meshgrid(*(others[name] for [name] in fits), indexing="ij")
    return {name: values.ravel() for [name], values in zip(fits, mesh, strict=True)}


def _is_parameter(name: str) -> bool:
    return not re.fullmatch(r"energ(y|ies)|e_?0|residual|sample", name, re.IGNORECASE)


def _counts(values: xr.DataArray) -> bool:
    return values.dtype.kind in "iu" and np.array_equal(
        values - values.min(), np.arange(values.size)
    )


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
    real, imaginary = (
        [k for k, name in enumerate(names) if re.fullmatch(rf"{part}\W?_?\d+\W?", name)]
        for part in ("re(al)?", "im(ag)?")
    )
    if imaginary and len(real) == len(imaginary):
        others = set(range(width)) - {*real, *imaginary}
        vectors = matrix[:, real] + 1j * matrix[:, imaginary]
    else:
        dim = max(base**power for base in (2, 3) for power in range(29) if base**power <= width)
        others = set(range(width - dim if table.header else 0))
        vectors = matrix[:, len(others) :]
    return vectors, {table.header[k]: matrix[:, k].real for k in sorted(others) if table.header[k]}


def one_each(paths: Sequence[Path], variable: str | None) -> np.ndarray:
    """From files that hold one state each."""
    vectors = []
    for path in paths:
        is_text = path.suffix.lower() in TEXT
        arrays = {"states": text_states(path, 1)[0]} if is_text else named_arrays(path)
        vectors.append(np.squeeze(arrays[main_array(arrays, None if is_text else variable, path)]))
        shape = vectors[-1].shape
        if shape != vectors[0].shape or len(set(shape)) != 1 or len(shape) > 2:
            raise InputError(
                f"{path} must hold one state, like the others, but has the shape {shape}."
            )
    return np.stack(vectors)
