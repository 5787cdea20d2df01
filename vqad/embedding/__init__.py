"""Distances between states, t-SNE and clustering. Arrays in, arrays out."""
