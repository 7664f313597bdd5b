"""A trained kernel SVM, as a Flax module."""

from collections.abc import Iterator
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jaxtyping import Float

from sigjax.kernels.expansion import SHORT, TALL, Expansion, Kernel, KernelSum, sums_on_host
from sigjax.kernels.hardware import tile_rows
from sigjax.kernels.rows import Matrix, Rows, make_tile
from sigjax.kernels.svm.one_vs_one import pair_numbers
from sigjax.kernels.svm.screening import Floor

_FEW_PAIRS, _CHECKED = 64, 24


class SupportVectorMachine(nnx.Module):
    """One decision function for each pair of classes, in the layout of `kernels.svm.one_vs_one`.

    `support_vectors` are sorted by class, with `counts` of them in each.
    """

    def __init__(
        self,
        kernel: Kernel,
        counts: tuple[int, ...],
        support_vectors: np.ndarray,
        coefficients: np.ndarray,
        biases: np.ndarray,
        centre: np.ndarray,
    ) -> None:
        self.kernel, self.counts = nnx.static(kernel), nnx.static(counts)
        self.support_vectors = nnx.Variable(support_vectors)
        self.coefficients = nnx.Param(coefficients)
        self.biases = nnx.Param(biases)
        self.centre = nnx.Variable(centre)  # the kernel sees x - centre

    def __call__(self, x: Float[Array, "rows d"]) -> Float[Array, "rows pairs"]:
        """One batch's decision values, for use under `jit`, `grad` and `vmap`.

        They have the sign of SVC's: with two classes, the second is positive.
        """
        centre = jnp.asarray(self.centre.get_value())[None]
        support = jnp.asarray(self.support_vectors.get_value())
        values = self.kernel(
            make_tile(x - centre, len(x)), make_tile(support - centre, len(support))
        )
        decisions = jnp.tile(self.biases.get_value(), (len(x), 1))
        for own, weights, pairs in self._classes():
            sums = jnp.matmul(values[:, own], weights, precision="highest")
            decisions = decisions.at[:, pairs].add(sums)
        return -decisions if len(self.counts) == 2 else decisions

    def decide(self, x: Matrix) -> Iterator[Float[np.ndarray, "pairs rows"]]:
        """Decision values for any number of rows, some rows at a time."""
        rows, biases = self._rows(x), self.biases.get_value()
        if self.kernel.on_host:
            yield from (self.in_float64(rows[n : n + TALL]) for n in range(0, len(rows), TALL))
            return
        if len(biases) == 1:
            yield (self._sum().over(rows) + biases)[None]
            return
        support = self._support()
        groups = list(self._classes())
        if len(biases) <= _FEW_PAIRS:  # one sum over all classes, whose signs cancel as it goes
            dense = np.zeros((len(support), len(biases)))
            for own, weights, pairs in groups:
                dense[own, pairs] = weights
            groups = [(slice(None), dense, np.arange(len(biases)))]
        expansions = [Expansion(self.kernel, support[own], weights) for own, weights, _ in groups]
        height = tile_rows(len(rows), TALL if len(groups) == 1 else SHORT)
        for start, tile in zip(range(0, len(rows), height), rows.tiles(height), strict=True):
            decisions = np.repeat(biases[:, None], height, axis=1)
            sums = [expansion.at(tile) for expansion in expansions]
            for (_, _, pairs), total in zip(groups, sums, strict=True):
                decisions[pairs] += np.asarray(total).T
            yield decisions[:, : len(rows) - start]

    def in_float64(self, rows: Rows) -> Float[np.ndarray, "pairs rows"]:
        """Decision values of centred rows, worked out on the host."""
        decisions = np.repeat(self.biases.get_value()[:, None], len(rows), axis=1)
        support = self._support(on_host=True)
        for own, weights, pairs in self._classes():
            decisions[pairs] += sums_on_host(self.kernel, support[own], weights, rows).T
        return decisions

    def worst_violation(self, costs: np.ndarray) -> float:
        """How far, in float64, a sample of the support vectors is from its optimality conditions.

        Rounding is worst for the longest vectors, so those are always among them. `costs` is each
        support vector's C.
        """
        support, vectors = self._support(on_host=True), self.support_vectors.get_value()
        alphas = np.abs(self.coefficients.get_value()).T
        free = np.flatnonzero(((alphas > 0) & (alphas < costs[:, None] * (1 - 1e-6))).any(axis=1))
        centred = vectors - self.centre.get_value().astype(vectors.dtype)
        longest = np.argsort(np.vecdot(centred, centred))[-_CHECKED:]
        sample = np.union1d(longest, free[:: max(1, len(free) // _CHECKED)])
        labels = np.repeat(np.arange(len(self.counts)), self.counts)[sample]
        decisions = self.in_float64(support[sample]).T
        own = np.take_along_axis(decisions, pair_numbers(len(self.counts))[labels], axis=1)
        excess = np.where(np.arange(own.shape[1]) >= labels[:, None], own, -own) - 1
        too_far = np.where(alphas[sample] > 0, excess, 0)
        too_near = np.where(alphas[sample] < costs[sample, None] * (1 - 1e-6), -excess, 0)
        return float(np.maximum(too_far, too_near).max(initial=0))

    def lowest_decisions(self, x: Matrix, groups: np.ndarray) -> np.ndarray:
        """Each group's lowest decision value, for two classes. Groups are numbered from 0."""
        floor, lowest = Floor(self._sum(), self._rows(x)), np.full(groups.max() + 1, np.inf)
        # Each group's likeliest row sets the value that the others' floors must undercut.
        order = np.argsort(floor.values)
        likeliest = order[np.unique(groups[order], return_index=True)[1]]
        lowest[groups[likeliest]] = floor.exact(likeliest)
        rivals = np.setdiff1d(np.flatnonzero(floor.values < lowest[groups]), likeliest)
        np.minimum.at(lowest, groups[rivals], floor.exact(rivals))
        return lowest + self.biases.get_value()

    def _sum(self) -> KernelSum:
        return KernelSum(self.kernel, self._support(), self.coefficients.get_value()[0])

    def _rows(self, x: Matrix) -> Rows:
        return Rows.of(x, np.asarray(self.centre.get_value()), self.kernel.on_host)

    def _support(self, on_host: bool = False) -> Rows:
        vectors, centre = self.support_vectors.get_value(), self.centre.get_value()
        return Rows.of(np.asarray(vectors), np.asarray(centre), on_host or self.kernel.on_host)

    def _classes(self) -> Iterator[tuple[slice, Any, np.ndarray]]:
        """Each class's support vectors, their (count, classes - 1) weights, and its pairs."""
        ends = np.cumsum(self.counts).tolist()
        for end, count, pairs in zip(ends, self.counts, pair_numbers(len(ends)), strict=True):
            own = slice(end - count, end)
            yield own, self.coefficients.get_value()[:, own].T, pairs
