"""Sequential minimal optimisation of the SVM dual on a dense kernel matrix.

The variables are the signed coefficients a = sign * alpha. A row's `residual` is its sign less its
decision value without the bias: the bias that would put it exactly on the margin. At the optimum,
no row whose coefficient can rise has a larger residual than a row whose coefficient can fall.
Pairs are chosen by the second-order rule of Fan, Chen and Lin (2005), as in libsvm.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float

from sigjax.kernels.hardware import jit

_LEAST_CURVATURE = 1e-12  # of two copies of a row


class Descent(NamedTuple):
    """The state of SMO, which is also its result."""

    coefficients: Array
    residuals: Array
    converged: Array
    iterations: Array


class DualSolution(NamedTuple):
    """A trained SVM, whose decision values are `kernel @ (alpha * signs) + bias`."""

    alpha: Array
    bias: Array
    iterations: Array
    converged: Array


@jit
def descend(
    kernel: Float[Array, "n n"],
    residuals: Float[Array, " n"],
    lower: Float[Array, " n"],
    upper: Float[Array, " n"],
    tol: ArrayLike,
    max_iter: ArrayLike,
) -> Descent:
    """Move coefficients from zero, within their bounds and keeping their sum, until gap < tol."""
    return iterate(kernel, jnp.diagonal(kernel), residuals, lower, upper, tol, max_iter)


def iterate(
    kernel: Any,
    diagonal: Array,
    residuals: Array,
    lower: Array,
    upper: Array,
    tol: ArrayLike,
    max_iter: ArrayLike,
    pick: Callable[[Array, Array], Array] = operator.getitem,
) -> Descent:
    """`descend`'s loop, for XLA and for Pallas. `pick(vector, i)` reads one element."""
    positions = jnp.arange(len(residuals), dtype=jnp.int32)

    def step(state: Descent) -> Descent:
        coefficients, residuals, _, iterations = state
        rising = jnp.where(coefficients < upper, residuals, -jnp.inf)
        highest = jnp.max(rising)
        # Plain reductions of floats vectorise on a CPU, and argmax does not.
        places = jnp.where(rising == highest, positions.astype(jnp.float32), len(positions) - 1)
        i = jnp.min(places).astype(jnp.int32)

        def unbounded_step(residual: Array, own: Array, across: Array) -> Array:
            curvature = kernel[i, i] + own - 2 * across
            return (highest - residual) / jnp.maximum(curvature, _LEAST_CURVATURE)

        excess, row = highest - residuals, kernel[i]
        gains = excess * unbounded_step(residuals, diagonal, row)
        j, moving = _nearly_largest(gains, (coefficients > lower) & (excess >= tol), positions)

        room_i, room_j = pick(upper - coefficients, i), pick(coefficients - lower, j)
        length = unbounded_step(pick(residuals, j), kernel[j, j], kernel[i, j])
        length = jnp.where(moving, jnp.minimum(length, jnp.minimum(room_i, room_j)), 0)
        # Land on a bound exactly: adding the room can stop one rounding short of it.
        risen = jnp.where(length >= room_i, upper, coefficients + length)
        fallen = jnp.where(length >= room_j, lower, coefficients - length)
        coefficients = jnp.where(positions == j, fallen, coefficients)
        coefficients = jnp.where(positions == i, risen, coefficients)
        residuals = residuals - length * (row - kernel[j])
        return Descent(coefficients, residuals, ~moving, iterations + moving.astype(jnp.int32))

    start = Descent(jnp.zeros_like(residuals), residuals, jnp.array(False), jnp.int32(0))
    return jax.lax.while_loop(
        lambda state: ~state.converged & (state.iterations < max_iter), step, start
    )


def _nearly_largest(gains: Array, allowed: Array, positions: Array) -> tuple[Array, Array]:
    """The place of the best allowed gain, and whether there is one.

    Each gain's last bits are replaced by its position, so that one reduction finds both.
    """
    last_bits = (1 << (len(positions) - 1).bit_length()) - 1
    gains = jnp.where(allowed, jnp.clip(gains, 1e-30, 1e30), -1).astype(jnp.float32)
    marked = jax.lax.bitcast_convert_type(gains, jnp.int32) & ~last_bits | positions
    best = jnp.max(jax.lax.bitcast_convert_type(marked, jnp.float32))
    return jax.lax.bitcast_convert_type(best, jnp.int32) & last_bits, best > 0


@jit
def solve_dual(
    kernel: Float[Array, "n n"],
    signs: Float[Array, " n"],
    upper: Float[Array, " n"],
    tol: ArrayLike = 1e-3,
    max_iter: ArrayLike = 1_000_000,
) -> DualSolution:
    """Train one SVM from nothing; `jax.vmap` trains many.

    `signs` are +1 and -1, and `upper` is each row's C. A row whose `upper` is 0 is left out.
    """
    low, high = jnp.minimum(signs * upper, 0), jnp.maximum(signs * upper, 0)
    coefficients, residuals, converged, steps = descend(kernel, signs, low, high, tol, max_iter)
    can_rise, can_fall = coefficients < high, coefficients > low
    free = can_rise & can_fall
    highest = jnp.max(jnp.where(can_rise, residuals, -jnp.inf))
    lowest = jnp.min(jnp.where(can_fall, residuals, jnp.inf))
    # With one class only one of the two exists, and the decision is that class's sign.
    ends = jnp.stack([highest, lowest])
    between = jnp.nan_to_num(jnp.mean(ends, where=jnp.isfinite(ends)))
    bias = jnp.where(free.any(), jnp.mean(residuals, where=free), between)
    return DualSolution(jnp.abs(coefficients), bias, steps, converged)
