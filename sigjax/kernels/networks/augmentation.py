"""Random changes to one training image, made on the device. Callers vmap them over a batch."""

import jax
import jax.numpy as jnp
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Array, Float, Int

# Standard deviations, of the order of what one writer's signatures show.
_ROTATION = 0.05  # radians
_SLANT = 0.05
_STRETCH = 0.06  # of the logarithm of each axis's scale
_SHIFT = 0.025  # of the frame
_WARP = 1.5  # pixels
_WARP_GRID = (3, 5)
_WEIGHT = 0.35  # of the logarithm of the gamma that thickens or thins a stroke


def random_crop(key: Array, image: Float[Array, "h w"], shape: tuple[int, int]) -> Array:
    """A window of `shape` at a uniformly drawn place."""
    room = jnp.array(image.shape) - jnp.array(shape)
    return jax.lax.dynamic_slice(image, tuple(jax.random.randint(key, (2,), 0, room + 1)), shape)


def distort(key: Array, ink: Float[Array, "h w"]) -> Float[Array, "h w"]:
    """The signature as its writer might have made it on another day, with another pen."""
    affine_key, warp_key = jax.random.split(key)
    turn, slant, tall, wide, down, right, weight = jax.random.truncated_normal(
        affine_key, -2.5, 2.5, (7,)
    )
    height, width = ink.shape
    middle_y, middle_x = (height - 1) / 2, (width - 1) / 2
    y, x = jnp.meshgrid(
        jnp.arange(height, dtype=ink.dtype) - middle_y,
        jnp.arange(width, dtype=ink.dtype) - middle_x,
        indexing="ij",
    )
    knots = _WARP * jax.random.normal(warp_key, (2, *_WARP_GRID))
    warp = jax.image.resize(knots, (2, height, width), "linear")
    rows = jnp.exp(_STRETCH * tall) * y + _ROTATION * turn * x + _SHIFT * height * down
    columns = jnp.exp(_STRETCH * wide) * x + (_SLANT * slant - _ROTATION * turn) * y
    columns += _SHIFT * width * right
    moved = map_coordinates(ink, [rows + warp[0] + middle_y, columns + warp[1] + middle_x], order=1)
    return jnp.clip(moved, 0, 1) ** jnp.exp(_WEIGHT * weight)


def mirror(ink: Float[Array, "h w"], way: Int[Array, ""]) -> Float[Array, "h w"]:
    """One of four mirror images: bit 0 of `way` swaps left and right, bit 1 top and bottom."""
    ink = jnp.where(way % 2 == 1, ink[:, ::-1], ink)
    return jnp.where(way // 2 == 1, ink[::-1], ink)
