"""Matrix product states by TeNPy's DMRG. Only the worker processes import TeNPy."""
