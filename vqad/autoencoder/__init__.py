"""Encoders as PennyLane circuits: their training, their exact scan and their controls."""
