"""The built-in models, each with a default plane and references.

X, Y and Z are Pauli matrices, S = σ/2 and n = (1 − Z)/2. Keyword arguments give parameters
a default value.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from vqad.models.custom import from_terms
from vqad.models.model import Model, Terms
from vqad.models.operators import Operator


def xxz(sites: int = 8, *, boundary: str = "open", **defaults: float) -> Model:
    """j Σ(XX + YY + delta ZZ) + hx ΣX + hz ΣZ; j = 1, hz = 0"""
    terms = {"XX": "j", "YY": "j", "ZZ": "j * delta", "X": "hx", "Z": "hz"}
    return _chain("xxz", terms, sites, boundary, {"j": 1.0, "hz": 0.0, **defaults})


def tfim(sites: int = 8, *, boundary: str = "open", **defaults: float) -> Model:
    """−ΣZZ − h ΣX"""
    return _chain("tfim", {"ZZ": "-1", "X": "-h"}, sites, boundary, defaults)


def annni(sites: int = 8, *, boundary: str = "open", **defaults: float) -> Model:
    """−ΣZZ + kappa ΣZIZ − h ΣX"""
    return _chain("annni", {"ZZ": "-1", "ZIZ": "kappa", "X": "-h"}, sites, boundary, defaults)


def mixed_ising(sites: int = 8, *, boundary: str = "open", **defaults: float) -> Model:
    """ΣZZ − gx ΣX − gz ΣZ"""
    return _chain("mixed-ising", {"ZZ": "1", "X": "-gx", "Z": "-gz"}, sites, boundary, defaults)


def cluster(sites: int = 8, *, boundary: str = "open", **defaults: float) -> Model:
    """−ΣZXZ − h1 ΣX − h2 ΣXX"""
    return _chain("cluster", {"ZXZ": "-1", "X": "-h1", "XX": "-h2"}, sites, boundary, defaults)


def j1j2(sites: int = 8, *, boundary: str = "open", **defaults: float) -> Model:
    """Σ S_i·S_{i+1} + j2 Σ S_i·S_{i+2}, spin ½"""
    terms = {a + a: "1 / 4" for a in "XYZ"} | {f"{a}I{a}": "j2 / 4" for a in "XYZ"}
    return _chain("j1j2", terms, sites, boundary, defaults)


def bose_hubbard(sites: int = 8, *, boundary: str = "open", **defaults: float) -> Model:
    """−Σ(1 − d(−1)^i)(b†b + h.c.) + v Σnn; hard-core, half filling"""
    hopping = "-(1 - d * (-1)**i) / 2"
    terms = {"XX": hopping, "YY": hopping}
    terms |= {"II": "v / 4", "ZI": "-v / 4", "IZ": "-v / 4", "ZZ": "v / 4"}
    model = from_terms(terms, sites, boundary=boundary, filling=0.5, name="bose-hubbard")
    return replace(model, patterns=()).with_defaults(**defaults)


def rydberg(sites: int = 7, *, boundary: str = "open", **defaults: float) -> Model:
    """½ΣX − detuning Σn + Σ_{i<j} (radius/|j−i|)^6 n_i n_j"""
    model = Model("rydberg", sites, boundary, _rydberg, {"detuning": None, "radius": None})
    return model.with_defaults(**defaults)


def _rydberg(model: Model, points: Mapping[str, np.ndarray]) -> Terms:
    blockade = []
    for i, j in combinations(range(model.sites), 2):
        distance = min(j - i, model.sites - j + i) if model.periodic else j - i
        zi, zj, weight = (i, "Z"), (j, "Z"), distance**-6.0 / 4
        blockade += [((), weight), ((zi,), -weight), ((zj,), -weight), ((zi, zj), weight)]
    yield model.pattern("X"), 0.5
    yield model.pattern("I") * 0.5 + model.pattern("Z") * -0.5, -points["detuning"]
    yield Operator.sum(blockade), points["radius"] ** 6


def spin1(sites: int = 8, *, boundary: str = "open", **defaults: float) -> Model:
    """Σ S_i·S_{i+1} + j2 Σ S_i·S_{i+2} + d Σ(Sᶻ)² − h ΣSᶻ, spin 1; j2 = d = h = 0"""
    parameters = dict.fromkeys(("j2", "d", "h"), 0.0)
    model = Model("spin1", sites, boundary, _spin1, parameters, patterns=("Q",), local_dim=3)
    return model.with_defaults(**defaults)


def _spin1(model: Model, points: Mapping[str, np.ndarray]) -> Terms:
    for letter in "XYZ":
        yield model.pattern(2 * letter), 1.0
        if model.sites > 2:
            yield model.pattern(f"{letter}I{letter}"), points["j2"]
    yield model.pattern("Q"), points["d"]
    yield model.pattern("Z"), -points["h"]


def _chain(
    name: str, terms: Mapping[str, str], sites: int, boundary: str, defaults: Mapping[str, float]
) -> Model:
    return from_terms(terms, sites, boundary=boundary, name=name).with_defaults(**defaults)


@dataclass(frozen=True)
class Entry:
    """A built-in model with the study that `vqad run NAME` makes of it.

    `plane` gives (start, stop, points) for each axis; `references` give a value for each,
    and are only suggestions: a run that names none finds its own.
    """

    make: Callable[..., Model]
    plane: Mapping[str, tuple[float, float, int]]
    references: Mapping[str, tuple[float, ...]]
    trash: int | list[int] = 2

    @property
    def hamiltonian(self) -> str:
        return str(self.make.__doc__)


CATALOGUE = {
    "xxz": Entry(
        xxz,
        {"delta": (-2.5, 2.5, 41), "hx": (0.1, 6.0, 60)},
        {
            "neel": (2.0, 0.3),
            "ferromagnet": (-2.0, 0.3),
            "middle_band": (0.0, 1.0),
            "large_field": (-2.0, 4.5),
        },
    ),
    "tfim": Entry(tfim, {"h": (0.02, 2.0, 100)}, {"ferromagnet": (0.2,), "paramagnet": (1.8,)}),
    "annni": Entry(
        annni,
        {"kappa": (0.0, 1.0, 41), "h": (0.05, 2.0, 40)},
        {"ferromagnet": (0.1, 0.2), "antiphase": (0.9, 0.1), "paramagnet": (0.3, 1.8)},
    ),
    "mixed-ising": Entry(
        mixed_ising,
        {"gx": (0.05, 1.5, 30), "gz": (0.0, 3.0, 41)},
        {"antiferromagnet": (0.2, 0.3), "paramagnet": (1.2, 2.7)},
    ),
    "cluster": Entry(
        cluster,
        {"h1": (0.05, 2.0, 40), "h2": (-2.0, 2.0, 41)},
        {"cluster": (0.1, 0.0), "paramagnet": (1.8, 1.0), "antiferromagnet": (0.2, -1.8)},
    ),
    "bose-hubbard": Entry(
        bose_hubbard,
        {"d": (-0.9, 0.9, 37), "v": (0.0, 8.0, 41)},
        {"even_dimers": (-0.8, 0.4), "odd_dimers": (0.8, 0.4), "density_wave": (0.0, 8.0)},
    ),
    "rydberg": Entry(
        rydberg,
        {"detuning": (-1.0, 4.0, 41), "radius": (0.8, 2.8, 41)},
        {"disordered": (-0.75, 1.2), "period_2": (3.5, 1.5), "period_3": (3.5, 2.5)},
        trash=[2, 3],  # the ends of the chain look the same in both ordered phases
    ),
    "j1j2": Entry(j1j2, {"j2": (0.0, 1.0, 101)}, {"heisenberg": (0.0,), "dimer": (0.5,)}),
    "spin1": Entry(spin1, {"h": (0.0, 1.0, 41)}, {"haldane": (0.3,)}),
}
