"""The Lanczos method in JAX, for several Hamiltonians of one sector at once.

There is no reorthogonalisation and no stored basis: a second pass rebuilds the Ritz vector.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.linalg import lapack

from vqad.solvers.exact.lanes import Terms, dot, in_lanes, times
from vqad.support.machine import ONE_CORE, checkpoint

MAX_STEPS = 20_000
CHUNK = 64


def lowest(
    terms: Terms,
    coefficients: np.ndarray,
    starts: np.ndarray,
    tolerance: np.ndarray,
    lanes: int,
    *,
    lifted: np.ndarray | None,
    lift: np.ndarray,
    vectors: bool,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The lowest energy that each start reaches and, if asked for, its unit vector.

    An energy is NaN if its residual never fell to `tolerance`. The states `lifted`, of shape
    (points, states, dim), are first raised in energy by `lift`.
    """
    start = terms.padded(starts / np.linalg.norm(starts, axis=1, keepdims=True), lanes)

    def initial() -> Any:
        zeros = np.zeros_like(start)
        return jax.device_put((zeros, start.copy(), zeros.copy()))

    with jax.enable_x64():
        raised = None if lifted is None else jax.device_put(terms.padded(lifted, lanes))
        operator = (
            terms.double,
            in_lanes(coefficients, lanes),
            raised,
            in_lanes(lift[:, None, None], lanes),
        )
        energies, weights = _converge(operator, initial(), tolerance, lanes)
        if not vectors:
            return energies, None
        state = initial()
        for first in range(0, len(weights), CHUNK):
            state, _ = _run(operator, state, weights[first : first + CHUNK])
    return energies, terms.unpadded(state[2], len(starts))


def _converge(
    operator: Any, state: Any, tolerance: np.ndarray, lanes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Step until every point has converged; return the energies and Ritz weights."""
    energies, excess = np.full(len(tolerance), np.nan), np.full(len(tolerance), np.nan)
    found: dict[int, np.ndarray] = {}
    record, steps = np.empty((0, 2, lanes)), 10
    while len(found) < len(tolerance):
        state, more = _run(operator, state, np.zeros((steps, lanes)))
        record = np.concatenate([record, np.asarray(more)[:steps]])
        before = excess.copy()
        for p in set(range(len(tolerance))) - set(found):
            energy, residual, vector = _ritz(record[:, 0, p], record[:, 1, p], tolerance[p])
            excess[p] = np.log(max(residual / tolerance[p], 1))
            if not excess[p] or len(record) >= MAX_STEPS:
                energies[p], found[p] = np.nan if excess[p] else energy, vector
        # Look again when the points should have converged. Left far past that, they grow ghosts.
        pending = excess > 0
        rate = np.fmax((before - excess)[pending] / steps, 0.3)
        due = np.median(excess[pending] / rate) if pending.any() else 0
        steps = int(min(CHUNK, max(4, len(record) / 16, min(due + 1, 30))))
    weights = np.zeros((max(map(len, found.values())), lanes))
    for p, vector in found.items():
        weights[: len(vector), p] = vector
    return energies, weights


def _ritz(alpha: np.ndarray, beta: np.ndarray, tolerance: float) -> tuple[float, float, np.ndarray]:
    """The lowest Ritz value, its residual, and its vector in the Lanczos basis."""
    if (exhausted := np.flatnonzero(beta <= tolerance)).size:
        alpha, beta = alpha[: exhausted[0] + 1], beta[: exhausted[0] + 1]
    if len(alpha) == 1:
        return alpha[0], beta[0], np.ones(1)
    _, values, block, split, _ = lapack.dstebz(alpha, beta[:-1], 2, 0, 0, 1, 1, 0, "B")
    vector = lapack.dstein(alpha, beta[:-1], values[:1], block, split)[0][:, 0]
    return values[0], abs(beta[-1] * vector[-1]), vector


def _run(operator: Any, state: Any, weights: np.ndarray) -> Any:
    checkpoint()
    padded = np.zeros((CHUNK, weights.shape[1]))
    padded[: len(weights)] = weights
    return _advance(operator, state, padded, len(weights))


@jax.jit(donate_argnums=1, compiler_options=ONE_CORE)
def _advance(operator: Any, state: Any, weights: jax.Array, steps: int) -> Any:
    """Take `steps` steps, adding up the Lanczos vectors with `weights`. Also returns α and β."""
    terms, coefficients, lifted, lift = operator

    # The next vector is carried unnormalised, so that β is the norm of the very numbers that it
    # divides. A compiler may round two copies of one expression differently, and where β is
    # small that lets Ritz values drift below the spectrum.
    def step(k: jax.Array, carry: Any) -> Any:
        (previous, raw, total), alphas, betas = carry
        beta = jnp.sqrt(dot(raw, raw))
        scale = jnp.where(beta > 1e-100, 1 / beta, 0)
        vector = scale * raw
        image = times(terms, coefficients, vector) - beta * previous
        if lifted is not None:
            overlaps = (lifted.conj() * vector[None]).sum(axis=1, keepdims=True)
            image += (lift * overlaps * lifted).sum(axis=0)
        alpha = dot(vector, image)
        state = vector, image - alpha * vector, total + weights[k][None] * vector
        return state, alphas.at[k].set(alpha[0]), betas.at[k].set(beta[0])

    empty = jnp.zeros((CHUNK + 1, weights.shape[1]))
    state, alphas, betas = jax.lax.fori_loop(0, steps, step, (state, empty, empty))
    betas = betas.at[steps].set(jnp.sqrt(dot(state[1], state[1]))[0])
    return state, jnp.stack([alphas[:-1], betas[1:]], axis=1)
