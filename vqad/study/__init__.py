"""Run files, run folders, and the stages that lead from one to the other."""
