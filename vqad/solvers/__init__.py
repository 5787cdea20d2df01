"""A model and a grid in, states out."""
