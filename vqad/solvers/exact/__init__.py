"""Exact diagonalisation in symmetry sectors."""

from vqad.solvers.exact.problem import Problem
from vqad.solvers.exact.solve import solve
from vqad.solvers.exact.store import CACHE_GB, require_room

__all__ = ["CACHE_GB", "Problem", "require_room", "solve"]
