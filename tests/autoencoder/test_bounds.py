"""Inequalities that hold for every encoder and state."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vqad
from tests import twins
from vqad.autoencoder.ansatz import Ansatz

SLACK = 1e-10


@st.composite
def cases(draw):
    """A random encoder, and states that run from one it compresses to ones it does not."""
    name = draw(st.sampled_from(["hardware-efficient", "trash-star"]))
    trash = draw(st.lists(st.integers(0, 4), min_size=1, max_size=4, unique=True))
    circuit = Ansatz(name, 5, layers=draw(st.integers(1, 3)), trash=trash).circuit
    seed = draw(st.integers(0, 1000))
    angles = np.random.default_rng(seed).uniform(-np.pi, np.pi, (1, circuit.size))
    encoder = vqad.Encoder(circuit, angles, np.zeros(1), np.zeros((1, 1)))
    compressed = encoder.qnode()(np.eye(32))[:, 0].argmax()
    vectors = np.eye(32)[compressed] + np.geomspace(0.01, 10, 8)[:, None] * twins.random_vectors(
        8, 5, seed
    )
    return encoder, twins.as_states(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def check_bounds(encoder, states, anchor):
    result, k = vqad.scan(encoder, states), len(encoder.trash)
    score, missed = result.score, result.global_cost
    assert (score <= missed + SLACK).all()
    assert (missed <= k * score + SLACK).all()
    assert (vqad.reconstruction_fidelity(encoder, states) >= (1 - missed) ** 2 - SLACK).all()
    assert ((1 - missed) ** 2 >= (1 - k * score).clip(0) ** 2 - SLACK).all()
    epsilon = vqad.scan(encoder, anchor).global_cost.item()
    assert (score <= 1 - (states.overlaps(anchor) - np.sqrt(epsilon)).clip(0) ** 2 + SLACK).all()
    mean = (result.weight_probability * result.weight).sum("weight")
    assert (mean / k).values == pytest.approx(score.values, abs=1e-12)


@given(cases())
def test_random_encoders(case):
    encoder, states = case
    check_bounds(encoder, states, states.at(n=0))


@pytest.mark.parametrize("name", ["neel", "ferromagnet"])
def test_trained_encoders(name, encoders, plane):
    point = encoders[name].origin.points[0]
    check_bounds(encoders[name], plane, plane.at(delta=point["delta"], hx=point["hx"]))


def test_there_is_no_lower_bound(encoders, plane):
    result = vqad.scan(encoders["neel"], plane)
    assert (result.compressed & (result.infidelity > 1 - 1e-9)).any()


@given(st.floats(-2.5, 2.5), st.floats(0.1, 5))
def test_the_slope_is_at_most_the_root_of_the_susceptibility(encoders, delta, hx):
    states = vqad.solve(vqad.models.xxz(8), delta=delta, hx=[hx, hx + 1e-3])
    slope = abs(vqad.scan(encoders, states).score.diff("hx")).max() / 1e-3
    assert not slope > np.sqrt(vqad.fidelity_susceptibility(states, "hx")[0]) + 1e-4


def test_all_angles_zero(encoders, plane):
    assert vqad.controls(encoders["neel"], plane).identity_score.values == pytest.approx(0.5)
    tilted = vqad.solve(vqad.models.xxz(8, hz=0.1), delta=[-2, 0, 2], hx=[0.3, 3])
    expected = (1 - tilted.expectation([([0], np.diag([1, -1]))])) / 2
    found = vqad.controls(encoders["neel"], tilted).identity_score
    assert found.values == pytest.approx(expected.values)
