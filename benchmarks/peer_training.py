"""Encoders as an expert would train them in PennyLane. It imports nothing from vqad."""

import time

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


def encoder(params, wires):
    for layer in range(len(params)):
        for wire in wires[:-1] if layer else []:
            qml.CZ([wire, wire + 1])
        for wire in wires:
            qml.RY(params[layer, wire, 0], wire)
            qml.RZ(params[layer, wire, 1], wire)


def entangling(params, wires):
    qml.StronglyEntanglingLayers(params, wires)


def initial(shape, starts=12):
    return np.random.default_rng(0).uniform(-np.pi, np.pi, (starts, *shape))


def trainer(circuit, sites, trash, steps=300):
    """On `default.qubit`: one jitted function from starts and states to angles and costs."""

    @qml.qnode(qml.device("default.qubit", wires=sites), interface="jax")
    def probabilities(params, state):
        qml.StatePrep(state, wires=range(sites))
        circuit(params, range(sites))
        return qml.probs(trash)

    adam = optax.adam(0.1)

    def train(params, state):
        def step(carry, _):
            params, moments = carry
            cost, gradient = jax.value_and_grad(lambda p: probabilities(p, state) @ SCORE)(params)
            updates, moments = adam.update(gradient, moments)
            return (optax.apply_updates(params, updates), moments), cost

        (params, _), costs = jax.lax.scan(step, (params, adam.init(params)), length=steps)
        return params, costs

    return jax.jit(jax.vmap(jax.vmap(train, (0, None)), (None, 0)))


def lightning(circuit, sites, trash, params, state, steps):
    """One start on `lightning.qubit`, with adjoint gradients: its costs, and the time of a step."""

    @qml.qnode(qml.device("lightning.qubit", wires=sites), diff_method="adjoint")
    def magnetisation(params):
        qml.StatePrep(state, wires=range(sites))
        circuit(params, range(sites))
        return qml.expval(qml.sum(*map(qml.Z, trash)))

    adam = qml.AdamOptimizer(0.1, beta2=0.999)
    params, costs, seconds = qml.numpy.array(params), [], []
    for _ in range(steps):
        start = time.perf_counter()
        params, cost = adam.step_and_cost(lambda p: 0.5 - magnetisation(p) / 4, params)
        costs.append(float(cost)), seconds.append(time.perf_counter() - start)
    return costs, np.median(seconds)
