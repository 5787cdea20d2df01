"""Phase diagrams of quantum models by variational quantum anomaly detection.

Names load on first use, so importing the package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vqad.errors import (
    ConvergenceError,
    InputError,
    UnconvergedWarning,
    UntrainedWarning,
    VqadError,
)
from vqad.support.display import DRAWERS

if TYPE_CHECKING:
    from vqad import models
    from vqad.autoencoder.encoder import Encoder, load_encoder
    from vqad.hardware.preparation import Preparation, load_preparation
    from vqad.loaders.states import load_shadows, load_states
    from vqad.states import States
    from vqad.states.observables import entropy, fidelity_susceptibility, neighbour_infidelity
    from vqad.study.outputs import export
    from vqad.study.results import load_results
    from vqad.study.run import run
    from vqad.support.cluster import on_cluster
    from vqad.support.progress import show_progress
    from vqad.workflows.agreement import agreement
    from vqad.workflows.boundaries import boundaries
    from vqad.workflows.budget import budget
    from vqad.workflows.discover import discover
    from vqad.workflows.distances import distances
    from vqad.workflows.elsewhere import export_circuits, load_counts
    from vqad.workflows.embed import embed
    from vqad.workflows.follow import cancel, fetch, status
    from vqad.workflows.images import embed_images
    from vqad.workflows.labels import phase_labels
    from vqad.workflows.locate import locate
    from vqad.workflows.prepare import prepare
    from vqad.workflows.scan import controls, reconstruction_fidelity, scan
    from vqad.workflows.solve import solve
    from vqad.workflows.submit import submit
    from vqad.workflows.sweep import sweep
    from vqad.workflows.train import train

__version__ = "0.1.0"

__all__ = [
    "ConvergenceError",
    "Encoder",
    "InputError",
    "Preparation",
    "States",
    "UnconvergedWarning",
    "UntrainedWarning",
    "VqadError",
    "agreement",
    "boundaries",
    "budget",
    "cancel",
    "controls",
    "discover",
    "distances",
    "embed",
    "embed_images",
    "entropy",
    "export",
    "export_circuits",
    "fetch",
    "fidelity_susceptibility",
    "load_counts",
    "load_encoder",
    "load_preparation",
    "load_results",
    "load_shadows",
    "load_states",
    "locate",
    "models",
    "neighbour_infidelity",
    "on_cluster",
    "phase_labels",
    "prepare",
    "reconstruction_fidelity",
    "run",
    "scan",
    "show_progress",
    "solve",
    "status",
    "submit",
    "sweep",
    "train",
]

_HOMES = {
    "autoencoder.encoder": ["Encoder", "load_encoder"],
    "states": ["States"],
    "states.observables": ["entropy", "fidelity_susceptibility", "neighbour_infidelity"],
    "study.results": ["load_results"],
    "study.run": ["run"],
    "support.cluster": ["on_cluster"],
    "support.progress": ["show_progress"],
    "hardware.preparation": ["Preparation", "load_preparation"],
    "workflows.boundaries": ["boundaries"],
    "workflows.budget": ["budget"],
    "workflows.discover": ["discover"],
    "workflows.labels": ["phase_labels"],
    "workflows.locate": ["locate"],
    "workflows.sweep": ["sweep"],
    "workflows.agreement": ["agreement"],
    "workflows.distances": ["distances"],
    "workflows.embed": ["embed"],
    "workflows.images": ["embed_images"],
    "loaders.states": ["load_shadows", "load_states"],
    "study.outputs": ["export"],
    "workflows.elsewhere": ["export_circuits", "load_counts"],
    "workflows.follow": ["cancel", "fetch", "status"],
    "workflows.submit": ["submit"],
    "workflows.prepare": ["prepare"],
    "workflows.scan": ["controls", "reconstruction_fidelity", "scan"],
    "workflows.solve": ["solve"],
    "workflows.train": ["train"],
}


DRAWERS.update(
    plot=lambda result: import_module("vqad.report.show").plot(result),
    text=lambda result: import_module("vqad.report.show").text(result),
)


def __getattr__(name: str) -> Any:
    if name == "models":
        return import_module("vqad.models")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"vqad.{home}"), name)
    raise AttributeError(f"module 'vqad' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
