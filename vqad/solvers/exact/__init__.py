"""Exact diagonalisation in symmetry sectors."""

from vqad.solvers.exact.problem import Problem
from vqad.solvers.exact.solve import CACHE_GB, solve

__all__ = ["CACHE_GB", "Problem", "solve"]
