"""Reading users' own states, parameters and counts. Nothing is ever unpickled."""
