"""Many small SVMs as one vmapped batch: groups of rows x gammas x costs x folds."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from sigjax.kernels.distances import product_distances
from sigjax.kernels.hardware import jit
from sigjax.kernels.rows import Tile
from sigjax.kernels.svm.smo import solve_dual

PADDING = -1  # the fold of a row that is not there
_TOLERANCE, ROUGH_TOLERANCE = 1e-3, 0.05


class Fits(NamedTuple):
    """One problem's SVM on all its rows, and each row's decision value when it was held out."""

    coefficients: Float[Array, "*problems rows"]  # alpha * sign
    bias: Float[Array, " *problems"]
    held_out: Float[Array, "*problems rows"]
    converged: Array


def _fit_folds(
    kernel: Array, signs: Array, folds: Array, cost: Array, count: int, in_turn: bool
) -> Fits:
    left_out = folds[None] == jnp.arange(count + 1)[:, None]  # no row is in the last fold
    upper = jnp.where(left_out | (folds == PADDING)[None], 0, cost)
    if in_turn:
        tolerances = jnp.array([ROUGH_TOLERANCE] * count + [_TOLERANCE])
        solution = jax.lax.map(lambda own: solve_dual(kernel, signs, *own), (upper, tolerances))
    else:
        solution = jax.vmap(lambda own: solve_dual(kernel, signs, own, _TOLERANCE))(upper)
    coefficients = solution.alpha * signs[None]
    decisions = jnp.matmul(coefficients, kernel, precision="highest") + solution.bias[:, None]
    held_out = jnp.where(left_out, decisions, 0).sum(axis=0)
    return Fits(coefficients[-1], solution.bias[-1], held_out, solution.converged.all())


@functools.partial(jit, static_argnames="count")
def fit_large_folds(
    kernel: Float[Array, "rows rows"],
    signs: Float[Array, " rows"],
    folds: Int[Array, " rows"],
    cost: Float[Array, ""],
    count: int,
) -> Fits:
    """Solve `count` folds, and the whole, on one large kernel matrix.

    They run in turn, since one fills the cores. The folds stop early, which halves their steps:
    only the signs of their decisions are counted.
    """
    return _fit_folds(kernel, signs, folds, cost, count, in_turn=True)


@jit
def group_distances(vectors: Float[Array, "groups rows d"]) -> Float[Array, "groups rows rows"]:
    """Squared distances within each group. Kept apart, so that a new d compiles only this."""
    centred = vectors - vectors.mean(axis=1, keepdims=True)
    tile = Tile(centred, jnp.square(centred).sum(axis=2))
    return jax.vmap(product_distances)(tile, tile)


@functools.partial(jit, static_argnames="count")
def fit_grid(
    distances: Float[Array, "groups rows rows"],
    signs: Float[Array, "groups rows"],
    folds: Int[Array, "groups rows"],
    gammas: Float[Array, "groups gammas"],
    costs: Float[Array, " costs"],
    count: int,
) -> Fits:
    """Solve `count` folds, and the whole, of (groups, gammas, costs) RBF problems at once."""
    kernels = jnp.exp(-gammas[:, :, None, None] * distances[:, None])
    over_folds = functools.partial(_fit_folds, count=count, in_turn=False)
    over_costs = jax.vmap(over_folds, (None, None, None, 0))
    over_gammas = jax.vmap(over_costs, (0, None, None, None))
    return jax.vmap(over_gammas, (0, 0, 0, None))(kernels, signs, folds, costs)
