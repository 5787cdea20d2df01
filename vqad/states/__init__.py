"""Labelled grids of states: the one thing that every method reads."""

from vqad.states.base import States
from vqad.states.dense import DenseStates
from vqad.states.mps import MpsStates
from vqad.states.qubits import as_qubits
from vqad.states.tensors import Window

__all__ = ["DenseStates", "MpsStates", "States", "Window", "as_qubits"]
