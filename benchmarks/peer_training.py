"""The encoder as an expert would train it on `default.qubit`. It imports nothing from vqad."""

import jax
import numpy as np
import optax
import pennylane as qml

jax.config.update("jax_enable_x64", True)
REFERENCES = {
    "neel": (2.0, 0.3),
    "ferromagnet": (-2.0, 0.3),
    "middle_band": (0.0, 1.0),
    "large_field": (-2.0, 4.5),
}
SCORE = np.array([0, 0.5, 0.5, 1])


def encoder(params):
    sites = params.shape[1]
    for layer in range(len(params)):
        for wire in range(sites - 1 if layer else 0):
            qml.CZ([wire, wire + 1])
        for wire in range(sites):
            qml.RY(params[layer, wire, 0], wire)
            qml.RZ(params[layer, wire, 1], wire)


def initial(sites, starts=12):
    return np.random.default_rng(0).uniform(-np.pi, np.pi, (starts, 5, sites, 2))


def trainer(sites, steps=300):
    """One jitted function from starts and reference states to final angles and cost curves."""

    @qml.qnode(qml.device("default.qubit", wires=sites), interface="jax")
    def trash(params, state):
        qml.StatePrep(state, wires=range(sites))
        encoder(params)
        return qml.probs([0, sites - 1])

    adam = optax.adam(0.1)

    def train(params, state):
        def step(carry, _):
            params, moments = carry
            cost, gradient = jax.value_and_grad(lambda p: trash(p, state) @ SCORE)(params)
            updates, moments = adam.update(gradient, moments)
            return (optax.apply_updates(params, updates), moments), cost

        (params, _), costs = jax.lax.scan(step, (params, adam.init(params)), length=steps)
        return params, costs

    return jax.jit(jax.vmap(jax.vmap(train, (0, None)), (None, 0)))
