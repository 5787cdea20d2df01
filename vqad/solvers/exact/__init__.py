"""Exact diagonalisation in symmetry sectors."""

from vqad.solvers.exact.explore import Explorer
from vqad.solvers.exact.problem import Problem
from vqad.solvers.exact.solve import solve

__all__ = ["Explorer", "Problem", "solve"]
