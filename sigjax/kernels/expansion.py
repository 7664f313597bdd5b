"""The kernel, and weighted sums of its values over support vectors."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float
from scipy.spatial.distance import cdist

from sigjax.kernels.devices import by_rows, put, shared
from sigjax.kernels.distances import direct_distances, inner_products, product_distances
from sigjax.kernels.hardware import snug_rows, tile_rows
from sigjax.kernels.rows import Rows, Tile

TALL, SHORT = 1024, 256  # on a CPU, tiles multiply fast if one of the two is tall
_LARGEST_SAFE_EXPONENT = 30  # beyond this gamma |x|^2, a product's rounding shows in the kernel


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Kernel:
    """exp(-gamma |a - b|^2), or the inner product if `linear`.

    One that is `on_host` is for problems that float32 cannot resolve. Its sums and matrices are
    made by NumPy, in float64.
    """

    gamma: float
    linear: bool = dataclasses.field(default=False, metadata={"static": True})
    direct: bool = dataclasses.field(default=False, metadata={"static": True})
    on_host: bool = dataclasses.field(default=False, metadata={"static": True})

    @classmethod
    def rbf(cls, gamma: float, rows: Rows) -> Kernel:
        """The RBF kernel, from direct distances if these rows are too spread out for a product."""
        height = rows.height(SHORT)
        sample = rows[:: -(-len(rows) // height)]
        norms = np.asarray(sample.tile(height).norms)[: len(sample)]
        return cls(gamma, direct=bool(gamma * np.quantile(norms, 0.95) > _LARGEST_SAFE_EXPONENT))

    def __call__(self, a: Tile, b: Tile) -> Float[Array, "a b"]:
        if self.linear:
            return inner_products(a, b)
        distances = direct_distances(a, b) if self.direct else product_distances(a, b)
        return jnp.exp(-self.gamma * distances)

    def in_float64(self, a: np.ndarray, b: np.ndarray) -> Float[np.ndarray, "a b"]:
        values = a @ b.T
        if self.linear:
            return values
        norms = np.vecdot(a, a)[:, None] + np.vecdot(b, b)
        if self.gamma * norms.max(initial=0) > _LARGEST_SAFE_EXPONENT**2:
            return np.exp(-self.gamma * cdist(a, b, "sqeuclidean"))
        return np.exp(-self.gamma * np.maximum(norms - 2 * values, 0))


class Expansion:
    """The functions x -> sum_i coefficients[i, c] kernel(x, support[i]), held on the device."""

    def __init__(
        self,
        kernel: Kernel,
        support: Rows,
        coefficients: Float[np.ndarray, "support columns"],
        dtype: Any = jnp.float32,
        height: int | None = None,
    ) -> None:
        self.kernel, self.dtype, self.columns = kernel, dtype, coefficients.shape[1]
        height = height or tile_rows(len(support), SHORT)
        # Mixing the signs keeps partial sums small. Sorted by class they would swamp float32.
        order = np.random.default_rng(0).permutation(len(support))
        weights = np.pad(np.float32(coefficients[order]), ((0, -len(order) % height), (0, 0)))
        weights = weights.reshape(-1, height, self.columns)
        self.terms = list(zip(support[order].tiles(height, dtype), put(list(weights)), strict=True))

    def at(self, tile: Tile) -> Float[Array, "rows columns"]:
        total: Any = np.zeros((len(tile.norms), self.columns), np.float32)
        for support, weights in self.terms:
            total = _add_terms(total, self.kernel, tile, support, weights)
        return total

    def over(self, rows: Rows, height: int | None = None) -> Float[np.ndarray, "rows columns"]:
        tiles = rows.tiles(height or tile_rows(len(rows), TALL), self.dtype)
        return joined(map(self.at, tiles))[: len(rows)]


@shared
def _add_terms(total: Array, kernel: Kernel, tile: Tile, support: Tile, weights: Array) -> Array:
    return total + jnp.matmul(kernel(by_rows(tile), support), weights, precision="highest")


def sums_on_host(kernel: Kernel, support: Rows, coefficients: np.ndarray, rows: Rows) -> np.ndarray:
    """What an `Expansion` gives over `rows`, in float64. `coefficients` may be a single column."""
    total = np.zeros((len(rows), *coefficients.shape[1:]))
    for start in range(0, len(rows), TALL):
        vectors = rows[start : start + TALL].to_float64()
        for first in range(0, len(support), TALL):
            terms = slice(first, first + TALL)
            values = kernel.in_float64(vectors, support[terms].to_float64())
            total[start : start + TALL] += values @ coefficients[terms]
    return total


@dataclasses.dataclass(frozen=True)
class KernelSum:
    """x -> sum_i coefficients[i] kernel(x, support[i]): a decision value without its bias."""

    kernel: Kernel
    support: Rows
    coefficients: np.ndarray

    def __getitem__(self, terms: np.ndarray) -> KernelSum:
        return KernelSum(self.kernel, self.support[terms], self.coefficients[terms])

    def __neg__(self) -> KernelSum:
        return KernelSum(self.kernel, self.support, -self.coefficients)

    def over(self, rows: Rows, dtype: Any = jnp.float32) -> np.ndarray:
        if not len(self.support) or not len(rows):
            return np.zeros(len(rows))
        support, coefficients = self.support, self.coefficients
        if self.kernel.on_host:
            return sums_on_host(self.kernel, support, coefficients, rows)
        if self.kernel.linear:
            support, coefficients = Rows.of(self._weights()[None], np.zeros(rows.width)), np.ones(1)
        support_height, height = _heights(support, rows)
        expansion = Expansion(self.kernel, support, coefficients[:, None], dtype, support_height)
        return expansion.over(rows, height)[:, 0]

    def _weights(self) -> np.ndarray:
        """The one vector that a linear sum collapses to. float64 keeps it free of cancellation."""
        parts = (slice(start, start + TALL) for start in range(0, len(self.support), TALL))
        return np.sum(
            [self.coefficients[part] @ self.support[part].to_numpy() for part in parts], 0
        )


def _heights(support: Rows, rows: Rows) -> tuple[int, int]:
    """Of the support's tiles and the rows': one of two pairs, unless padding costs a compile."""
    if len(rows) <= rows.height(SHORT) < rows.height(TALL):  # a few out of many
        return support.height(TALL), rows.height(SHORT)
    snug = snug_rows(len(support), SHORT, 2 * len(rows) * rows.width)
    return snug or support.height(SHORT), rows.height(TALL)


def joined(parts: Iterable[Array]) -> np.ndarray:
    """Results of tiles as one float64 array, fetched only once all are under way."""
    return np.concatenate(jax.device_get(list(parts))).astype(np.float64)
