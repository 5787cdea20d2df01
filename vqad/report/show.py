"""The figure and the words for any result, as `.plot()` and notebooks ask for them."""

from contextlib import suppress
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from vqad.autoencoder.encoder import Encoder
from vqad.errors import InputError
from vqad.report import (
    embed_plots,
    figures,
    findings,
    panels,
    phase_plots,
    phase_summary,
    plots,
    shot_plots,
)
from vqad.states import States

_PLOTS = {
    "layout": embed_plots.embedding,
    "agree": embed_plots.agreement,
    "gradient_variance": phase_plots.sweep,
    "fidelity_peak": phase_plots.scaling,
    "region_point": phase_plots.phase_diagram,
    "exact_score": shot_plots.scan,
    "expected_error": shot_plots.budget,
    "score": plots.anomaly_maps,
    "training_cost": plots.training,
}
"""By a variable that only that kind of result has, or has first."""


def plot(result: Any) -> Figure:
    data = result
    if isinstance(result, States):
        data = result.expectations({a: a for a in ("X", "Y", "Z", "XX", "YY", "ZZ")})
        data = data.assign(result.data.data_vars).assign_attrs(result.described())
    elif isinstance(result, Encoder):
        data = result.record().assign_attrs(
            model=result.origin.model or "states", sites=result.sites
        )
        data = data.assign(trained=result.trained).assign_attrs(boundary=result.origin.boundary)
    drawer = next((drawer for name, drawer in _PLOTS.items() if name in data), plots.observables)
    if "reference" not in data.dims and {"score", "shots", "training_cost"} & set(data):
        data = data.drop_vars("reference", errors="ignore").assign_coords(reference=["encoder"])
        own = [name for name in data if not str(name).startswith(("phase", "feature", "slope"))]
        data = data.assign(data[own].expand_dims(reference=["encoder"]))
    gridless = phase_plots.sweep, phase_plots.scaling, plots.training, embed_plots.embedding
    if drawer not in gridless and not panels.scanned(panels.regular(data)):
        raise InputError("One point makes no figure. Plot a result that has an axis.")
    try:
        return figures.drawn(drawer, data)
    except (KeyError, IndexError) as error:
        raise InputError(
            "This is only a part of a result. Plot the whole, or one variable, as in .score.plot()."
        ) from error


def text(data: xr.Dataset) -> str:
    """Empty for a result whose variables speak for themselves, or for a part of one."""
    with suppress(KeyError, IndexError, ValueError):
        if "layout" in data:
            return findings.embedding_text(phase_summary.of_embedding(data))
        if "fidelity_peak" in data:
            return findings.located_text(phase_summary.of_located(data))
        if "gradient_variance" in data:
            return findings.sweep_text(phase_summary.of_sweep(data))
        if "region_point" in data:
            return "\n".join(findings.phases_text(phase_summary.of_phases(data)))
        if "expected_error" in data:
            shots = data["shots"]
            return f"{int(shots.sum()):,} shots, at most {int(shots.max()):,} a point."
        if "score" in data:
            return findings.scores_text(data)
    return ""
