"""The verb `solve`."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from vqad.errors import InputError
from vqad.models import Grid, Model
from vqad.solvers import exact
from vqad.states import DenseStates, States


def solve(
    model: Model,
    grid: Mapping[str, Any] | None = None,
    /,
    *,
    levels: int = 1,
    cache: str | os.PathLike[str] | None = None,
    cache_gb: float = exact.CACHE_GB,
    **axes: Any,
) -> DenseStates:
    """The exact ground state of `model` at every point of a grid.

    Each keyword is a parameter of the model with a sequence of values (a dimension of the
    result) or one number. `grid` takes the same as a mapping, for names such as `lambda`.

    Args:
        levels: how many of the lowest energies to return as `states.levels`.
        cache: a folder that keeps the states, so that the same call resumes or returns at
            once. By default they live in a temporary folder as long as the result does.
        cache_gb: a grid whose states need more disk than this is refused.

    >>> import vqad
    >>> states = vqad.solve(vqad.models.tfim(sites=6), h=[0.5, 1.0, 1.5])
    >>> round(float(states.energy.sel(h=1.0)), 6)
    -7.29623
    """
    if not isinstance(model, Model):
        raise InputError(
            "solve() needs a model, such as vqad.models.xxz(sites=8) or "
            f"vqad.models.from_function(f, sites=8), but got {type(model).__name__}."
        )
    problem = exact.Problem(model, Grid.of({**(grid or {}), **axes}), levels=levels)
    root = None if cache is None else Path(cache)
    exact.require_room(problem, root, cache_gb)
    return exact.solve(problem, root and root / f"states-{problem.key}")


def states_on(states: States, points: Grid) -> States:
    """The ground states at `points`, which give every parameter of the model behind `states`.

    They are taken from `states` if all are there, and are otherwise solved. Where they are
    degenerate, they follow the nearest state of the grid.
    """
    grid, model = states.grid, states.model
    assert model is not None
    others = [name for name in points.axes if name not in grid.axes]
    if all((points.axes[name] == model.parameters[name]).all() for name in others):
        with suppress(InputError):
            return states.at(**{name: points.axes[name] for name in grid.axes})
    first = points.point(0)
    nearest = {
        name: values.flat[grid.nearest(name, first[name])[0]] for name, values in grid.axes.items()
    }
    return exact.solve(
        exact.Problem(model, points, beside=grid), guide=states.at(**nearest).whole()[0]
    )
