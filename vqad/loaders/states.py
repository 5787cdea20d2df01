"""The verbs `load_states` and `load_shadows`."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from vqad.errors import InputError, unknown
from vqad.loaders import files, objects
from vqad.loaders.tables import read_parameters
from vqad.models.grid import MAX_POINTS
from vqad.models.scatter import SAMPLE, placed
from vqad.states import DenseStates, MpsStates, States
from vqad.states.base import numbered
from vqad.states.mixed import MixedStates
from vqad.states.shadows import ShadowStates
from vqad.support.arrays import batches

MAX_QUBITS = 28
NORM = 0.01
"""How far a state's norm may lie from one. Within that, it is normalised."""


def load_states(
    source: Any,
    parameters: Any = None,
    *,
    qubit_order: str | None = None,
    variable: str | None = None,
    boundary: str | None = None,
) -> States:
    """Your own states, for every method that needs no Hamiltonian.

    Args:
        source: a file (.npy, .npz, .h5, .nc or text) or a pattern of files with one state each;
            an array of vectors or density matrices; a PennyLane `qspin` dataset; or a list of
            Qiskit states or TeNPy MPS.
        parameters: a CSV file or a mapping, with one value of each for each state. By default
            they come from the source, or else from a CSV file of the same name beside it.
        qubit_order: "big" if site 0 is the most significant bit, as in PennyLane, or "little",
            as in Qiskit. The default is "big", except for Qiskit's own objects.
        variable: the array of a file that holds the states; by default the largest.
        boundary: "periodic" lets patterns wrap round.
    """
    found: files.Columns = {}
    given, periodic = _columns(parameters), False
    if isinstance(source, str | os.PathLike):
        source, given, found = _from_file(Path(source), variable, given)
    elif hasattr(source, "ground_states"):
        source, found, periodic = objects.of_qspin(source)
    elif isinstance(source, xr.DataArray | xr.Dataset):
        arrays = (
            {str(n): a for n, a in source.items()}
            if isinstance(source, xr.Dataset)
            else {"": source}
        )
        source = arrays.pop(files.main_array(arrays, variable, Path("the dataset")))
        found = files.parameters_beside(arrays, source, _point_axes(source))
    elif objects.is_qiskit(source) or objects.is_tenpy(source):
        source = [source]
    if isinstance(source, list | tuple) and source:
        if objects.is_tenpy(source[0]):
            chains = [objects.of_tenpy(state, row) for row, state in enumerate(source, 1)]
            if len({(len(chain.tensors), chain.local_dim) for chain in chains}) > 1:
                raise InputError("The MPS must all have the same sites.")
            return _placed(MpsStates.listed(chains), given, boundary)
        qubit_order = qubit_order or ("little" if objects.is_qiskit(source[0]) else None)
        source = objects.stacked(source)
    states = _dense(np.asanyarray(source), qubit_order or "big")
    return _placed(states, given or found, boundary or ("periodic" if periodic else None))


def load_shadows(
    bits: Any, recipes: Any = None, parameters: Any = None, *, boundary: str | None = None
) -> States:
    """Classical shadows, as PennyLane stores them, in place of states.

    Args:
        bits, recipes: each of shape (points, snapshots, qubits): the outcome 0 or 1, and the basis
            0, 1 or 2 for X, Y or Z. Or, alone, a file that holds arrays of those two names.
        parameters: as for `load_states`.
    """
    if isinstance(bits, str | os.PathLike) and parameters is None:
        parameters = recipes
    given, found = _columns(parameters), {}
    if isinstance(bits, str | os.PathLike):
        path, arrays = Path(bits), files.named_arrays(Path(bits))
        if not is_shadow(arrays):
            raise InputError(f"{path} needs arrays named bits and recipes.")
        bits, recipes = arrays.pop("bits"), arrays.pop("recipes")
        found = given or _beside(path) or files.parameters_beside(arrays, bits, bits.ndim - 2)
    bits, recipes = np.asarray(bits), np.asarray(recipes)
    if bits.shape != recipes.shape or bits.ndim < 2 or bits.shape[-2] < 20 or not bits.size:
        raise InputError(
            "bits and recipes must both have the shape (points, snapshots, qubits), with at least "
            f"20 snapshots, but have {bits.shape} and {recipes.shape}."
        )
    bits, recipes = (array.reshape(-1, *array.shape[-2:]) for array in (bits, recipes))
    for name, array, allowed in (("bits", bits, (0, 1)), ("recipes", recipes, (0, 1, 2))):
        if (bad := ~np.isin(array, allowed).all(axis=(1, 2))).any():
            raise InputError(f"Row {bad.argmax() + 1} has {name} other than {allowed}.")
    outcomes = (2 * recipes + bits).astype(np.uint8)
    states = ShadowStates(**numbered(len(bits)), sites=bits.shape[2], outcomes=outcomes)
    return _placed(states, given or found, boundary)


def is_shadow(arrays: Mapping[str, Any]) -> bool:
    return {"bits", "recipes"} <= arrays.keys()


def matching(path: Path) -> list[Path]:
    """The file, or those that fit a pattern, in the order of the numbers in place of *."""
    if "*" not in path.name:
        return [path]

    if not (paths := list(path.parent.glob(path.name))):
        raise InputError(f"No file matches {path}.")
    form = re.compile("(.*)".join(map(re.escape, path.name.split("*"))))

    def numbers(one: Path) -> list[float]:
        parts = match.groups() if (match := form.fullmatch(one.name)) else ("",)
        try:
            return [float(re.sub(r"(?<=\d)p(?=\d)", ".", part)) for part in parts]
        except ValueError:
            raise InputError(
                f"In {one.name}, each * of the pattern must stand for a number."
            ) from None

    paths.sort(key=numbers)
    if all(np.signbit(numbers(one)[0]) for one in paths):
        raise InputError(
            f"Is the - in {paths[0].name} a minus sign? If not, put it in the pattern."
        )
    return paths


def _from_file(
    path: Path, variable: str | None, given: files.Columns
) -> tuple[Any, files.Columns, files.Columns]:
    """The states, the parameters that were given, and those that were found."""
    if "*" in path.name:
        return files.one_each(matching(path), variable), given, {}
    if path.suffix.lower() in files.TEXT:
        given = given or _beside(path)
        vectors, found = files.text_states(path, max(map(len, given.values()), default=None))
        return vectors, given, found
    arrays = files.named_arrays(path)
    main = arrays.pop(files.main_array(arrays, variable, path))
    return (
        main,
        given,
        given or _beside(path) or files.parameters_beside(arrays, main, _point_axes(main)),
    )


def _beside(path: Path) -> files.Columns:
    table = path.with_suffix(".csv")
    return read_parameters(table) if table != path and table.is_file() else {}


def _columns(parameters: Any) -> files.Columns:
    if isinstance(parameters, str | os.PathLike):
        return read_parameters(Path(parameters))
    if parameters is not None and not hasattr(parameters, "items"):
        raise InputError("parameters must be a CSV file, or a mapping such as {'h': values}.")
    return {} if parameters is None else {str(n): np.ravel(v) for n, v in parameters.items()}


def _point_axes(array: Any) -> int:
    """How many leading axes run over points. Square, Hermitian last axes are density matrices."""
    if array.ndim > 1 and array.shape[-1] == array.shape[-2] > 1 and array.size:
        first = np.asarray(array[(0,) * (array.ndim - 2)])
        # Stacked vectors have rows of norm one, so their squares add up to the dimension.
        if np.vdot(first, first).real < 1.5 and np.allclose(first, first.conj().T, atol=0.01):
            return int(array.ndim - 2)
    return max(0, array.ndim - 1)


def _dense(array: np.ndarray, qubit_order: str) -> States:
    if qubit_order not in ("big", "little"):
        raise unknown("qubit order", str(qubit_order), ["big", "little"])
    if array.dtype.kind not in "iufc" or not array.size or not array.ndim:
        raise InputError("The states must be an array of numbers, with one state in each row.")
    rows, dim = array.reshape(-1, *array.shape[_point_axes(array) :]), array.shape[-1]
    local_dim = 3 if dim % 3 == 0 else 2
    sites = round(math.log(dim, local_dim))
    if local_dim**sites != dim or not 2 <= sites <= MAX_QUBITS or len(rows) > MAX_POINTS:
        raise InputError(
            f"Row 1 of {len(rows):,} has {dim:,} amplitudes. A state of 2 to {MAX_QUBITS} qubits "
            f"has 2^N (or 3^N for spin 1), and up to {MAX_POINTS:,} states lie in the rows."
        )
    order = (
        np.arange(dim).reshape((local_dim,) * sites).T.ravel() if qubit_order == "little" else None
    )
    kind = complex if rows.dtype.kind == "c" else float
    norms = np.empty(len(rows))

    def fetched(keys: Any) -> np.ndarray:
        block = np.asarray(rows[keys], kind)
        if order is None:
            return block
        return block[:, order] if block.ndim == 2 else block[:, order[:, None], order]

    for batch in batches(len(rows), 1 + 2**22 // rows[0].size):
        norms[batch] = _checked(fetched(batch), batch.start)
    shared: Any = numbered(len(rows)) | {"sites": sites, "local_dim": local_dim}
    if rows.ndim == 3:
        return MixedStates(**shared, load=lambda keys: fetched(keys) / norms[keys, None, None])
    return DenseStates(**shared, load=lambda keys: fetched(keys) / norms[keys, None])


def _checked(block: np.ndarray, first: int) -> np.ndarray:
    """The norms or traces of a block of states that starts at row `first` + 1."""

    def refuse(bad: np.ndarray, problem: str) -> None:
        if bad.any():
            raise InputError(f"Row {first + bad.argmax() + 1} {problem}.")

    refuse(~np.isfinite(block).reshape(len(block), -1).all(axis=1), "holds NaN or infinity")
    with np.errstate(over="ignore"):
        norms = (
            np.linalg.norm(block, axis=1) if block.ndim == 2 else np.einsum("pii->p", block).real
        )
    off = ~(np.abs(norms - 1) <= NORM)
    name = "norm" if block.ndim == 2 else "trace"
    refuse(off, f"has the {name} {norms[off.argmax()]:.4g}, not 1. Each row must be one state")
    if block.ndim == 3:
        skew = np.abs(block - block.conj().swapaxes(1, 2)).max(axis=(1, 2))
        refuse(skew > 1e-5, "is not a Hermitian matrix")
        refuse(np.linalg.eigvalsh(block)[:, 0] < -NORM, "has a negative eigenvalue")
    return norms


def _placed(states: States, columns: files.Columns, boundary: str | None) -> States:
    """Numbered states on the grid, or among the points, that their parameters give."""
    if boundary not in (None, "open", "periodic"):
        raise unknown("boundary", str(boundary), ["open", "periodic"])
    for name, values in columns.items():
        if len(values) != len(states):
            raise InputError(
                f"There are {len(states):,} states but {len(values):,} values of {name}, so row "
                f"{min(len(states), len(values)) + 1} has no match."
            )
        if values.dtype.kind not in "iuf" or not np.isfinite(values).all():
            row = 1 + (np.isfinite(values).argmin() if values.dtype.kind == "f" else 0)
            raise InputError(f"In row {row}, {name} is not a finite real number.")
        if name == SAMPLE or not name.isidentifier():
            raise InputError(
                f"{name!r} cannot name a parameter. Use a name like h_x, other than {SAMPLE}."
            )
    if columns:  # going through text keeps a single-precision 0.3 from becoming 0.30000001
        grid, keys = placed(
            {name: values.astype(str).astype(float) for name, values in columns.items()}
        )
        states = replace(states, grid=grid, keys=keys, data=xr.Dataset(coords=grid.coords))
    return replace(states, periodic=boundary == "periodic")
