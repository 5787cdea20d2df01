"""The few numbers that say how a run went."""

import json
from typing import Any

import numpy as np
import xarray as xr


def summarise(data: xr.Dataset) -> dict[str, Any]:
    """Plain values, fit for JSON."""
    sectors, counts = np.unique(data["sector"].values.astype(str), return_counts=True)
    summary = {
        "model": data.attrs["model"],
        "sites": int(data.attrs["sites"]),
        "boundary": data.attrs["boundary"],
        "grid": dict(data["energy"].sizes),
        "points": data["energy"].size,
        "max_residual": float(data["residual"].max()),
        "degenerate_points": int(data["degenerate"].sum()),
        "sectors": dict(zip(sectors.tolist(), counts.tolist(), strict=True)),
    }
    if "score" in data:
        maps = {str(name): data.sel(reference=name) for name in data["reference"].values}
        summary["references"] = {name: _reference(one) for name, one in maps.items()}
        summary["controls"] = {
            "lowest_identity_score": float(data["identity_score"].min()),
            "lowest_random_score": float(data["random_score"].min()),
            "random_encoders": data.sizes["draw"],
        }
    return summary


def reference_points(one: xr.Dataset) -> list[dict[str, float]]:
    """Where one reference's encoder was trained, if that was on this model."""
    return list(json.loads(one["reference_points"].item()))


def _reference(one: xr.Dataset) -> dict[str, Any]:
    trained = bool(one["trained"])
    return {
        "points": reference_points(one),
        "trained": trained,
        "starts": int(one["starts"]),
        "successes": int(one["successes"]),
        "success_interval": [float(one["success_rate_low"]), float(one["success_rate_high"])],
        "best_global_cost": float(one["final_global_cost"][0]),
        "compressed_share": float(one["compressed"].mean()),
        "median_spread": float(np.median(one["score_spread"])) if trained else None,
    }
