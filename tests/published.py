"""Published values for the 8-site XXZ study beside ours.

`python -m tests.published` prints the tables of docs/validation.md.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pennylane as qml

import vqad
from vqad.autoencoder import readout
from vqad.models.grid import span

POINTS = {
    "neel": (2, 0.3),
    "ferromagnet": (-2, 0.3),
    "middle_band": (0, 1),
    "large_field": (-2, 4.5),
}


class Row(NamedTuple):
    """`within` is an absolute tolerance, or with `ratio` the largest factor either way."""

    quantity: str
    published: list
    ours: object
    form: str
    within: float
    ratio: bool = False

    def agrees(self):
        ours, published = np.ravel(self.ours), np.array(self.published)
        if self.ratio:
            return (np.abs(np.log(ours / published)) <= np.log(self.within)).all()
        return ours.shape == published.shape and (np.abs(ours - published) <= self.within).all()

    def __str__(self):
        published = ", ".join(
            f"{value:.11g}" if "f" in self.form else f"{value:{self.form}}"
            for value in self.published
        )
        ours = ", ".join(f"{value:{self.form}}" for value in np.ravel(self.ours))
        return f"| {self.quantity} | {published} | {ours} |"


@cache
def plane():
    return vqad.solve(vqad.models.xxz(8), delta=span(-2.5, 2.5, 41), hx=span(0.1, 5, 50))


def at(name):
    return plane().at(delta=POINTS[name][0], hx=POINTS[name][1])


def by_parity(states):
    """The lowest even level and the lowest odd one."""
    even = states.parity == 1
    pair = states.energy, states.other_parity_energy
    return pair[0].where(even, pair[1]), pair[1].where(even, pair[0])


def even_gap(states):
    even = np.char.startswith(states.level_sector.values.astype(str), "Px=+1")
    levels = np.sort(np.where(even, states.levels, np.inf))
    return levels[..., 1] - levels[..., 0]


def ground_states():
    states, names = plane(), list(POINTS)
    even, odd = zip(*(by_parity(at(name)) for name in names[:3]), strict=True)
    yield Row(
        "E₀ with P = +1, first three",
        [-18.451595826, -14.080522484, -9.766757034],
        even,
        ".9f",
        1e-9,
    )
    yield Row(
        "E₀ with P = −1, first three",
        [-17.559228618, -14.080522342, -10.280483149],
        odd,
        ".9f",
        1e-9,
    )
    table = {
        "X": [-0.006, -0.067, -0.235, -0.884],
        "ZZ": [-0.767, 0.996, -0.441, 0.362],
        "YY": [-0.549, -0.004, -0.673, -0.323],
    }
    for pattern, values in table.items():
        yield Row(f"⟨{pattern}⟩", values, [at(n).expectation(pattern) for n in names], ".3f", 5e-4)
    entropy = [vqad.entropy(at(name)) for name in names]
    yield Row("Half-chain entropy, bits", [0.764, 1.0, 1.038, 0.224], entropy, ".3f", 5e-4)
    yield Row("Share of the plane with P = −1", [0.254], (states.parity == -1).mean(), ".3f", 5e-4)
    flips = states.parity.sel(delta=0).diff("hx")
    yield Row(
        "Parity flips along Δ = 0, at hₓ",
        [0.65, 1.85, 2.45, 2.75],
        flips.hx[flips != 0] - 0.05,
        ".2f",
        1e-9,
    )
    yield Row(
        "Parity flips along Δ = −2",
        [0],
        (states.parity.sel(delta=-2).diff("hx") != 0).sum(),
        "d",
        0,
    )
    steps = vqad.neighbour_infidelity(states.at(hx=0.3)).sel(delta=[-1.125, -1])
    yield Row(
        "Neighbour infidelity either side of Δ = −1, hₓ = 0.3", [0.436, 0.733], steps, ".3f", 5e-4
    )
    crossing = vqad.solve(states.model, delta=-1, hx=0.3, levels=6)
    yield Row(
        "Gap in the even sector at Δ = −1, hₓ = 0.3", [0.0426], even_gap(crossing), ".4f", 5e-5
    )


def finite_size():
    fields = span(0.1, 4, 79)
    lines = [vqad.solve(vqad.models.xxz(n), delta=-2, hx=fields, levels=4) for n in (6, 8, 10)]
    chi = [vqad.fidelity_susceptibility(line, "hx") / line.sites for line in lines]
    yield Row("Peak of χ_F/N, at hₓ", [1.55, 1.85, 2.0], [c.idxmax() for c in chi], ".2f", 0.051)
    yield Row("Its height", [0.039, 0.045, 0.051], [c.max() for c in chi], ".3f", 1e-3)
    smallest = [fields[even_gap(line).argmin()] for line in lines]
    yield Row("Smallest even-sector gap, at hₓ", [1.4, 1.7, 1.9], smallest, ".2f", 0.051)
    ends = lines[1].expectation(qml.Z(0) @ qml.Z(7)).values[[0, -1]]
    yield Row("⟨Z₀Z₇⟩ at hₓ = 0.1 and 4", [1, 0], ends, ".2f", 0.02)
    fields = span(2.45, 2.65, 21)
    for boundary, values in (("open", [2.520, 2.531]), ("periodic", [2.567, 2.559])):
        models = [vqad.models.xxz(n, boundary=boundary) for n in (6, 8, 10)]
        scaled = [
            -m.sites * np.subtract(*by_parity(vqad.solve(m, delta=-2, hx=fields))) for m in models
        ]
        crossings = [np.interp(0, difference, fields) for difference in np.diff(scaled, axis=0)]
        yield Row(f"Crossings of N(E₀^odd − E₀^even), {boundary}", values, crossings, ".3f", 2e-3)


def located():
    """The same figures as `vqad.locate` gives them, without a grid to round them to."""
    for boundary, crossings in (("open", [2.52, 2.531]), ("periodic", [2.567, 2.559])):
        options = {"sizes": [6, 8, 10], "boundary": boundary}
        data = vqad.locate(vqad.models.xxz(), delta=-2, hx=[0.5, 4], **options).data.isel(feature=0)
        if boundary == "open":
            yield Row("Open: peak of χ_F", [1.55, 1.85, 2], data.fidelity_peak_place, ".2f", 0.03)
            yield Row("Open: smallest gap", [1.4, 1.7, 1.9], data.gap_minimum_place, ".2f", 0.03)
        ours = data.splitting_crossing_place[1:]
        yield Row(f"{boundary.capitalize()}: splitting crossings", crossings, ours, ".3f", 0.002)


def encoders():
    states = plane()
    trained = vqad.train({name: at(name) for name in POINTS})
    maps, all_ = vqad.scan(trained, states), list(trained.values())
    yield Row("Successes of 12", [12, 12, 11, 12], [e.successes for e in all_], "d", 3)
    medians = [np.median(e.global_cost) for e in all_]
    yield Row(
        "Median final 1 − p₀", [1.5e-3, 1.3e-4, 2.5e-3, 1.3e-4], medians, ".1e", 3, ratio=True
    )
    yield Row(
        "Compressed share, best start",
        [0.18, 0.07, 0.18, 0.44],
        maps.compressed.mean(["delta", "hx"]),
        ".2f",
        0.06,
    )
    cut = states.at(hx=0.3)
    steps = [
        np.abs(np.diff(readout.scores(e.circuit, e.angles[: e.successes], cut), axis=0))
        for e in all_
    ]
    yield Row(
        "Largest step along hₓ = 0.3, mean over starts",
        [0.43, 0.39, 0.29, 0.22],
        [s.max(axis=0).mean() for s in steps],
        ".2f",
        0.06,
    )
    yield Row(
        "Its place, Δ",
        [-1] * 4,
        [-2.4375 + 0.125 * s.mean(axis=1).argmax() for s in steps],
        ".2f",
        0.07,
    )
    yield Row(
        "Median spread over starts",
        [0.11, 0.11, 0.24, 0.08],
        maps.score_spread.median(["delta", "hx"]),
        ".2f",
        2,
        ratio=True,
    )
    random = vqad.controls(all_[0], states).random_score
    yield Row(
        "Random encoders: lowest score, mean of 16",
        [0.34],
        random.min(["delta", "hx"]).mean(),
        ".2f",
        0.08,
    )
    yield Row("Random encoders: points compressed", [0], (random < 0.05).sum(), "d", 0)
    jumps, flips = abs(random.diff("hx")), states.parity.diff("hx") != 0
    yield Row(
        "Their mean jump along hₓ: at a parity flip, elsewhere",
        [0.042, 0.0022],
        [jumps.where(flips).mean(), jumps.where(~flips).mean()],
        ".4f",
        1.6,
        ratio=True,
    )
    line = vqad.solve(states.model, delta=-2, hx=span(0.1, 4, 40))
    scores = vqad.scan(trained, line).score
    ferromagnet, large = scores.sel(reference="ferromagnet"), scores.sel(reference="large_field")
    places = [
        ferromagnet.diff("hx").idxmax() - 0.05,
        np.interp(0, ferromagnet - large, line.grid.axes["hx"]),
    ]
    yield Row(
        "Along Δ = −2: the ferromagnet score's steepest rise, its crossing with large_field",
        [1.85, 1.76],
        places,
        ".2f",
        0.2,
    )


def settings():
    neel = at("neel")

    counts = vqad.sweep(neel, plane(), cost=["local", "global"], trash=[1, 2, 3, 4])
    local, whole = counts.gradient_variance.values.reshape(2, 4)
    yield Row(
        "Gradient variance of the local cost, k = 1 … 4",
        [2.2e-3, 1.1e-3, 6.7e-4, 4.6e-4],
        local,
        ".1e",
        1.25,
        ratio=True,
    )
    yield Row(
        "Global over local variance", [1, 1.07, 0.94, 0.55], whole / local, ".2f", 1.25, ratio=True
    )
    for cost in ("global", "local"):
        runs = vqad.sweep(neel, step_size=[0.03, 0.1, 0.3], cost=cost)
        yield Row(
            f"Successes of 8 at step sizes 0.03, 0.1, 0.3; {cost} cost",
            [8] * 3,
            runs.successes,
            "d",
            2,
        )
    needed = runs.median_steps
    yield Row("Median steps to success, local cost", [88, 60, 54], needed, ".0f", 1.6, ratio=True)
    yield Row("Successes of 8, k = 1 … 4", [8, 8, 7, 2], counts.successes[:4], "d", 4)
    shares = counts.compressed_share[:4]
    yield Row(
        "Compressed share, k = 1 … 4 (published: 0.13 to 0.16)", [0.145] * 4, shares, ".2f", 0.07
    )


TABLES = {
    "Ground states": ground_states,
    "Open ends": finite_size,
    "The same from locate": located,
    "Encoders": encoders,
    "Settings": settings,
}

if __name__ == "__main__":
    for title, rows in TABLES.items():
        print(f"\n## {title}\n\n| Quantity | Published | vqad |\n|---|---|---|", *rows(), sep="\n")
