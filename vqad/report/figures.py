"""Which figures a run has, and their files."""

from pathlib import Path
from typing import Any

import xarray as xr

from vqad.support import progress
from vqad.support.files import atomic

NAMES = ("anomaly_maps", "observables", "cuts", "controls", "training")
FORMATS = ("png", "pdf")
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 9,
    "axes.linewidth": 0.6,
    "lines.linewidth": 1.3,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
}


def files(folder: Path) -> list[Path]:
    """Every file that `draw` may write."""
    return [folder / f"{name}.{kind}" for name in NAMES for kind in FORMATS]


def draw(data: xr.Dataset, folder: Path) -> list[Path]:
    """Write the figures that these results allow, and return their paths."""
    from matplotlib import style

    from vqad.report import panels, plots

    names = [name for name in NAMES if "score" in data or name == "observables"]
    if not panels.scanned(data):
        names = [name for name in names if name == "training"]
    advance, written = progress.task("Figures", len(names)), []
    with style.context(["default", STYLE]):
        for name in names:
            figure = getattr(plots, name)(data)
            figure.get_layout_engine().execute(figure)
            figure.set_layout_engine(None)  # laying out is the slow part, so do it once
            for kind in FORMATS:
                written.append(folder / f"{name}.{kind}")
                with atomic(written[-1]) as partial:
                    figure.savefig(partial)
            advance(1)
    return written
