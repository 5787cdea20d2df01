"""Noiseless trash probabilities from Qiskit Aer."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.library import SaveProbabilities, SetStatevector

from vqad.hardware import transpile


def probabilities(
    circuit: QuantumCircuit, angles: np.ndarray | None = None, inputs: np.ndarray | None = None
) -> np.ndarray:
    """For each row of angles, or else for each input state (site 0 most significant)."""
    qubits = transpile.active(circuit) if inputs is None else list(range(circuit.num_qubits))
    place = {qubit: len(qubits) - 1 - k for k, qubit in enumerate(qubits)}
    body = QuantumCircuit(len(qubits))
    for item in circuit.data:
        if item.name not in ("measure", "barrier", "delay"):
            body.append(item.operation, [place[circuit.find_bit(q).index] for q in item.qubits])
    trash = [place[qubit] for qubit in reversed(transpile.measured(circuit))]
    body.append(SaveProbabilities(len(trash)), trash)
    simulator = AerSimulator(method="statevector", max_parallel_experiments=0, fusion_enable=False)
    if inputs is not None:
        circuits = [QuantumCircuit(len(qubits)) for _ in inputs]
        for loaded, vector in zip(circuits, inputs, strict=True):
            loaded.append(SetStatevector(vector), loaded.qubits)
            loaded.compose(body, inplace=True, copy=False)
        job, count = simulator.run(circuits, shots=1), len(inputs)
    else:
        assert angles is not None
        columns = {parameter: angles[:, parameter.index] for parameter in body.parameters}
        job, count = (
            simulator.run(body, shots=1, parameter_binds=[columns] if columns else None),
            len(angles),
        )
    result = job.result()
    found = np.array([result.data(k)["probabilities"] for k in range(len(result.results))])
    return np.broadcast_to(found, (count, found.shape[1]))
