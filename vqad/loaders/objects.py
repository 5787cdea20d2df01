"""States from other libraries' objects, which are known by what they have, and never imported."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vqad.errors import InputError
from vqad.states.chain import Chain


def is_qiskit(state: Any) -> bool:
    return type(state).__module__.startswith("qiskit")


def is_tenpy(state: Any) -> bool:
    return hasattr(state, "get_B")


def stacked(states: Sequence[Any]) -> np.ndarray:
    arrays = [np.asarray(state.data if is_qiskit(state) else state) for state in states]
    for row, array in enumerate(arrays, 1):
        if array.shape != arrays[0].shape:
            raise InputError(f"Row {row} has shape {array.shape}, but row 1 has {arrays[0].shape}.")
    return np.stack(arrays)


def of_qspin(dataset: Any) -> tuple[np.ndarray, dict[str, np.ndarray], bool]:
    """A PennyLane `qspin` dataset's states, its parameters, and whether its chain is a ring."""
    vectors = np.asarray(dataset.ground_states)
    given = {name: np.ravel(values) for name, values in dict(dataset.parameters).items()}
    columns = {name: values for name, values in given.items() if len(values) == len(vectors)}
    return vectors, columns, getattr(dataset, "periodicity", "open") == "closed"


def of_tenpy(state: Any, row: int) -> Chain:
    """A finite MPS, with each site's basis in vqad's order: the largest Sᶻ first."""
    if not is_tenpy(state) or state.bc != "finite" or {site.dim for site in state.sites} - {2, 3}:
        raise InputError(f"Row {row} is not a finite MPS of spins ½ or 1.")
    tensors = []
    for k, site in enumerate(state.sites):
        rank = -np.diag(site.Sz.to_ndarray()).real if "Sz" in site.opnames else site.perm
        if "Sz" in site.opnames and not np.ptp(rank):
            rank = site.perm
        tensor = state.get_B(k, "B").transpose(["vL", "p", "vR"]).to_ndarray()
        tensors.append(tensor[:, np.argsort(rank)])
    if not all(np.isfinite(tensor).all() for tensor in tensors):
        raise InputError(f"Row {row} holds NaN or infinity.")
    return Chain.of(tensors, state.sites[0].dim)
