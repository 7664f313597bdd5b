"""Convolution by Winograd's minimal filtering (Lavin and Gray 2016), as matrix products.

Each 4 x 4 tile of output takes 36 multiplications a channel pair instead of 144 for a 3 x 3
filter, and 64 instead of 400 for a 5 x 5 one. Images are laid out (rows, columns, batch, channels),
so that every step is a product of contiguous matrices.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

_TILE = 4
_POINTS = (0, 1, -1, 2, -0.5, 0.5, -2)  # small and reciprocal, which keeps rounding errors low
_product = functools.partial(jnp.matmul, precision="highest")


def transform_filters(filters: Float[np.ndarray, "k k c o"]) -> Float[np.ndarray, "p p c o"]:
    """The form in which `convolve` takes 3 x 3 or 5 x 5 filters."""
    size = len(filters)
    points = _TILE + size - 1
    powers = _powers(points, size)
    spread = np.kron(powers, powers).astype(np.float32) @ filters.reshape(size * size, -1)
    return spread.reshape(points, points, *filters.shape[2:])


def convolve(
    x: Float[Array, "h w n c"], filters: Float[Array, "p p c o"]
) -> Float[Array, "h w n o"]:
    """Correlation with stride 1 and zero padding that keeps the size."""
    height, width, count, channels = x.shape
    points = len(filters)
    split_rows, split_columns = _splitting(height, points), _splitting(width, points)
    join = _powers(points, _TILE).T.astype(np.float32)
    tiles = split_columns.shape[1]
    join_columns = np.einsum("ip,st->sipt", join, np.eye(tiles, dtype=np.float32))
    join_columns = join_columns.reshape(tiles * _TILE, -1)[:width]

    def one_point(operands: tuple[Array, Array]) -> Array:
        rows, weights = operands
        split = _product(split_columns.reshape(-1, width), rows.reshape(width, -1))
        mixed = _product(split.reshape(points, -1, channels), weights)
        return _product(join_columns, mixed.reshape(points * tiles, -1))

    rows = jnp.einsum("pth,hwnc->pwtnc", split_rows, x, precision="highest")
    # A loop, so that what lies between the three products stays in the CPU's cache.
    joined = _product(join, jax.lax.map(one_point, (rows, filters)).reshape(points, -1))
    joined = joined.reshape(_TILE, width, -1, count, filters.shape[3]).transpose(2, 0, 1, 3, 4)
    return joined.reshape(-1, *joined.shape[2:])[:height]


def _powers(points: int, terms: int) -> np.ndarray:
    """Evaluates a polynomial of `terms` coefficients at the points, the last being infinity."""
    finite = np.vander(np.array(_POINTS[: points - 1], np.float64), terms, increasing=True)
    return np.vstack([finite, np.eye(terms)[-1]])


def _splitting(length: int, points: int) -> np.ndarray:
    """(points, tiles, length): pads an axis, cuts it into overlapping tiles and transforms them."""
    tiles, padding = -(-length // _TILE), (points - _TILE) // 2
    transform = np.linalg.inv(_powers(points, points)).T
    matrix = np.zeros((points, tiles, tiles * _TILE + 2 * padding), np.float32)
    for tile in range(tiles):
        matrix[:, tile, tile * _TILE : tile * _TILE + points] = transform
    return matrix[:, :, padding : padding + length]
