"""Models that users define: by Pauli patterns with formulas, or by a Python function."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from vqad.errors import InputError
from vqad.models.expression import Expression
from vqad.models.grid import describe
from vqad.models.model import Model, Terms
from vqad.models.operators import Operator, Word, placements


def from_terms(
    terms: Mapping[str, str | float],
    sites: int,
    *,
    boundary: str = "open",
    filling: float | None = None,
    name: str = "custom",
) -> Model:
    """A model from Pauli patterns, each summed over every position of the chain.

    A coefficient is arithmetic in the parameters and the position `i` (from 0).

    >>> from_terms({"ZZ": "-(1 + d * (-1)**i)", "X": "-h"}, sites=10).parameters
    {'d': None, 'h': None}
    """
    formulas = {pattern: Expression(str(text)) for pattern, text in terms.items()}

    def build(model: Model, points: Mapping[str, np.ndarray]) -> Terms:
        for pattern, formula in formulas.items():
            if "i" not in formula.names:
                yield model.pattern(pattern), formula(points)
                continue
            for i, word in enumerate(placements(pattern, model.sites, model.periodic)):
                yield Operator({word: 1.0}), formula({**points, "i": float(i)})

    names = [name for formula in formulas.values() for name in formula.names if name != "i"]
    model = Model(name, sites, boundary, build, dict.fromkeys(names), filling, tuple(terms))
    for pattern in formulas:
        model.pattern(pattern)
    return model


def from_function(
    function: Callable[..., Any],
    sites: int,
    *,
    boundary: str = "open",
    filling: float | None = None,
) -> Model:
    """A model from `function(sites, **parameters)`, which is called once at every grid point.

    It returns a PennyLane operator or a Qiskit SparsePauliOp on wires 0 … sites − 1. Its
    arguments after the first are the parameters. `boundary` says only whether pattern
    observables wrap round; the couplings are the function's own.
    """
    arguments = list(inspect.signature(function).parameters.values())
    if not arguments or any(a.kind in (a.VAR_KEYWORD, a.VAR_POSITIONAL) for a in arguments):
        raise InputError("The function must name its arguments, as in f(sites, h, j=1.0).")
    parameters: dict[str, Any] = {
        a.name: None if a.default is a.empty else a.default
        for a in arguments[1:]
        if a.default is a.empty or isinstance(a.default, float)
    }
    # Other defaults (a lattice's name, a neighbour order) reach the function as they are,
    # unless they are whole numbers that a grid may want to vary.
    whole = {a.name: a.default for a in arguments[1:] if type(a.default) is int}

    def build(model: Model, points: Mapping[str, np.ndarray]) -> Terms:
        count = max(map(len, points.values()), default=1)
        columns: dict[Word, np.ndarray] = defaultdict(lambda: np.zeros(count))
        for p in range(count):
            point: dict[str, Any] = {name: float(values[p]) for name, values in points.items()}
            point |= {name: int(point[name]) for name in whole if point[name].is_integer()}
            returned = function(model.sites, **point)
            try:
                operator = Operator.convert(returned, model.sites)
            except InputError as error:
                raise InputError(f"{model.name} at {describe(point)}: {error}") from None
            for word, weight in operator.weights.items():
                columns[word][p] = weight
        if idle := set(range(model.sites)) - {site for word in columns for site, _ in word}:
            raise InputError(
                f"{model.name} never acts on wire {min(idle)} of {model.sites} sites. "
                "Its first argument is the total number of sites."
            )
        return [(Operator({word: 1.0}), column) for word, column in columns.items()]

    name = getattr(function, "__name__", "custom")
    return Model(name, sites, boundary, build, parameters | whole, filling)
