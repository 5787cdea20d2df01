"""The fast kernels against `default.qubit`."""

import jax
import numpy as np
import pennylane as qml
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import twins
from vqad.autoencoder import blocks, forms, readout, training
from vqad.autoencoder.ansatz import Ansatz
from vqad.autoencoder.cone import light_cone
from vqad.autoencoder.objective import ConeObjective


def mixed_bag(params, wires):
    """Shared and non-linear parameters, fixed gates, and gates that must be decomposed."""
    for wire in wires:
        qml.Hadamard(wire)
        qml.RX(2 * params[0] - params[wire + 1], wire)
    qml.T(1)
    qml.RY(qml.math.clip(params[2], -0.001, 2.0), 0)
    qml.CRY(qml.math.sin(params[1]), [0, 2])
    qml.IsingXY(params[2], [3, 1])
    qml.Toffoli([0, 1, 3])
    qml.PauliRot(params[3] * params[4], "XYZ", [2, 0, 3])
    qml.SWAP([0, 3])
    qml.adjoint(qml.S(2))
    qml.QubitUnitary(qml.matrix(qml.SISWAP([0, 1])), [1, 2])
    qml.Rot(*params[:3], wires=0)


ANSATZE = {
    "ends": lambda: Ansatz("hardware-efficient", 6, layers=2),
    "default": lambda: Ansatz("hardware-efficient", 8),
    "bulk": lambda: Ansatz("hardware-efficient", 7, layers=2, trash=[4, 1, 3]),
    "no layers": lambda: Ansatz("hardware-efficient", 3, layers=0),
    "trash-star": lambda: Ansatz("trash-star", 6, trash=3),
    "template": lambda: Ansatz(qml.StronglyEntanglingLayers, 4, shape=(2, 4, 3), trash=[2]),
    "mixed bag": lambda: Ansatz(mixed_bag, 4, shape=5),
}


def default_qubit(ansatz, params, vectors):
    @qml.qnode(qml.device("default.qubit"))
    def probabilities(params):
        qml.StatePrep(vectors, range(ansatz.sites))
        ansatz.function(params.reshape(ansatz.shape), wires=range(ansatz.sites))
        return qml.probs(ansatz.circuit.trash)

    return probabilities(params)


@pytest.mark.parametrize("form", ["pauli", "state", "block"])
@pytest.mark.parametrize("cost", ["local", "global"])
@pytest.mark.parametrize("name", ANSATZE)
def test_cost_and_gradient(name, cost, form, monkeypatch):
    def forced(cone, factors, groups):
        folded = cone.without_cliffords()
        if form == "block":
            return 1, blocks.block_form(cone, factors(*cone.sites), 3, groups)
        if form == "state":
            return 1, forms.state_form(folded, factors(*folded.sites), groups)
        return 99 * groups**2, forms.pauli_form(folded, factors(*folded.sites), np.inf)

    monkeypatch.setattr("vqad.autoencoder.objective.cheapest", forced)
    ansatz = ANSATZE[name]()
    sets = [twins.random_vectors(count, ansatz.sites, seed=count) for count in (1, 3)]
    params = np.random.default_rng(1).uniform(-3, 3, (ansatz.size, 2))
    objective = ConeObjective(ansatz, list(map(twins.as_states, sets)), cost)
    with jax.enable_x64():
        values, slopes = map(
            np.asarray, jax.jit(objective.evaluate)(params, objective.data([0, 1]))
        )
    k = len(ansatz.circuit.trash)
    ones = np.array([f"{bits:b}".count("1") for bits in range(2**k)])
    penalty = ones / k if cost == "local" else 1.0 * (ones > 0)
    for lane, vectors in enumerate(sets):

        def expected(params, vectors=vectors):
            return qml.math.mean(default_qubit(ansatz, params, vectors) @ penalty)

        at = qml.numpy.array(params[:, lane], requires_grad=True)
        assert values[lane] == pytest.approx(expected(at), abs=1e-12)
        assert slopes[:, lane] == pytest.approx(qml.grad(expected)(at), abs=1e-12)


def test_a_start_in_single_precision_ends_as_one_in_double(monkeypatch):
    states = twins.as_states(twins.random_vectors(1, 12))
    ansatz = Ansatz(qml.StronglyEntanglingLayers, 12, shape=(2, 12, 3))
    settings = training.Training(starts=2, steps=10)
    trainer = training.Trainer(ansatz, [states], settings)
    assert isinstance(trainer.objective.forms[0], blocks.BlockForm)
    _, exact = trainer()
    monkeypatch.setattr(training, "ROUGH_BYTES", 0)
    params, costs = training.Trainer(ansatz, [states], settings)()
    assert params.dtype == float
    assert 0 < np.abs(costs - exact).max() < 1e-4


@pytest.mark.parametrize("name", [*ANSATZE, "wide"])
def test_scan(name):
    ansatz = ANSATZE.get(name, lambda: Ansatz("hardware-efficient", 11, layers=5, trash=[5, 0]))()
    vectors = twins.random_vectors(3, ansatz.sites)
    params = np.random.default_rng(2).uniform(-3, 3, (2, ansatz.size))
    expected = np.stack([default_qubit(ansatz, row, vectors) for row in params], axis=1)
    arguments = ansatz.circuit, ansatz.angles(params), twins.as_states(vectors)
    assert readout.probabilities(*arguments) == pytest.approx(expected, abs=1e-12)
    assert readout.scores(*arguments) == pytest.approx(readout.score_of(expected), abs=1e-12)


GATES = [qml.RX, qml.RY, qml.RZ, qml.IsingZZ, qml.IsingYY, qml.CRX, qml.CZ, qml.CNOT, qml.H, qml.S]


@given(
    gates=st.lists(st.tuples(st.sampled_from(GATES), st.permutations(range(4))), max_size=14),
    trash=st.lists(st.integers(0, 3), min_size=1, max_size=3, unique=True),
)
def test_light_cones_of_random_circuits_lose_nothing(gates, trash):
    def circuit(params, wires):
        for angle, (gate, order) in zip(params, [(qml.RY, [0]), *gates], strict=True):
            gate(*[angle] * gate.num_params, wires=order[: gate.num_wires])

    ansatz = Ansatz(circuit, 4, shape=len(gates) + 1, trash=trash)
    vectors, params = twins.random_vectors(2, 4), np.linspace(0.3, 2.9, ansatz.size)
    found = readout.probabilities(
        ansatz.circuit, ansatz.angles(params[None]), twins.as_states(vectors)
    )
    assert found[:, 0] == pytest.approx(default_qubit(ansatz, params, vectors), abs=1e-12)


def test_the_cone_grows_by_one_site_a_layer_whatever_the_length():
    circuit = Ansatz("hardware-efficient", 100).circuit
    assert light_cone(circuit, [0]).sites == [0, 1, 2, 3, 4]
    assert light_cone(circuit, [50]).sites == list(range(46, 55))


def test_trash_that_no_gate_reaches_has_a_constant_cost():
    ansatz = Ansatz(lambda params, wires: qml.RY(params[0], 1), 3, shape=1, trash=[0])
    vectors = twins.random_vectors(1, 3)
    objective = ConeObjective(ansatz, [twins.as_states(vectors)], "local")
    with jax.enable_x64():
        value, slope = jax.jit(objective.evaluate)(np.ones((1, 1)), objective.data([0]))
    assert float(value[0]) == pytest.approx(np.sum(np.abs(vectors[0, 4:]) ** 2))
    assert not np.asarray(slope).any()
