"""Feature selection in the dissimilarity space."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from sigjax.errors import InputError
from sigjax.estimators.inputs import (
    check_positive,
    checked_rows,
    encoded_labels,
)
from sigjax.kernels.dichotomy import Pairs, Scaler


class DissimilaritySelector(SelectorMixin, BaseEstimator):
    """Keeps the `share` of features whose differences best tell one writer from two.

    `scores_` holds Fisher's ratio of each column. `X` may be `Pairs`, which stay lazy: as a
    dichotomy vector's columns are the features', the dropped ones need never be stored.
    """

    def __init__(self, share: float = 0.5) -> None:
        self.share = share

    def fit(self, X: Any, y: Any) -> DissimilaritySelector:
        check_positive(self, "share")
        check_scalar(self.share, "share", Real, max_val=1)
        x = checked_rows(X, self)
        classes, labels = encoded_labels(y, x)
        if len(classes) < 2:
            raise InputError("selection needs at least two classes, but the labels have 1 class")
        sums, squares = np.zeros((2, len(classes), x.shape[1]))
        origin = np.asarray(x[:1], np.float64)  # keeps the squares small
        for start in range(0, len(x), 1024):
            rows = np.asarray(x[start : start + 1024], np.float64) - origin
            members = labels[start : start + 1024] == np.arange(len(classes))[:, None]
            sums += members @ rows
            squares += members @ rows**2
        sizes = np.bincount(labels)[:, None]
        means = sums / sizes
        within = np.maximum((squares / sizes - means**2).mean(axis=0), 0)
        between = means.var(axis=0)
        self.scores_ = between / np.maximum(within, 1e-12 * between + 1e-300)
        return self

    def transform(self, X: Any) -> Any:
        if not isinstance(X, Pairs):
            return super().transform(X)
        kept = self.get_support(indices=True)
        checked_rows(X, self, reset=False)
        scaler = X.scaler and Scaler(X.scaler.mean[kept], X.scaler.scale[kept])
        return Pairs(np.asarray(X.features)[:, kept], X.left, X.right, scaler)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        ranks = np.argsort(np.argsort(-self.scores_, kind="stable"))
        return ranks < math.ceil(self.share * len(ranks))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
