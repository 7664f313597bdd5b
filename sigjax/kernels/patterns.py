"""Any number of described points -> a vector of fixed length, through a bank of patterns.

It is written once, for `xp` as NumPy or as `jax.numpy`, so that one signature needs no JAX.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np


def pool_patterns(points: Any, values: Any, sought: Any, regions: Any) -> np.ndarray:
    """The best response to each sought pattern, and then the mean value in each soft region.

    The responses are standardised, which takes out what a busy signature adds to all of them.

    Args:
        points: (n, width).
        values: (n,).
        sought: (width, s).
        regions: (width, r). The result is (s + r,).
    """
    return np.hstack(_pooled(points, values, sought, regions, np))


def _pooled(points: Any, values: Any, sought: Any, regions: Any, xp: Any) -> tuple[Any, Any]:
    best, belonging = (points @ sought).max(axis=0), points @ regions
    shares = xp.exp(belonging - belonging.max(axis=0, keepdims=True))
    totals, weights = xp.stack([values, xp.ones_like(values)]) @ shares
    return (best - best.mean()) / best.std(), totals / weights


@functools.cache
def stack_pooler() -> Callable[..., Any]:
    """`pool_patterns`, jitted, for the points and values of a stack of signatures."""
    import jax
    import jax.numpy as jnp

    from sigjax.kernels.hardware import jit, on_cpu

    def pool_stack(points: Any, values: Any, sought: Any, regions: Any) -> Any:
        with jax.default_matmul_precision("highest"):
            pooled = jax.lax.map(
                lambda one: _pooled(one[0], one[1], sought, regions, jnp),
                (points, values),
                batch_size=None if on_cpu() else len(points),  # one fits a CPU's cache
            )
        return jnp.hstack(pooled)  # in the loop it moves the last bits, which old runs hash

    return jit(pool_stack)
