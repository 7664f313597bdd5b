"""The two-step model's SVMs, with C and gamma chosen by cross-validation."""

import dataclasses
import warnings
from collections.abc import Sequence

import jax
import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from sigjax.estimators.svm import KernelSVM
from sigjax.kernels.expansion import Kernel
from sigjax.kernels.hardware import on_cpu, padded_size, tile_rows
from sigjax.kernels.rows import Rows
from sigjax.kernels.svm.gram import gram_matrix
from sigjax.kernels.svm.grid import PADDING, Fits, fit_grid, fit_large_folds, group_distances
from sigjax.verification.two_step.learner import Examples, gamma_scale, rows_of_each
from sigjax.verification.two_step.readout import Readout

TUNING_ROWS = 512  # the generic classifier's grid is searched on this many rows
TUNING_PAIRS = 32  # and the identifier's on this many pairs of writers
DENSE_ROWS = 16_384  # the most that share one kernel matrix, which then takes 1 GB
_FEW_ROWS, _TILE = 128, 1024
_BATCH_ENTRIES = 2**16  # kernel entries for one gamma that a CPU's cache holds


@dataclasses.dataclass(frozen=True)
class SvmLearner:
    """RBF SVMs. `gammas` are multiples of `gamma_scale` of the rows that a classifier is for."""

    costs: Sequence[float]
    gammas: Sequence[float]
    folds: int
    seed: int

    def specific(
        self, examples: Examples, groups: Sequence[np.ndarray]
    ) -> list[tuple[Readout, float]]:
        signs = [_signs(examples.forged[rows]) for rows in groups]
        scales = [gamma_scale(examples.x[rows]) for rows in groups]
        grids = self._fit_grids(examples, groups, signs, scales)
        classifiers = []
        for rows, own_signs, scale, fits in zip(groups, signs, scales, grids, strict=True):
            margins = np.multiply(fits.held_out, own_signs)
            best = best_setting(margins)
            terms = examples.x[rows], fits.coefficients[best], fits.bias[best]
            readout = _readout(*terms, scale * self.gammas[best[0]])
            classifiers.append((readout, float(np.mean(margins[best] > 0))))
        return classifiers

    def generic(self, examples: Examples) -> tuple[Readout, float]:
        x, signs = examples.x, _signs(examples.forged)
        sample = whole_writers(examples, TUNING_ROWS, self.seed)
        svm = self._tuned(examples, [sample], [signs[sample]])
        rows = whole_writers(examples, DENSE_ROWS, self.seed)
        fits = self._fit_on_one_kernel(svm, Rows.of(x)[rows], signs[rows], examples.folds[rows])
        accuracy = float(np.mean(fits.held_out * signs[rows] > 0))
        if len(rows) == len(x):
            return _readout(x, fits.coefficients, fits.bias, float(svm.gamma)), accuracy
        svm.fit(x, signs)
        terms = svm.support_vectors_, svm.dual_coef_[0], svm.intercept_[0]
        return _readout(*terms, float(svm.gamma)), accuracy

    def identifier(self, examples: Examples) -> KernelSVM:
        pairs = closest_pairs(examples)
        signs = [_signs(examples.writers[rows] == examples.writers[rows[0]]) for rows in pairs]
        return self._tuned(examples, pairs, signs).fit(examples.x, examples.writers)

    def _tuned(
        self, examples: Examples, groups: Sequence[np.ndarray], signs: Sequence[np.ndarray]
    ) -> KernelSVM:
        """An unfitted SVM with the setting that suits all groups best."""
        scale = gamma_scale(examples.x)
        grids = self._fit_grids(examples, groups, signs, [scale] * len(groups))
        margins = np.concatenate([fits.held_out for fits in grids], axis=2) * np.concatenate(signs)
        gamma, cost = best_setting(margins)
        return KernelSVM(C=self.costs[cost], gamma=scale * self.gammas[gamma], break_ties=True)

    def _fit_on_one_kernel(
        self, svm: KernelSVM, rows: Rows, signs: np.ndarray, folds: np.ndarray
    ) -> Fits:
        tile = tile_rows(len(rows), _TILE)
        size = -(-len(rows) // tile) * tile
        fits = fit_large_folds(
            gram_matrix(Kernel.rbf(float(svm.gamma), rows), rows, size),
            _padded([signs], 1, size, 1)[0],
            _padded([folds], 1, size, PADDING)[0],
            np.float32(svm.C),
            count=self.folds,
        )
        coefficients, bias, held_out, converged = _checked(fits)
        return Fits(coefficients[: len(rows)], bias, held_out[: len(rows)], converged)

    def _fit_grids(
        self,
        examples: Examples,
        groups: Sequence[np.ndarray],
        signs: Sequence[np.ndarray],
        scales: Sequence[float],
    ) -> list[Fits]:
        """Each group's (gammas, costs) fits. A CPU takes the batch in slices that fit its cache."""
        if not groups:
            return []
        # A small set's searches share one shape, since compiling takes far longer than they do.
        longest = len(examples.x) if len(examples.x) <= _FEW_ROWS else max(map(len, groups))
        size = -(-longest // 16) * 16 if longest <= _FEW_ROWS else -(-longest // 256) * 256
        height = max(1, _BATCH_ENTRIES // size**2)
        if not on_cpu():
            height = min(padded_size(len(groups)), 64 * height) if len(groups) > 1 else 1
        grids = []
        for start in range(0, len(groups), height):
            part = slice(start, start + height)
            # Padding repeats a row of the group, so that centring still finds the group's middle.
            slots = np.resize([np.resize(rows, size) for rows in groups[part]], (height, size))
            fits = fit_grid(
                group_distances(examples.x[slots]),
                _padded(signs[part], height, size, 1),
                _padded([examples.folds[rows] for rows in groups[part]], height, size, PADDING),
                np.outer(np.resize(scales[part], height), self.gammas).astype(np.float32),
                np.array(self.costs, np.float32),
                count=self.folds,
            )
            for rows, coefficients, bias, held_out, converged in zip(
                groups[part], *_checked(fits), strict=False
            ):
                own = np.s_[..., : len(rows)]
                grids.append(Fits(coefficients[own], bias, held_out[own], converged))
        return grids


def best_setting(margins: np.ndarray) -> tuple[int, int]:
    """The (gamma, cost) with the fewest held-out errors, and among those the least hinge loss."""
    errors, hinge = (margins <= 0).sum(axis=2), np.maximum(1 - margins, 0).mean(axis=2)
    best = int(np.lexsort((hinge.ravel(), errors.ravel()))[0])
    return divmod(best, margins.shape[1])


def whole_writers(examples: Examples, most: int, seed: int) -> np.ndarray:
    """At most `most` rows, of random writers. Thinning each writer would favour low gamma."""
    rng = np.random.default_rng(seed)
    turn = rng.permutation(examples.writers.max() + 1)[examples.writers]
    return np.sort(np.lexsort((rng.random(len(turn)), turn))[:most])


def closest_pairs(examples: Examples) -> list[np.ndarray]:
    """The rows of the writers who are hardest to tell apart, two at a time.

    The identifier is one SVM for each pair of writers, and the easy pairs say nothing about C and
    gamma. Every other row is taken, which gives these problems the shape of the specific ones.
    """
    members = rows_of_each(examples.writers)
    centres = np.stack([examples.x[rows].mean(axis=0, dtype=float) for rows in members])
    products = centres @ centres.T
    first, second = np.triu_indices(len(members), 1)
    distances = products[first, first] + products[second, second] - 2 * products[first, second]
    closest = np.argsort(distances, kind="stable")[:TUNING_PAIRS]
    return [np.concatenate([members[first[n]], members[second[n]]])[::2] for n in closest]


def _readout(x: np.ndarray, coefficients: ArrayLike, bias: ArrayLike, gamma: float) -> Readout:
    weights = np.asarray(coefficients)
    support = np.flatnonzero(weights)
    return Readout(
        weights[support, None], np.atleast_1d(bias), centres=x[support], gamma=np.asarray(gamma)
    )


def _signs(positive: np.ndarray) -> np.ndarray:
    return np.where(positive, np.float32(1), np.float32(-1))


def _padded(rows: Sequence[np.ndarray], height: int, size: int, fill: int) -> np.ndarray:
    table = np.full((height, size), fill, rows[0].dtype)
    for line, values in zip(table, rows, strict=False):
        line[: len(values)] = values
    return table


def _checked(fits: Fits) -> Fits:
    fits = jax.device_get(fits)
    if not fits.converged.all():
        warnings.warn("An SVM did not converge: lower the costs.", ConvergenceWarning, stacklevel=2)
    return fits
