"""Squared Euclidean distances: fast by a matrix product, with a bound on its error, or direct."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from sigjax.kernels.devices import whole
from sigjax.kernels.rows import Tile

# The most that rounding to bfloat16 moves a long vector, as a share of its norm. One value can
# move by 2^-8; over hundreds of values the share settles near 0.0017.
_BFLOAT16_SHIFT = 2.0**-9


def inner_products(a: Tile, b: Tile) -> Float[Array, "a b"]:
    return jax.lax.dot_general(
        a.vectors,
        b.vectors,
        (((1,), (1,)), ((), ())),
        precision="highest" if a.vectors.dtype == jnp.float32 else "default",
        preferred_element_type=jnp.float32,
    )


def product_distances(a: Tile, b: Tile) -> Float[Array, "a b"]:
    """|a|^2 + |b|^2 - 2ab, right to within `product_error`. Padding is infinitely far."""
    return jnp.maximum(a.norms[:, None] + b.norms[None] - 2 * inner_products(a, b), 0)


def product_error(distances: Any, norms: Any, width: Any, dtype: Any = jnp.float32) -> Any:
    """How far `product_distances` from rows with these squared norms may be from the truth.

    The other row is at most `distances` away, which bounds its norm too. `width` is
    `Rows.rounding_width`.
    """
    error = 2.0**-24 * (width**0.5 + 8) * (3 * norms + 2 * distances)
    if dtype == jnp.bfloat16:
        shift = _BFLOAT16_SHIFT * (2 * norms**0.5 + distances**0.5)
        error = error + shift * (2 * distances**0.5 + shift)
    return error


def distances_from(vector: Float[Array, " d"], vectors: Float[Array, "n d"]) -> Float[Array, " n"]:
    """Summed squared differences: slower than a product, but nothing cancels."""
    return jnp.sum(jnp.square(vectors - vector[None]), axis=1)


def direct_distances(a: Tile, b: Tile) -> Float[Array, "a b"]:
    """`distances_from` each row of `a`, one at a time so that memory stays bounded."""
    distances = jax.lax.map(lambda vector: distances_from(vector, b.vectors), whole(a.vectors))
    return jnp.where(jnp.isfinite(a.norms[:, None] + b.norms[None]), distances, jnp.inf)
