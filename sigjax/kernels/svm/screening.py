"""Cheaper stand-ins for an RBF sum: a guess that ranks rows, and a floor that rules them out."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.cluster.vq import kmeans, vq
from scipy.sparse import csr_array

from sigjax.data.cores import blas_on_one_thread
from sigjax.kernels.devices import by_rows, shared
from sigjax.kernels.expansion import SHORT, TALL, Expansion, KernelSum, joined
from sigjax.kernels.hardware import on_cpu, screening_type
from sigjax.kernels.rows import Rows, Tile

_WIDE = 256  # in narrower rows the products are not what costs
_ROUNDING_MARGIN = 8  # times the largest error seen on a sample
_TERMS_A_CLUSTER, _CLUSTER_AXES = 12, 8


def guess(total: KernelSum, rows: Rows) -> np.ndarray:
    """Roughly `total.over(rows)`. It has no error bound, so it must decide nothing."""
    if not _costly(total, rows, terms=1, count=TALL):
        return total.over(rows)
    if on_cpu():
        sample = _sample(rows, SHORT)
        exact = total.over(rows[sample])
        if np.std(_linearised(total, rows[sample]) - exact) < np.std(exact) / 3:
            return _linearised(total, rows)
    return total.over(rows, screening_type())


class Floor:
    """`values` that `total.over(rows)` does not fall below, and the `exact` ones on request.

    Two savings combine. Products are in bfloat16 where that is faster, less a margin for rounding.
    And on a CPU the positive terms are merged by clusters, which nearly halves the products.
    """

    def __init__(self, total: KernelSum, rows: Rows) -> None:
        self._rows, self._known, self._unknown = rows, np.zeros(len(rows)), total
        rough, positive = screening_type() != jnp.float32, total.coefficients > 0
        if on_cpu() and _costly(total[positive], rows, terms=2 * SHORT, count=2 * TALL):
            support, coefficients = _negative_and_merged(total, rows)
        elif rough and _costly(total, rows, terms=SHORT, count=4 * TALL):
            support, coefficients = total.support, total.coefficients[:, None]
        else:
            self.values = self._known = total.over(rows)
            self._unknown = total[np.arange(0)]
            return
        sums = Expansion(total.kernel, support, coefficients, screening_type()).over(rows)
        self.values = sums.sum(axis=1)
        if rough:
            # Rounding grows with a row's norm, and an even sample can miss a far cluster.
            norms = joined(tile.norms for tile in rows.tiles(rows.height(TALL)))[: len(rows)]
            sample = np.r_[_sample(rows, TALL - SHORT), np.argsort(norms)[-SHORT:]]
            precise = KernelSum(total.kernel, support, coefficients.sum(axis=1)).over(rows[sample])
            self.values -= _ROUNDING_MARGIN * np.abs(self.values[sample] - precise).max()
        else:
            self._known, self._unknown = sums[:, 0], total[positive]

    @property
    def is_exact(self) -> bool:
        return not len(self._unknown.support)

    def exact(self, which: np.ndarray) -> np.ndarray:
        return self._known[which] + self._unknown.over(self._rows[which])


def _costly(total: KernelSum, rows: Rows, terms: int, count: int) -> bool:
    large = rows.width >= _WIDE and len(total.support) >= terms and len(rows) >= count
    return large and not (total.kernel.linear or total.kernel.direct or total.kernel.on_host)


def _sample(rows: Rows, count: int) -> np.ndarray:
    return np.linspace(0, len(rows) - 1, count).astype(int)


def _negative_and_merged(total: KernelSum, rows: Rows) -> tuple[Rows, np.ndarray]:
    """Support vectors, and a column of coefficients each for the negative and the merged terms."""
    negative, positive = total[total.coefficients < 0], total[total.coefficients > 0]
    count = len(positive.support) // _TERMS_A_CLUSTER
    count += -(len(negative.support) + count) % SHORT  # padding would cost as much
    means, merged = merge(positive, count, rows[_sample(rows, SHORT)].to_numpy().mean(axis=0))
    vectors = np.concatenate([negative.support.to_numpy(), means])
    coefficients = np.zeros((len(vectors), 2))
    coefficients[: -len(means), 0], coefficients[-len(means) :, 1] = negative.coefficients, merged
    return Rows.of(vectors, np.zeros(rows.width)), coefficients


def merge(total: KernelSum, count: int, usual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` vectors and coefficients whose sum nowhere exceeds that of positive terms.

    By Jensen's inequality, for any shares p of a cluster's terms a k(x, s), with mean m = sum p s,
        sum a k(x, s) >= k(x, m) exp(sum p (log(a / p) - gamma |s - m|^2)).
    The shares are chosen to make the two sides equal where x is `usual`.
    """
    vectors, gamma = total.support.to_numpy() - usual, total.kernel.gamma
    norms = np.vecdot(vectors, vectors).astype(np.float64)
    clusters = _clusters(vectors, count)
    shares = total.coefficients * np.exp(-np.minimum(gamma * norms, 50))
    shares /= np.bincount(clusters, shares)[clusters]
    average = csr_array((shares, (clusters, np.arange(len(shares)))))
    means = average.astype(np.float32) @ vectors
    spread = average @ norms - np.vecdot(means, means)
    return means + usual, np.exp(average @ np.log(total.coefficients / shares) - gamma * spread)


def _clusters(vectors: np.ndarray, count: int) -> np.ndarray:
    """k-means along the few axes in which the vectors differ most, as do most rows they meet."""
    rng = np.random.default_rng(0)
    with blas_on_one_thread():  # its idle threads would spin through the products that follow
        axes = vectors[rng.choice(len(vectors), _CLUSTER_AXES)].T
        for _ in range(2):
            axes = np.linalg.qr(((vectors @ axes).T @ vectors).T).Q
        points = vectors @ axes
        starts = points[rng.permutation(len(points))[:count]]
        centres, _ = kmeans(points, starts, thresh=points.std() / 100)
        return np.unique(vq(points, centres)[0], return_inverse=True)[1]


def _linearised(total: KernelSum, rows: Rows) -> np.ndarray:
    """First order about the support's mean, for one product a row. It suits many dimensions."""
    vectors, gamma = total.support.to_numpy(), total.kernel.gamma
    mean = vectors.mean(axis=0)
    vectors -= mean
    weights = total.coefficients * np.exp(-gamma * np.vecdot(vectors, vectors))
    slope = np.einsum("i,ij", np.float32(2 * gamma * weights), vectors)
    terms = gamma, mean, slope, float(weights.sum() - slope @ mean)
    return joined(_first_order(tile, *terms) for tile in rows.tiles(rows.height(TALL)))[: len(rows)]


@shared
def _first_order(tile: Tile, gamma: float, mean: Array, slope: Array, level: float) -> Array:
    tile = by_rows(tile)
    distances = tile.norms - 2 * jnp.matmul(tile.vectors, mean) + jnp.sum(mean * mean)
    return jnp.exp(-gamma * jnp.maximum(distances, 0)) * (level + jnp.matmul(tile.vectors, slope))
