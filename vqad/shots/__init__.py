"""Counts to estimates with error bars, and variances to budgets. Arrays in, arrays out."""
