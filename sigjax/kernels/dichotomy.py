"""The dichotomy transformation: a pair of signatures becomes one vector, |a - b|."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial
from jax.typing import ArrayLike
from jaxtyping import Float

from sigjax.errors import InputError
from sigjax.kernels.devices import by_rows, put, shared
from sigjax.kernels.hardware import jit, tile_rows


def dichotomy(questioned: ArrayLike, references: ArrayLike) -> Float[Array, "q r d"]:
    """The dissimilarity vector of each questioned signature (q, d) with each reference (r, d)."""
    questioned, references = jnp.asarray(questioned, float), jnp.asarray(references, float)
    if questioned.ndim != 2 or references.ndim != 2 or questioned.shape[1] != references.shape[1]:
        raise InputError(
            "questioned and references must have shapes (q, d) and (r, d) with one feature size,"
            f" not {questioned.shape} and {references.shape}"
        )
    return _every_pair(questioned, references)


def _dissimilarity(a: Array, b: Array) -> Array:
    return jnp.abs(a - b)


_every_pair = jit(jax.vmap(jax.vmap(_dissimilarity, (None, 0)), (0, None)))


class Scaler(NamedTuple):
    """Standardisation, (u - mean) / scale. A constant column has scale 1.

    One that hardly varies has the usual scale of the others.
    """

    mean: np.ndarray
    scale: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Pairs:
    """The (n, d) matrix of dichotomy vectors of `features[left]` and `features[right]`.

    Only the row numbers are stored, and vectors are made a tile at a time. The estimators take it
    wherever they take an array, and `np.asarray` makes the whole matrix.
    """

    features: np.ndarray | Array
    left: np.ndarray
    right: np.ndarray
    scaler: Scaler | None = None

    def __post_init__(self) -> None:
        if np.shape(self.left) != np.shape(self.right) or np.ndim(self.left) != 1:
            raise InputError("left and right must be lists of row numbers of one length")
        for side in (self.left, self.right):
            # JAX clamps an index that is out of range, which would give a wrong vector silently.
            if len(side) and not 0 <= np.min(side) <= np.max(side) < len(self.features):
                raise InputError(f"a pair names a row outside the {len(self.features)} features")
        if self.scaler is not None and len(self.scaler.mean) != self.shape[1]:
            raise InputError(
                f"the features have {self.shape[1]} values, but the scaler was fitted on"
                f" {len(self.scaler.mean)}"
            )

    def __len__(self) -> int:
        return len(self.left)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.features.shape[1]

    def __getitem__(self, rows: np.ndarray | slice) -> Pairs:
        return Pairs(self._on_device, self.left[rows], self.right[rows], self.scaler)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        matrix = np.empty(self.shape, dtype or np.float32)
        height = tile_rows(len(self), 1024)
        for start in range(0, len(self), height):
            rows = np.arange(start, min(start + height, len(self)))
            matrix[rows] = np.asarray(_follow(self.recipe(np.resize(rows, height))))[: len(rows)]
        return matrix

    def recipe(self, rows: np.ndarray) -> Partial:
        """A function that a kernel can take as an argument, and call to make these rows."""
        sides = self.left[rows], self.right[rows]
        return Partial(_gather, self._on_device, *sides, *self._scaler_on_device)

    def standardised(self) -> Pairs:
        """These pairs with a scaler fitted on them, as `scaler`."""
        if not len(self):
            raise InputError("there are no pairs to standardise")
        height = tile_rows(len(self), 256)
        counts = np.diff([*range(0, len(self), height), len(self)])
        moments = []
        for start, count in zip(range(0, len(self), height), counts, strict=True):
            rows = np.resize(np.arange(start, start + count), height)
            moments.append(_moments(self._on_device, self.left[rows], self.right[rows], count))
        means, variances = np.array(jax.device_get(moments), np.float64).swapaxes(0, 1)
        mean = np.average(means, axis=0, weights=counts)
        scale = np.sqrt(np.average(variances + (means - mean) ** 2, axis=0, weights=counts))
        scaler = Scaler(mean.astype(np.float32), _safe_scale(mean, scale).astype(np.float32))
        return Pairs(self._on_device, self.left, self.right, scaler)

    @functools.cached_property
    def _on_device(self) -> Array:
        if isinstance(self.features, Array):
            return put(self.features)
        features = np.asarray(self.features, np.float32)
        if not np.isfinite(features).all():
            raise InputError("the features contain NaN or infinite values")
        return put(features)

    @functools.cached_property
    def _scaler_on_device(self) -> tuple[Array, Array]:
        width = self.shape[1]
        mean, scale = self.scaler or (np.zeros(width), np.ones(width))
        return put((np.float32(mean), np.float32(1 / scale)))


def _safe_scale(mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """The deviations, except for columns that hardly vary, such as those at HOG's border.

    Divided by its own deviation, such a column would swamp the rest wherever it does vary. It
    differs from one in small units by being mostly zero, or mere rounding.
    """
    is_constant = deviation <= 1e-6 * mean  # up to float32's rounding
    varying = deviation[deviation > 1e-6 * deviation.max()]
    usual = np.median(varying) if len(varying) else 1.0
    is_idle = (deviation < 1e-5 * usual) | ((deviation < 0.05 * usual) & (deviation > 2.5 * mean))
    return np.select([is_constant, is_idle], [1, usual], deviation)


def _gather(features: Array, left: Array, right: Array, mean: Array, inverse: Array) -> Array:
    return (_dissimilarity(features[left], features[right]) - mean[None]) * inverse[None]


@shared
def _follow(recipe: Partial) -> Array:
    return recipe()


@shared
def _moments(features: Array, left: Array, right: Array, count: Array) -> tuple[Array, Array]:
    """Mean and variance of the first `count` pairs."""
    vectors = _dissimilarity(features[by_rows(left)], features[by_rows(right)])
    shares = jnp.where(jnp.arange(len(left)) < count, 1 / count.astype(jnp.float32), 0)
    mean = jnp.matmul(shares, vectors, precision="highest")
    return mean, jnp.matmul(shares, jnp.square(vectors - mean[None]), precision="highest")
