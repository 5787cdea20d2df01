"""Newton's method for an eigenvector that is already nearly right.

The residual is computed in double precision. The correction needs only a few digits, so
preconditioned conjugate gradients find it in single precision, at half the cost.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from vqad.solvers.exact.lanes import Terms, dot, in_lanes, times
from vqad.solvers.exact.spectra import RESIDUAL
from vqad.support.machine import ONE_CORE, checkpoint

ROUNDS = 5
STEPS = 120


def refine(
    terms: Terms, coefficients: np.ndarray, guesses: np.ndarray, tolerance: np.ndarray, lanes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Energies, unit vectors and residuals. The caller checks that those fell to `tolerance`."""
    checkpoint()
    with jax.enable_x64():
        padded = in_lanes(coefficients, lanes), terms.padded(guesses, lanes)
        energy, vectors, residual = _refine(
            terms.double,
            terms.single,
            terms.diagonals,
            *padded,
            in_lanes(tolerance[:, None], lanes),
        )
    count = len(guesses)
    return (
        np.array(energy)[0, :count],
        terms.unpadded(vectors, count),
        np.array(residual)[0, :count],
    )


def _ratio(top: jax.Array | float, bottom: jax.Array, where: Any = True) -> jax.Array:
    return jnp.where(where & (bottom > 0), top / bottom, 0)


@jax.jit(compiler_options=ONE_CORE)
def _refine(
    terms: Any,
    coarse: Any,
    diagonals: jax.Array,
    coefficients: jax.Array,
    guesses: jax.Array,
    tolerance: jax.Array,
) -> Any:
    single = jnp.complex64 if jnp.iscomplexobj(guesses) else jnp.float32
    diagonal = diagonals @ coefficients.astype(jnp.float32)

    def improve(carry: Any) -> Any:
        count, _, vectors, _ = carry
        image = times(terms, coefficients, vectors)
        length = dot(vectors, vectors)
        energy = _ratio(dot(vectors, image), length)
        residual = energy * vectors - image
        size = jnp.sqrt(_ratio(dot(residual, residual), length))
        active = (size > tolerance) & (count < ROUNDS)
        # A round squares the error at best, and gains no more digits than single precision has.
        needed = 0.7 * _ratio(tolerance, size)
        reachable = jnp.clip(3 * size * _ratio(RESIDUAL, tolerance), 2e-5, 0.1)
        above = diagonal - energy
        correction = _conjugate_gradients(
            coarse,
            coefficients.astype(jnp.float32),
            energy.astype(jnp.float32),
            _ratio(1.0, above + 0.1 * jnp.abs(energy)).astype(jnp.float32),
            (residual * _ratio(1.0, size, active)).astype(single),
            jnp.maximum(needed, reachable).astype(jnp.float32),
        )
        return jnp.where(active.any(), count + 1, -1), energy, vectors + size * correction, size

    # The last round only measures, so what it returns belongs to the final vectors.
    return jax.lax.while_loop(
        lambda carry: carry[0] >= 0, improve, (0, tolerance, guesses, tolerance)
    )[1:]


def _conjugate_gradients(
    terms: Any,
    coefficients: jax.Array,
    energy: jax.Array,
    scaling: jax.Array,
    right: jax.Array,
    goal: jax.Array,
) -> jax.Array:
    """Solve (H − energy) t = right. A lane stops at its goal, or if H − energy is indefinite."""

    def step(carry: Any) -> Any:
        count, solution, residual, direction, weight, active = carry
        image = times(terms, coefficients, direction) - energy * direction
        length = _ratio(weight, dot(direction, image), active)
        solution, residual = solution + length * direction, residual - length * image
        scaled = scaling * residual
        new_weight = dot(residual, scaled)
        active = (length > 0) & (new_weight > enough)
        direction = scaled + _ratio(new_weight, weight, active) * direction
        return count + 1, solution, residual, direction, new_weight, active

    def unfinished(carry: Any) -> Any:
        return (carry[0] < STEPS) & carry[5].any()

    weight = dot(right, scaling * right)
    enough = goal**2 * weight
    start = 0, jnp.zeros_like(right), right, scaling * right, weight, weight > 0
    return jax.lax.while_loop(unfinished, step, start)[1]
