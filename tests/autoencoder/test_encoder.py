import json
from pathlib import Path

import numpy as np
import pennylane as qml
import pytest
from qiskit import qasm3
from qiskit.quantum_info import Statevector

import vqad
from tests import twins
from tests.autoencoder.test_kernel import mixed_bag

CIRCUITS = Path(__file__).parents[2] / "circuits"


@pytest.fixture(scope="module")
def custom():
    states = twins.as_states(twins.random_vectors(1, 4))
    with pytest.warns(vqad.UntrainedWarning):
        return vqad.train(states, ansatz=mixed_bag, shape=5, trash=[3, 1], starts=2, steps=3)


def test_json_round_trip_needs_no_ansatz(custom, tmp_path):
    custom.save(tmp_path / "a.json")
    loaded = vqad.load_encoder(tmp_path / "a.json")
    assert loaded.to_json() == custom.to_json()
    assert not loaded.trained
    expected = qml.matrix(mixed_bag, range(4))(np.array(loaded.origin.parameters), range(4))
    assert abs(np.vdot(qml.matrix(loaded.encode, range(4))(), expected)) == pytest.approx(16)


def test_qasm_runs_the_same_in_qiskit(custom):
    circuit = qasm3.loads(custom.to_qasm())
    measured = [circuit.find_bit(op.qubits[0]).index for op in circuit.data if op.name == "measure"]
    assert measured == [3, 1]
    circuit.remove_final_measurements()
    [vector] = twins.random_vectors(1, 4, seed=5)
    final = Statevector(vector).reverse_qargs().evolve(circuit)
    assert final.probabilities(measured[::-1]) == pytest.approx(custom.qnode()(vector), abs=1e-12)


def test_reconstruction_matches_a_reset_and_the_decoder(custom):
    vectors = twins.random_vectors(3, 4, seed=7)

    @qml.qnode(qml.device("default.mixed", wires=4))
    def reconstructed(vector):
        qml.StatePrep(vector, range(4))
        custom.encode()
        for qubit in custom.trash:
            qml.ResetError(1 - 1e-14, 0, qubit)
        custom.decode()
        return qml.density_matrix(range(4))

    expected = [np.vdot(v, reconstructed(v) @ v).real for v in vectors]
    found = vqad.reconstruction_fidelity(custom, twins.as_states(vectors))
    assert found.values == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", vqad.models.CATALOGUE["xxz"].references)
def test_the_example_circuits_compress_their_references(name, plane):
    encoder = vqad.load_encoder(CIRCUITS / f"{name}.json")
    point = encoder.origin.points[0]
    vector = plane.at(delta=point["delta"], hx=point["hx"]).vectors().values
    assert 1 - encoder.qnode()(vector)[0] == pytest.approx(encoder.global_cost[0], abs=1e-9)
    assert encoder.trained
    assert (CIRCUITS / f"{name}.qasm").read_text() == encoder.to_qasm()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade vqad"),
        ({"format": "other"}, "Expected a JSON file that vqad saved"),
        ({"trash": [9]}, "out of range"),
        ({"gates": [{"name": "QubitUnitary", "wires": [0]}]}, "Gate 0"),
        ({"gates": [{"name": "RX", "wires": [0], "angle": float("nan")}]}, "finite"),
        ({"gates": []}, "other starts must match"),
    ],
)
def test_bad_files(change, message, tmp_path):
    content = json.loads((CIRCUITS / "neel.json").read_text()) | change
    (tmp_path / "a.json").write_text(json.dumps(content))
    with pytest.raises(vqad.InputError, match=message):
        vqad.load_encoder(tmp_path / "a.json")
