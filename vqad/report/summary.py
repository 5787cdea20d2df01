"""The few numbers that say how a run went."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr

from vqad.models.grid import Grid
from vqad.models.scatter import scattered
from vqad.phases.features import CANDIDATE, CROSSOVER, LEVEL_CROSSING, TRANSITIONS
from vqad.workflows.points import Located


def summarise(data: xr.Dataset) -> dict[str, Any]:
    """Plain values, fit for JSON."""
    like = data[next(name for name in ("energy", "score") if name in data)]
    grid = {name: size for name, size in like.sizes.items() if name != "reference"}
    summary = {
        "model": data.attrs["model"],
        "sites": int(data.attrs["sites"]),
        "boundary": data.attrs["boundary"],
        "grid": grid,
        "points": math.prod(grid.values()),
    }
    if "sector" in data:
        sectors, counts = np.unique(data["sector"].values.astype(str), return_counts=True)
        known = data["residual"].notnull().any()
        summary["max_residual"] = float(data["residual"].max()) if known else None
        summary["degenerate_points"] = int(data["degenerate"].sum())
        summary["sectors"] = dict(zip(sectors.tolist(), counts.tolist(), strict=True))
    if "converged" in data:
        summary["dmrg"] = {
            "bond_dimension": int(data["bond_dimension"].max()),
            "truncation_error": float(data["truncation_error"].max()),
            "unconverged_points": int((~data["converged"]).sum()),
        }
    if "phase" in data:
        summary |= of_phases(data)
    if "score" in data:
        summary["references"] = _each(data, _reference)
        summary["controls"] = {
            "lowest_identity_score": float(data["identity_score"].min()),
            "lowest_random_score": float(data["random_score"].min()),
            "random_encoders": data.sizes["draw"],
        }
    return summary


def of_phases(data: xr.Dataset) -> dict[str, Any]:
    """The phases, and their boundaries: as values on a line, and otherwise as lines of points."""
    summary = {"phases": int(data.attrs["phases"]), "regions": regions(data), **_evidence(data)}
    axes = [str(name) for name, size in data["phase"].sizes.items() if size > 1]
    if len(axes) == 1:
        return summary | {"axis": axes[0]} | _line(data)
    kinds, inside = data["feature_kind"].values, data["feature_line"].values < 0
    points = np.column_stack([data[f"feature_on_{axis}"] for axis in axes])
    pairs = np.sort([data["feature_phase_below"], data["feature_phase_above"]], axis=0).T
    summary["boundaries"] = [
        {
            "phases": pairs[line[0]].tolist(),
            "points": [dict(zip(axes, point, strict=True)) for point in points[line].tolist()],
            "confirmed": np.isin(kinds[line], TRANSITIONS).tolist(),
        }
        for line in boundary_lines(data)
    ]
    others = LEVEL_CROSSING, CROSSOVER, CANDIDATE
    return summary | {"features": {kind: int(((kinds == kind) & inside).sum()) for kind in others}}


def regions(data: xr.Dataset) -> list[dict[str, Any]]:
    names = ("string", "inside", "outside")
    return [
        {
            "share": float((data["phase"] == k).mean()),
            "order": [
                dict(zip(names, row, strict=True))
                for row in zip(*(data[f"order_{n}"].values[k].tolist() for n in names), strict=True)
                if row[0]
            ]
            if "order_string" in data
            else [],
        }
        for k in range(data.attrs["phases"])
    ]


def boundary_lines(data: xr.Dataset) -> list[np.ndarray]:
    """For each line, the numbers of its features in order."""
    line, order = data["feature_line"].values, np.argsort(data["feature_order"].values)
    return [order[line[order] == number] for number in range(line.max(initial=-1) + 1)]


def of_located(data: xr.Dataset) -> dict[str, Any]:
    return {
        "model": data.attrs["model"],
        "axis": data.attrs["axis"],
        "window": np.ravel(data.attrs["window"]).tolist(),
        "fixed": json.loads(data.attrs["fixed"]),
        **_evidence(data),
        **_line(data),
        "warnings": Located(data).warnings,
    }


def of_embedding(data: xr.Dataset) -> dict[str, Any]:
    summary: dict[str, Any] = {"method": data.attrs["method"]}
    summary["perplexity"] = float(data.attrs["tsne_perplexity"])
    if summary["method"] == "images":
        shares = data["neighbour_agreement"].to_series().to_dict() if "label" in data else None
        return summary | {"images": data.sizes["image"], "neighbour_agreement": shares}
    summary |= {name: data.attrs[name] for name in ("model", "distance")}
    summary |= {"sites": int(data.attrs["sites"]), "points": data["phase"].size}
    summary |= {"phases": int(data.attrs["phases"]), "clusters": int(data["cluster"].max()) + 1}
    summary["confirmed"] = "feature_kind" in data
    if summary["confirmed"]:
        summary |= of_phases(data)
    if len(
        axes := [str(n) for n, size in data["phase"].sizes.items() if size > 1]
    ) == 1 and not scattered(data):
        summary |= {"axis": axes[0], "cluster_boundaries": changes(data["cluster"])}
        summary["boundaries"] = summary["cluster_boundaries"]
        if summary["confirmed"]:
            summary["boundaries"] = [one["value"] for one in summary["transitions"]]
    if "agreement_share" in data.attrs:
        names = ("share", "adjusted_rand_index")
        summary["agreement"] = {name: data.attrs[f"agreement_{name}"] for name in names}
    return summary


def changes(labels: xr.DataArray) -> list[float]:
    """On a line, the places halfway between neighbours whose labels differ."""
    line = labels.squeeze()
    places = line[line.dims[0]].values
    return sorted(((places[1:] + places[:-1]) / 2)[np.diff(line) != 0].round(12).tolist())


def of_sweep(data: xr.Dataset) -> dict[str, Any]:
    columns = [[None if v != v else v for v in values.values.tolist()] for values in data.values()]
    rows = [dict(zip(data, row, strict=True)) for row in zip(*columns, strict=True)]
    return {"reference": data.attrs["reference"], "settings": rows}


def tested(data: xr.Dataset) -> str:
    """What the labels rest on, in words."""
    *smaller, largest = data.attrs["tested_sizes"].split()
    shape = "ring" if data.attrs["tested_boundary"] == "periodic" else "open chain"
    if not smaller:
        return f"from one {shape} of {largest} sites, so that no transition can be confirmed"
    return f"from {shape}s of {', '.join(smaller)} and {largest} sites"


def with_error(value: float, error: float) -> str:
    """
    >>> with_error(2.55341, 0.00234)
    '2.5534 ± 0.0023'
    """
    digits = int(np.clip(1 - np.floor(np.log10(max(error, 1e-12))), 0, 10))
    return f"{round(value, digits) + 0:.{digits}f} ± {error:.{digits}f}"


def _evidence(data: xr.Dataset) -> dict[str, Any]:
    return {
        "tested": tested(data),
        "tested_sizes": data["tested_size"].values.tolist(),
        "tested_boundary": data.attrs["tested_boundary"],
    }


def _line(data: xr.Dataset) -> dict[str, Any]:
    found = Located(data)
    return {n: list(map(asdict, getattr(found, n))) for n in ("transitions", "other_features")}


def of_budget(plan: xr.Dataset) -> dict[str, Any]:
    """The totals of a budget with a `reference` dimension."""

    def totals(one: xr.Dataset) -> dict[str, Any]:
        grid = Grid({str(name): one[name].values for name in one["shots"].dims})
        pairs = []
        for axis in grid.dims:
            if f"inseparable_{axis}" in one:
                here, there = map(np.ravel, grid.neighbours(axis))
                marked = one[f"inseparable_{axis}"].values.ravel()[here]
                pairs += [
                    [grid.point(a), grid.point(b)]
                    for a, b in zip(here[marked], there[marked], strict=True)
                ]
        return {
            "total_shots": int(one["total_shots"]),
            "qpu_seconds": float(one["qpu_seconds"]),
            "jobs": int(one["jobs"]),
            "fewest_shots": int(one["shots"].min()),
            "most_shots": int(one["shots"].max()),
            "worst_error": float(one["expected_error"].max()),
            "unreachable_points": int(np.sum(one.get("unreachable", 0))),
            "inseparable_pairs": pairs,
        }

    return {
        **{key: plan.attrs[key] for key in ("variances", "backend", "mitigation")},
        "points": plan["shots"][0].size,
        "total_shots": int(plan["total_shots"].sum()),
        "qpu_seconds": float(plan["qpu_seconds"].sum()),
        "references": _each(plan, totals),
    }


def of_scan(scan: xr.Dataset) -> dict[str, Any]:
    """How a finite-shot scan with a `reference` dimension went."""

    def totals(one: xr.Dataset) -> dict[str, Any]:
        measured = one["shots"] > 0
        return {
            "total_shots": int(one["total_shots"]),
            "qpu_seconds": float(one["qpu_seconds"]) if one["qpu_seconds"].notnull() else None,
            "trained": bool(one["trained"]),
            "two_qubit_gates": int(one["two_qubit_gates"]),
            "median_error": float(one["score_error"].where(measured).median()),
            "rms_from_exact": float(
                ((one["score"] - one["exact_score"]).where(measured) ** 2).mean() ** 0.5
            ),
            "boundary_cells": int(one["boundary"].sum()),
            "interpolated": int(one["interpolated"].sum()),
            "preparation_missed": int(one["preparation_missed"].sum()),
        }

    described = {name: scan.attrs[name] for name in ("backend", "mitigation")}
    described["simulated"] = bool(scan.attrs["simulated"]) if "simulated" in scan.attrs else None
    if "phase" in scan:
        labels, counts = np.unique(scan["phase"], return_counts=True)
        names = [str(label) if label >= 0 else "undecided" for label in labels]
        described["phases"] = dict(zip(names, counts.tolist(), strict=True))
    return described | {"references": _each(scan, totals)}


def _each(data: xr.Dataset, totals: Callable[[xr.Dataset], Any]) -> dict[str, Any]:
    return {str(name): totals(data.sel(reference=name)) for name in data["reference"].values}


def reference_points(one: xr.Dataset) -> list[dict[str, float]]:
    """Where one reference's encoder was trained, if that was on this model."""
    return list(json.loads(one["reference_points"].item())) if "reference_points" in one else []


def _reference(one: xr.Dataset) -> dict[str, Any]:
    trained = bool(one["trained"])
    return {
        "points": reference_points(one),
        "trained": trained,
        "frozen": bool(one["frozen"]),
        "starts": int(one["starts"]),
        "successes": int(one["successes"]),
        "success_interval": [float(one["success_rate_low"]), float(one["success_rate_high"])],
        "best_global_cost": float(one["final_global_cost"][0]),
        "compressed_share": float(one["compressed"].mean()),
        "median_spread": float(np.median(one["score_spread"]))
        if trained and "score_spread" in one
        else None,
    }
