"""The pieces that figures share: panels on a grid of any dimension, and their marks."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from vqad.models.grid import describe

BLUE, ORANGE, PINK, GREY = "#0072B2", "#D55E00", "#CC79A7", "#777777"
SECTOR = "sector change (a level crossing at this size)"
GREEK = {"delta": "Δ", "kappa": "κ", "lambda": "λ", "alpha": "α", "gamma": "γ", "theta": "θ"}


def plain(text: object) -> str:
    """Users' text, kept from being read as a formula."""
    return str(text).replace("$", r"\$")


def scanned(data: xr.Dataset) -> list[str]:
    """The grid axes that have more than one value."""
    return [str(name) for name, size in data["energy"].sizes.items() if size > 1]


def sliced(
    data: xr.Dataset, keep: Sequence[str], point: Mapping[str, float]
) -> tuple[xr.Dataset, str]:
    """The slice along `keep` nearest to `point`, or else through the middle, and where it lies."""
    index = {
        str(name): int(np.abs(data[name].values - point[str(name)]).argmin())
        if name in point
        else size // 2
        for name, size in data["energy"].sizes.items()
        if name not in keep
    }
    part = data.isel(index)
    return part, describe({symbol(n): float(part[n]) for n in index if data.sizes[n] > 1})


def symbol(axis: str) -> str:
    return GREEK.get(axis, axis)


def sheet(data: xr.Dataset, count: int, columns: int, note: str = "") -> tuple[Figure, list[Axes]]:
    """A figure of `count` lettered panels, headed by the model."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width = 7.0 if columns > 1 else 4.6
    height = rows * min(2.75, 0.8 * width / columns + 0.25) + 0.6
    figure = Figure(figsize=(width, height), layout="constrained")
    panels = [figure.add_subplot(rows, columns, k + 1) for k in range(count)]
    fixed = {
        symbol(str(n)): float(data[n][0]) for n, size in data["energy"].sizes.items() if size == 1
    }
    shape = "ring" if data.attrs["boundary"] == "periodic" else "open chain"
    words = [data.attrs["model"], f"{data.attrs['sites']} sites", shape, describe(fixed), note]
    figure.suptitle(plain(", ".join(filter(None, words))))
    return figure, panels


def title(panels: Sequence[Axes], k: int, text: str, **style: Any) -> None:
    letter = f"({chr(ord('a') + k)}) " if 1 < len(panels) <= 26 else ""
    panels[k].set_title(letter + text, loc="left", y=1.0, **style)


def legend(figure: Figure) -> None:
    """One legend below the panels, for every kind of mark in them."""
    entries: dict[str, Any] = {}
    for panel in figure.axes:
        handles, labels = panel.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        columns = 1 if figure.get_figwidth() < 5 else 2 if len(entries) == 4 else 3
        figure.legend(
            list(entries.values()), list(entries), loc="outside lower center", ncols=columns
        )


def heat(panel: Axes, values: xr.DataArray, **style: Any) -> Any:
    """A map with its first axis across."""
    across, up = map(str, values.dims)
    panel.set(xlabel=symbol(across), ylabel=symbol(up))
    edges = _edges(values[across].values), _edges(values[up].values)
    return panel.pcolormesh(*edges, values.values.T, rasterized=True, **style)


def curve(panel: Axes, values: xr.DataArray, **style: Any) -> None:
    """A line along the first dimension, one for each entry of any second."""
    axis = str(values.dims[0])
    panel.plot(values[axis].values, values.values, **style)
    panel.set_xlabel(symbol(axis))
    panel.margins(x=0.02)


def mark_sectors(panel: Axes, part: xr.Dataset) -> None:
    """Draw where the ground state changes its symmetry sector."""
    sector = part["sector"].values
    edges = [_edges(part[name].values) for name in part["sector"].dims]
    if sector.ndim == 1:
        places = edges[0][1:-1][sector[1:] != sector[:-1]]
        if places.size:
            style = {"colors": GREY, "linewidth": 0.6, "linestyles": ":", "label": SECTOR}
            panel.vlines(places, 0, 1, transform=panel.get_xaxis_transform(), **style)  # type: ignore[arg-type]
        return
    x, y = edges
    segments = [
        [(x[i + 1], y[j]), (x[i + 1], y[j + 1])] for i, j in np.argwhere(sector[1:] != sector[:-1])
    ]
    segments += [
        [(x[i], y[j + 1]), (x[i + 1], y[j + 1])]
        for i, j in np.argwhere(sector[:, 1:] != sector[:, :-1])
    ]
    if segments:
        lines = LineCollection(
            segments, colors="#bbbbbb", linewidths=0.7, capstyle="projecting", label=SECTOR
        )
        panel.add_collection(lines, autolim=False)


def mark_degenerate(panel: Axes, part: xr.Dataset) -> None:
    """Dot the points whose state was chosen by the rule for ties."""
    flags = part["degenerate"]
    if flags.any():
        place = [
            part[n].values[i] for n, i in zip(flags.dims, np.nonzero(flags.values), strict=True)
        ]
        across, up = place if len(place) == 2 else (place[0], part["score"].values[flags.values])
        style = {"markersize": 2.5, "markeredgewidth": 0, "zorder": 4, "label": "degenerate level"}
        panel.plot(across, up, ".", color=PINK, scalex=False, scaley=False, **style)  # type: ignore[arg-type]


def mark_references(
    panel: Axes, axes: Sequence[str], points: Sequence[Mapping[str, float]]
) -> None:
    """Star the training states that lie in view."""
    limits = panel.get_xlim(), panel.get_ylim()
    for point in points:
        place = [point[name] for name in axes]
        if all(min(ends) <= value <= max(ends) for value, ends in zip(place, limits, strict=False)):
            across, up = (*place, 0.0)[:2]
            panel.plot(
                across,
                up,
                "*",
                color=ORANGE,
                markersize=9,
                clip_on=False,
                zorder=5,
                label="reference",
                path_effects=[withStroke(linewidth=1.8, foreground="white")],
                scalex=False,
                scaley=False,
            )


def _edges(centres: np.ndarray) -> np.ndarray:
    middles = (centres[1:] + centres[:-1]) / 2
    return np.array([2 * centres[0] - middles[0], *middles, 2 * centres[-1] - middles[-1]])
