"""Confidence intervals for a probability estimated from counts."""

import math


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 68% Wilson score interval.

    >>> [round(end, 3) for end in wilson(12, 12)]
    [0.923, 1.0]
    """
    centre = successes + 0.5
    half = math.sqrt(successes * (trials - successes) / trials + 0.25)
    return max(0.0, (centre - half) / (trials + 1)), min(1.0, (centre + half) / (trials + 1))
