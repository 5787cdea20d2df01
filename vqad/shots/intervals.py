"""Confidence intervals for a probability estimated from counts."""

import math


def wilson(successes: int, trials: int, z: float = 1.0) -> tuple[float, float]:
    """The Wilson score interval at `z` standard deviations; z = 1 gives 68%.

    >>> [round(end, 3) for end in wilson(12, 12)]
    [0.923, 1.0]
    """
    centre = successes + z**2 / 2
    half = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4)
    return max(0.0, (centre - half) / (trials + z**2)), min(1.0, (centre + half) / (trials + z**2))
