"""Newton's method for an eigenvector that is already nearly right.

The residual is computed in double precision. The correction needs only a few digits, so
preconditioned conjugate gradients find it in single precision, at half the cost.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from vqad.solvers.exact.lanes import Terms, dot, in_lanes, times
from vqad.support.machine import checkpoint

ROUNDS = 5
STEPS = 120


def refine(
    terms: Terms, coefficients: np.ndarray, guesses: np.ndarray, tolerance: np.ndarray, lanes: int
) -> np.ndarray:
    """Unit vectors whose residuals should have fallen to `tolerance`; the caller checks."""
    checkpoint()
    with jax.enable_x64():
        padded = in_lanes(coefficients, lanes), terms.padded(guesses, lanes)
        vectors = _refine(terms.arrays, *padded, in_lanes(tolerance, lanes))
    return terms.unpadded(vectors, len(guesses))


def _ratio(top: jax.Array, bottom: jax.Array, where: Any = True) -> jax.Array:
    return jnp.where(where & (bottom > 0), top / bottom, 0)


@jax.jit
def _refine(terms: Any, coefficients: jax.Array, guesses: jax.Array, tolerance: jax.Array) -> Any:
    single = jnp.complex64 if jnp.iscomplexobj(guesses) else jnp.float32
    coarse = [(columns, values.astype(single)) for columns, values in terms]
    rows = jnp.arange(len(guesses), dtype=jnp.uint32)
    diagonals = jnp.stack([(v.real * (c == rows)).sum(axis=0) for c, v in terms], axis=1)
    diagonal = diagonals @ coefficients

    def improve(carry: Any) -> Any:
        count, vectors, _ = carry
        image = times(terms, coefficients, vectors)
        energy = _ratio(dot(vectors, image), dot(vectors, vectors))
        residual = energy * vectors - image
        size = jnp.sqrt(dot(residual, residual))
        # A round squares the error at best, and gains no more digits than single precision has.
        needed = 0.7 * _ratio(tolerance, size)
        reachable = jnp.clip(size * _ratio(1e-8, tolerance), 2e-5, 0.1)
        above = diagonal - energy
        correction = _conjugate_gradients(
            coarse,
            coefficients.astype(jnp.float32),
            energy.astype(jnp.float32),
            _ratio(1.0, above + 0.02 * jnp.abs(energy)).astype(jnp.float32),
            (residual * _ratio(1.0, size, size > tolerance)).astype(single),
            jnp.maximum(needed, reachable).astype(jnp.float32),
        )
        return count + 1, vectors + size * correction, ((size > tolerance) & (reachable > needed)).any()

    def unfinished(carry: Any) -> Any:
        return (carry[0] < ROUNDS) & carry[2]

    return jax.lax.while_loop(unfinished, improve, (0, guesses, True))[1]


def _conjugate_gradients(
    terms: Any,
    coefficients: jax.Array,
    energy: jax.Array,
    scaling: jax.Array,
    right: jax.Array,
    goal: jax.Array,
) -> jax.Array:
    """Solve (H − energy) t = right. A lane stops at its goal, or where H − energy is not positive."""

    def step(carry: Any) -> Any:
        count, solution, residual, direction, weight, active = carry
        image = times(terms, coefficients, direction) - energy * direction
        length = _ratio(weight, dot(direction, image), active)
        solution, residual = solution + length * direction, residual - length * image
        active = (length > 0) & (dot(residual, residual) > goal**2)
        scaled = scaling * residual
        new_weight = dot(residual, scaled)
        direction = scaled + _ratio(new_weight, weight, active) * direction
        return count + 1, solution, residual, direction, new_weight, active

    def unfinished(carry: Any) -> Any:
        return (carry[0] < STEPS) & carry[5].any()

    weight = dot(right, scaling * right)
    start = 0, jnp.zeros_like(right), right, scaling * right, weight, weight > 0
    return jax.lax.while_loop(unfinished, step, start)[1]
