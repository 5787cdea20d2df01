"""The verb `solve`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vqad.errors import InputError
from vqad.models import Grid, Model
from vqad.solvers import exact
from vqad.states import DenseStates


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
    return exact.solve(problem, cache=None if cache is None else Path(cache), cache_gb=cache_gb)


def state_at(states: DenseStates, point: Mapping[str, float]) -> DenseStates:
    """The ground state at `point`: taken from `states` if it is there, or else solved.

    If it is degenerate, it follows the nearest state of the grid.
    """
    grid = states.grid
    nearest = {name: grid.nearest(name, point[name]) for name in grid.axes}
    closest = states.at(**{name: grid.axes[name].flat[i] for name, (i, _) in nearest.items()})
    if point.keys() == grid.axes.keys() and all(found for _, found in nearest.values()):
        return closest
    assert states.model is not None
    problem = exact.Problem(states.model, Grid.of(point), beside=grid)
    return exact.solve(problem, guide=closest.vectors().values)
