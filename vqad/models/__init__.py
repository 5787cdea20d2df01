"""Hamiltonians H(λ) = Σ c_j(λ) H_j, and the grids of parameters they are solved on."""

from vqad.models.catalogue import (
    CATALOGUE,
    annni,
    bose_hubbard,
    cluster,
    j1j2,
    mixed_ising,
    rydberg,
    spin1,
    tfim,
    xxz,
)
from vqad.models.custom import from_function, from_terms
from vqad.models.grid import Grid
from vqad.models.model import Model
from vqad.models.operators import Operator

__all__ = [
    "CATALOGUE",
    "Grid",
    "Model",
    "Operator",
    "annni",
    "bose_hubbard",
    "cluster",
    "from_function",
    "from_terms",
    "j1j2",
    "mixed_ising",
    "rydberg",
    "spin1",
    "tfim",
    "xxz",
]
