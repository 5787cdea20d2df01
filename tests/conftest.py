import sys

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


@pytest.fixture(autouse=True, scope="session")
def only_loopback():
    """Fail any test that looks up or connects to another host."""

    def guard(event, arguments):
        if event == "socket.getaddrinfo":
            host = arguments[0]
        elif event == "socket.connect" and isinstance(arguments[1], tuple):
            host = arguments[1][0]
        else:
            return
        if host not in ("127.0.0.1", "localhost", "::1", None):
            pytest.fail(f"a test tried to reach {host}")

    sys.addaudithook(guard)


@pytest.fixture(scope="session")
def lopsided():
    """A short line of states, and an encoder whose two trash qubits read very differently."""
    model = vqad.models.from_terms({"ZZ": "-0.5", "X": "-0.4 - 0.1 * i", "Z": "h * (i - 1)"}, 4)
    states = vqad.solve(model, h=span(-1, 1, 9))
    return vqad.train(states.at(h=-1), layers=2, trash=[3, 0]), states
