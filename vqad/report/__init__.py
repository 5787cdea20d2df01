"""Figures and summaries, made from result datasets alone."""
