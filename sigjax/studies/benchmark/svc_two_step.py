"""The two-step model with the same folds, grid and samples, as a loop over scikit-learn's SVC."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.svm import SVC

from sigjax.kernels.svm.grid import ROUGH_TOLERANCE
from sigjax.verification.two_step import TwoStepModel
from sigjax.verification.two_step.learner import Examples, gamma_scale
from sigjax.verification.two_step.svms import (
    TUNING_ROWS,
    best_setting,
    closest_pairs,
    whole_writers,
)

_CACHE_MEGABYTES = 1000  # room for the whole kernel matrix, as sigjax has


class SvcTwoStepModel(TwoStepModel):
    """It is its own `Learner`."""

    def _learner(self) -> Any:
        return self

    def specific(self, examples: Examples, groups: Sequence[np.ndarray]) -> list[tuple[SVC, float]]:
        trained = []
        for rows in groups:
            x, forged = examples.x[rows], examples.forged[rows]
            svm, accuracy = self._search([(x, forged, examples.folds[rows])], gamma_scale(x))
            trained.append((svm.fit(x, forged), accuracy))
        return trained

    def generic(self, examples: Examples) -> tuple[SVC, float]:
        x, _, forged, folds = examples
        rows = whole_writers(examples, TUNING_ROWS, self.random_state)
        svm, _ = self._search([(x[rows], forged[rows], folds[rows])], gamma_scale(x))
        margins = _margins(svm.set_params(tol=ROUGH_TOLERANCE), x, forged, folds)
        return svm.set_params(tol=1e-3).fit(x, forged), float(np.mean(margins > 0))

    def identifier(self, examples: Examples) -> SVC:
        x, writers, _, folds = examples
        problems = [
            (x[rows], writers[rows] == writers[rows[0]], folds[rows])
            for rows in closest_pairs(examples)
        ]
        svm, _ = self._search(problems, gamma_scale(x))
        return svm.set_params(break_ties=True).fit(x, writers)

    def _search(
        self, problems: Sequence[tuple[np.ndarray, ...]], scale: float
    ) -> tuple[SVC, float]:
        grid = [
            SVC(C=cost, gamma=scale * gamma, cache_size=_CACHE_MEGABYTES)
            for gamma, cost in itertools.product(self.gammas, self.costs)
        ]
        margins = np.array([np.concatenate([_margins(svm, *p) for p in problems]) for svm in grid])
        gamma, cost = best_setting(margins.reshape(len(self.gammas), len(self.costs), -1))
        best = gamma * len(self.costs) + cost
        return grid[best], float(np.mean(margins[best] > 0))


def _margins(svm: SVC, x: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> np.ndarray:
    decisions = np.empty(len(x))
    for fold in np.unique(folds):
        held = folds == fold
        decisions[held] = svm.fit(x[~held], labels[~held]).decision_function(x[held])
    return np.where(labels, decisions, -decisions)
