"""Hafemann et al.'s baseline: an RBF SVM for each writer, against other writers' signatures."""

from collections.abc import Sequence

import jax
import numpy as np

from sigjax.data.dataset import Dataset
from sigjax.evaluation.learning import learning_rows
from sigjax.evaluation.trials import Trials
from sigjax.kernels.expansion import Kernel
from sigjax.kernels.hardware import jit, tile_rows
from sigjax.kernels.rows import Rows
from sigjax.kernels.svm.gram import gram_matrix
from sigjax.kernels.svm.smo import solve_dual

MOST_NEGATIVES = 8192
TOLERANCE = 1e-3
_BATCH, _GROWTH = 8, 128  # SVMs solved at once; negatives added to each in a round

_solve = jit(jax.vmap(solve_dual))
_kernel_of = jit(Kernel.__call__)


class WriterSvms:
    """What all writers' SVMs share: the negatives, their scaling and their kernel matrix.

    C is 1 for negatives and balances the classes for references, and gamma is 1/d. Features are
    divided by their deviation among the negatives.
    """

    def __init__(
        self, dataset: Dataset, writers: Sequence[str], signatures: int, rng: np.random.Generator
    ) -> None:
        drawn = [rng.permutation(own)[:signatures] for own in learning_rows(dataset, writers)]
        self.negatives = rng.permutation(np.concatenate(drawn))[:MOST_NEGATIVES]
        vectors = dataset.vectors[self.negatives]
        scale = vectors.std(axis=0)
        self.rows = Rows.of(
            (dataset.vectors - vectors.mean(axis=0)) / np.where(scale > 0, scale, 1)
        )
        self.kernel, count = Kernel(1 / vectors.shape[1]), len(self.negatives)
        height = tile_rows(count, 1024)
        self._tiles = list(self.rows[self.negatives].tiles(height))
        gram = gram_matrix(self.kernel, self.rows[self.negatives], height * len(self._tiles))
        self.gram = np.asarray(gram)[:count, :count]

    def score(self, trials: Trials, counts: Sequence[int]) -> dict[int, np.ndarray]:
        """For each number of references, a score for each trial."""
        scores = {count: np.empty(len(trials.questioned)) for count in counts}
        for start in range(0, len(trials.writers), _BATCH):
            claims = range(start, min(start + _BATCH, len(trials.writers)))
            asked = [np.flatnonzero(trials.claims == claim) for claim in claims]
            blocks = [
                np.r_[trials.references[claim], trials.questioned[own]]
                for claim, own in zip(claims, asked, strict=True)
            ]
            to_negatives, among = self._kernels(blocks)
            working = [np.argsort(-k[0])[: _GROWTH // 2] for k in to_negatives]
            for count in counts:
                decisions, working = self._fit(to_negatives, among, count, working)
                for own, values in zip(asked, decisions, strict=True):
                    scores[count][own] = values[trials.references.shape[1] :]
        return scores

    def _kernels(self, blocks: list[np.ndarray]) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Each block of rows against the negatives, and against itself."""
        rows, ends = np.concatenate(blocks), np.cumsum([len(block) for block in blocks])
        tile = self.rows[rows].tile(-(-len(rows) // 64) * 64)
        wide = np.hstack([_kernel_of(self.kernel, tile, other) for other in self._tiles])
        square = np.asarray(_kernel_of(self.kernel, tile, tile))
        spans = [slice(end - len(block), end) for block, end in zip(blocks, ends, strict=True)]
        return [wide[s, : len(self.negatives)] for s in spans], [square[s, s] for s in spans]

    def _fit(
        self,
        to_negatives: list[np.ndarray],
        among: list[np.ndarray],
        count: int,
        working: list[np.ndarray],
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Decisions on each block, whose first `count` rows are positive, and negative supports.

        Each SVM is solved on a working set of negatives, which grows until no other one lies
        inside the margin. That solution is the one for all negatives.
        """
        decisions, working = [np.empty(0)] * len(among), list(working)
        pending, rounds = list(range(len(among))), 0
        while pending:
            size = -(-(count + max(len(working[i]) for i in pending)) // _GROWTH) * _GROWTH
            kernels = np.zeros((_BATCH, size, size), np.float32)
            upper = np.zeros((_BATCH, size), np.float32)
            for slot, i in enumerate(pending):
                chosen, end = working[i], count + len(working[i])
                cross = to_negatives[i][:count, chosen]
                kernels[slot, :end, :end] = np.block(
                    [
                        [among[i][:count, :count], cross],
                        [cross.T, self.gram[np.ix_(chosen, chosen)]],
                    ]
                )
                upper[slot, :count], upper[slot, count:end] = len(self.negatives) / count, 1
            signs = np.broadcast_to(np.where(np.arange(size) < count, 1, -1), upper.shape)
            alphas, biases, *_ = jax.device_get(_solve(kernels, np.float32(signs), upper))
            for slot, i in enumerate(list(pending)):
                chosen = working[i]
                plus, minus = alphas[slot, :count], alphas[slot, count : count + len(chosen)]
                support, minus = chosen[minus > 0], minus[minus > 0]
                values = plus @ to_negatives[i][:count] - minus @ self.gram[support] + biases[slot]
                values[chosen] = -np.inf
                inside = np.argsort(-values)[: min(np.sum(values > TOLERANCE - 1), _GROWTH)]
                # Dropping idle rows keeps the sets small, but could cycle if it never stopped.
                working[i] = np.r_[support if rounds < 8 or not len(inside) else chosen, inside]
                if not len(inside):
                    pending.remove(i)
                    decisions[i] = (
                        among[i][:, :count] @ plus - to_negatives[i][:, support] @ minus
                    ) + biases[slot]
            rounds += 1
        return decisions, working
