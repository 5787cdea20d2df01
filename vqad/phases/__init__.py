"""From maps to boundaries. Arrays in, arrays out."""
