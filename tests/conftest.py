import jax
import pytest
from hypothesis import settings

import vqad
from vqad.models.grid import span

jax.config.update("jax_numpy_rank_promotion", "raise")
settings.register_profile("vqad", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("vqad")


@pytest.fixture(scope="session")
def plane():
    """The published study's ground states."""
    return vqad.solve(vqad.models.xxz(8), delta=span(-2.5, 2.5, 41), hx=span(0.1, 5, 50))


@pytest.fixture(scope="session")
def encoders(plane):
    references = vqad.models.CATALOGUE["xxz"].references
    return vqad.train({name: plane.at(delta=d, hx=h) for name, (d, h) in references.items()})
