"""Exact diagonalisation in symmetry sectors."""

from vqad.solvers.exact.explore import Explorer
from vqad.solvers.exact.problem import Problem
from vqad.solvers.exact.solve import solve
from vqad.solvers.exact.store import CACHE_GB, require_room

__all__ = ["CACHE_GB", "Explorer", "Problem", "require_room", "solve"]
