"""scikit-learn's t-SNE from a random start, with a record of how the layout settles."""

from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from sklearn.manifold import TSNE, _t_sne

EXACT_POINTS = 300
"""For more points, t-SNE uses the Barnes-Hut approximation."""
EVERY = 20


class Layout(NamedTuple):
    """`points` is (points, 2). The others have an entry every few iterations, and for the last."""

    points: np.ndarray
    iterations: np.ndarray
    divergence: np.ndarray
    snapshots: np.ndarray


def usual_perplexity(count: int) -> float:
    return float(min(30, max(1, (count - 1) / 2)))


def layout(distances: np.ndarray, perplexity: float, seed: int) -> Layout:
    """The divergence is the true KL divergence, also while the start is being exaggerated."""
    seen: list[tuple[int, float, np.ndarray]] = []
    descend = _t_sne._gradient_descent

    def watched(objective: Any, start: np.ndarray, **options: Any) -> Any:
        """scikit-learn has no callback, but calls its objective once an iteration."""
        counter = iter(range(options["it"], options["max_iter"]))
        joint, *others = options["args"]

        def note(iteration: int, flat: np.ndarray) -> None:
            kept = options["kwargs"] | {"compute_error": True}
            total = joint.sum() * (2 if joint.ndim == 1 else 1)  # the exact method holds a triangle
            error = objective(flat, joint / total, *others, **kept)[0]
            seen.append((iteration, error, flat.reshape(-1, 2).copy()))

        def recorded(flat: np.ndarray, *args: Any, **kwargs: Any) -> Any:
            if (iteration := next(counter)) % EVERY == 0:
                note(iteration, flat)
            return objective(flat, *args, **kwargs)

        result = descend(recorded, start, **options)
        if options["it"]:
            note(result[2] + 1, result[0])
        return result

    model = TSNE(
        perplexity=perplexity,
        metric="precomputed",
        init="random",
        method="exact" if len(distances) <= EXACT_POINTS else "barnes_hut",
        random_state=seed % 2**32,
    )
    # The scale does not matter to the layout, but the search for the perplexity starts near 1.
    scaled = distances / (np.median(distances[distances > 0]) if distances.any() else 1)
    with patch.object(_t_sne, "_gradient_descent", watched):
        points = model.fit_transform(scaled)
    return Layout(points, *map(np.array, zip(*seen, strict=True)))
