"""The training cost and its gradient for many starts at once, by either backend.

The local cost is the anomaly score E[w]/k, and the global cost is P[w > 0], where w of the k
trash qubits read 1. A training set of several states has the mean of their costs.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from vqad.autoencoder import forms, reference
from vqad.autoencoder.ansatz import Ansatz
from vqad.autoencoder.cone import light_cone
from vqad.states import States
from vqad.states.tensors import compressed
from vqad.support.machine import require_memory


class Objective(Protocol):
    bytes_each: int
    """The size of one lane's working vector."""

    def data(self, sets: np.ndarray) -> Any:
        """The arrays that `evaluate` needs, for lanes that train on these sets."""

    def evaluate(self, params: jax.Array, data: Any) -> tuple[jax.Array, jax.Array]:
        """The cost (lanes,) and its gradient, for parameters of shape (size, lanes)."""


class ConeObjective:
    """The cost from the light cones of the ansatz's tape."""

    def __init__(self, ansatz: Ansatz, sets: Sequence[States], cost: str) -> None:
        self.ansatz, trash = ansatz, ansatz.circuit.trash
        groups = [trash] if cost == "global" else [(qubit,) for qubit in trash]
        self.count = len(groups)
        # Cones of one size, such as the chain's two ends, share their compiled code.
        alike: dict[Any, list[forms.Form]] = defaultdict(list)
        for qubits in groups:
            cone = light_cone(ansatz.circuit, qubits).without_cliffords()
            form = forms.cheapest(cone, [mixture(states, cone.sites) for states in sets])
            alike[jax.tree.structure(form), form.target.shape].append(form)
        self.forms = [jax.tree.map(_stacked, *same) for same in alike.values()]
        self.bytes_each = max(form.target[0, ..., 0].nbytes for form in self.forms)

    def data(self, sets: np.ndarray) -> Any:
        return [form._replace(target=form.target.take(sets, axis=-1)) for form in self.forms]

    def evaluate(self, params: jax.Array, data: Any) -> tuple[jax.Array, jax.Array]:
        angles, pull_back = jax.vjp(self.ansatz.traced_angles, params)
        angles = jnp.concatenate([angles, jnp.ones_like(angles[:1])])

        def add(totals: Any, form: forms.Form) -> Any:
            value, slopes = form.evaluate(angles)
            return (totals[0] + value, totals[1] + slopes), None

        totals = jnp.zeros(params.shape[1]), jnp.zeros_like(angles)
        for stacked in data:
            totals = jax.lax.scan(add, totals, stacked)[0]
        return 1 - totals[0] / self.count, pull_back(-totals[1][:-1] / self.count)[0]


class DeviceObjective:
    """The cost from the ansatz's own QNode on `default.qubit`."""

    def __init__(self, ansatz: Ansatz, sets: Sequence[States], cost: str) -> None:
        self.ansatz, trash = ansatz, ansatz.circuit.trash
        ones = np.bitwise_count(np.arange(2 ** len(trash)))
        self.penalty = 1.0 * (ones > 0) if cost == "global" else ones / len(trash)
        factors = [mixture(states, range(ansatz.sites)) for states in sets]
        self.vectors = np.zeros(
            (len(sets), max(f.shape[1] for f in factors), len(factors[0])), complex
        )
        for vectors, factor in zip(self.vectors, factors, strict=True):
            vectors[: factor.shape[1]] = factor.T
        self.bytes_each = self.vectors[0].nbytes * len(ansatz.circuit.gates) // 4

    def data(self, sets: np.ndarray) -> Any:
        return self.vectors[sets]

    def evaluate(self, params: jax.Array, data: Any) -> tuple[jax.Array, jax.Array]:
        def cost(params: jax.Array, vectors: jax.Array) -> jax.Array:
            circuit = self.ansatz.circuit
            qnode = reference.qnode(lambda: self.ansatz.apply(params), circuit, interface="jax")
            # The vectors are weighted, and the probabilities scale with their squared norms.
            return jax.vmap(qnode)(vectors).sum(axis=0) @ self.penalty

        return jax.vmap(jax.value_and_grad(cost), (1, 0), (0, 1))(params, data)


def _stacked(*arrays: np.ndarray) -> np.ndarray:
    """Pad with zeros, which as gates do nothing, and stack."""
    shape = np.max([array.shape for array in arrays], axis=0)
    return np.stack([np.pad(a, [(0, extra) for extra in shape - a.shape]) for a in arrays])


def mixture(states: States, sites: Sequence[int]) -> np.ndarray:
    """A factor, of as few columns as round-off allows, of the mean reduced state on `sites`."""
    dim = 2 ** len(sites)
    needed = 64 * min(dim * dim, len(states) * states.bytes_each // 16)
    require_memory(needed, f"Training on {len(states):,} states", "Train on fewer.")
    factor = np.empty((dim, 0))
    for points in states.blocks():
        factor = compressed(np.hstack([factor, *states.factors(points)(sites)]))
    left, weights, _ = np.linalg.svd(factor, full_matrices=False)
    return (left * weights)[:, weights > 1e-8 * weights[0]] / np.sqrt(len(states))
