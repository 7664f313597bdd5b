"""Prototype selection by Hart's rule, with the interface of imbalanced-learn's samplers."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, _safe_indexing, check_random_state

from sigjax.estimators.inputs import (
    check_choice,
    check_positive,
    checked_rows,
    encoded_labels,
)
from sigjax.kernels.condensation import condense
from sigjax.kernels.dichotomy import Pairs
from sigjax.kernels.rows import Rows


class CondensedNearestNeighbors(BaseEstimator):
    """Keep the rows that 1-NN on the rows kept so far gets wrong, from every class.

    Args:
        shuffle: Visit the rows in a random order. Otherwise they go in order, from row 0.
        max_passes: None repeats until a pass keeps no row, after which 1-NN on the kept rows
            classifies every row correctly (copies with different labels aside). Souza et al. use 1.
        random_state: Seed of the shuffle.

    Attributes:
        sample_indices_: The kept rows, ascending.
        n_passes_: The passes made.
    """

    def __init__(
        self,
        *,
        shuffle: bool = True,
        max_passes: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.shuffle = shuffle
        self.max_passes = max_passes
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> CondensedNearestNeighbors:
        check_choice(self, "shuffle", False, True)
        if self.max_passes is not None:
            check_positive(self, "max_passes", kind=Integral)
        x = checked_rows(X, self)
        _, labels = encoded_labels(y, x)
        order = np.arange(len(x))
        if self.shuffle:
            check_random_state(self.random_state).shuffle(order)
        condensed = condense(Rows.of(x)[order], labels[order], self.max_passes)
        self.sample_indices_, self.n_passes_ = np.sort(order[condensed.indices]), condensed.passes
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The kept rows of `X` and `y`, in the containers that they came in."""
        kept = self.fit(X, y).sample_indices_
        return X[kept] if isinstance(X, Pairs) else _safe_indexing(X, kept), _safe_indexing(y, kept)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
