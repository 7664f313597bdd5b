"""An identifier of writers, and behind it a specific or a generic forgery detector."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from sigjax.errors import InputError
from sigjax.estimators.svm import KernelSVM
from sigjax.models import checkpoint
from sigjax.verification.two_step.learner import Examples, Learner, deal_folds, rows_of_each
from sigjax.verification.two_step.others import TRAINERS, LoopLearner
from sigjax.verification.two_step.readout import Readout, stacked
from sigjax.verification.two_step.svms import SvmLearner

_KIND, _FORMAT = "two_step", 1
_LEAST_OF_A_CLASS = 2  # so that every fold still trains on both


@dataclass(eq=False, repr=False)
class SpecificClassifiers(BaseEstimator):
    """One forgery detector for each writer: the part of the model that the paper's Table 1 tests.

    Args:
        classifier: "svm", "fisher", "feed_forward", "rbf_network" or "naive_bayes".
        costs: The SVMs' choices of C.
        gammas: Their choices of gamma, in units of one over the rows' total variance.

    Attributes:
        writers_: The distinct writers, sorted.
        specific_accuracy_: Each one's cross-validated accuracy, from 0 to 1. It is NaN for a writer
            with under two genuine or two forged signatures, who gets no specific classifier.
    """

    classifier: str = "svm"
    _: KW_ONLY
    folds: int = 5
    costs: Sequence[float] = (1.0, 10.0, 100.0)
    gammas: Sequence[float] = (0.25, 1.0, 4.0)
    random_state: int = 0

    def fit(self, X: ArrayLike, writers: ArrayLike, forged: ArrayLike) -> Self:
        """Train on features, whose name each row bears, and if it is forged (or its `Kind`)."""
        self._fit_specific(self._examples(X, writers, forged))
        return self

    def specific_scores(self, X: ArrayLike, writers: ArrayLike) -> np.ndarray:
        """Each row's score by the named writer's own classifier: above 0 is forged; NaN if none."""
        x = self._standardised(X)
        scores = np.full(len(x), np.nan)
        for number, rows in enumerate(rows_of_each(self._numbers(writers, len(x)))):
            if len(rows) and number in self.specific_:
                scores[rows] = self.specific_[number].decision_function(x[rows])
        return scores

    def _fit_specific(self, examples: Examples) -> None:
        groups = {
            number: rows
            for number, rows in enumerate(rows_of_each(examples.writers))
            if np.bincount(examples.forged[rows], minlength=2).min() >= _LEAST_OF_A_CLASS
        }
        trained = self._learner().specific(examples, list(groups.values()))
        self.specific_ = dict(zip(groups, (readout for readout, _ in trained), strict=True))
        self.specific_accuracy_ = np.full(len(self.writers_), np.nan)
        self.specific_accuracy_[list(groups)] = [accuracy for _, accuracy in trained]

    def _learner(self) -> Learner:
        if self.classifier == "svm":
            grid = [np.atleast_1d(values).astype(float) for values in (self.costs, self.gammas)]
            if not all(len(axis) and np.all((axis > 0) & np.isfinite(axis)) for axis in grid):
                raise InputError("costs and gammas must each hold one or more positive numbers")
            return SvmLearner(grid[0].tolist(), grid[1].tolist(), self.folds, self.random_state)
        if self.classifier not in TRAINERS:
            raise InputError(
                f"classifier must be one of svm, {', '.join(TRAINERS)}, not {self.classifier!r}"
            )
        return LoopLearner(TRAINERS[self.classifier], self.random_state)

    def _examples(self, X: ArrayLike, writers: ArrayLike, forged: ArrayLike) -> Examples:
        x = validate_data(self, X, dtype=[np.float32, np.float64])
        writers, forged = np.asarray(writers), np.asarray(forged)
        if not writers.shape == forged.shape == (len(x),):
            raise InputError(f"writers and forged must each have one entry for all {len(x)} rows")
        if not np.isin(forged, (0, 1, 2)).all():
            raise InputError("forged must be False or 0 for a genuine row, and True, 1 or 2 if not")
        forged = forged != 0
        if np.bincount(forged, minlength=2).min() < _LEAST_OF_A_CLASS:
            raise InputError("the two-step model trains on both genuine and forged signatures")
        if len(unnamed := np.flatnonzero(pd.isna(writers))):
            raise InputError(f"writers has no name for row {unnamed[0]}")
        if not isinstance(self.folds, Integral) or self.folds < 2:
            raise InputError(f"folds must be a whole number, at least 2, not {self.folds}")
        distinct, numbers = np.unique(writers, return_inverse=True)
        self.writers_: np.ndarray = distinct
        scaler = StandardScaler().fit(x)
        self.mean_: np.ndarray = scaler.mean_.astype(x.dtype)
        self.scale_: np.ndarray = scaler.scale_.astype(x.dtype)
        folds = deal_folds(numbers, forged, self.folds, self.random_state)
        return Examples(self._standardised(X), numbers, forged, folds)

    def _standardised(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "mean_")
        x = validate_data(self, X, reset=False, dtype=[np.float32, np.float64]) - self.mean_
        return np.divide(x, self.scale_, out=x).astype(np.float32, copy=False)

    def _numbers(self, writers: ArrayLike, count: int) -> np.ndarray:
        named = np.asarray(writers)
        if named.shape not in ((), (count,)):
            raise InputError(f"name one writer, or one for each of the {count} rows")
        known = {writer: number for number, writer in enumerate(self.writers_.tolist())}
        try:
            return np.array([known[writer] for writer in np.resize(named, count).tolist()])
        except KeyError as error:
            raise InputError(f"the model was not trained on writer {error}") from None


@dataclass(kw_only=True, eq=False, repr=False)
class TwoStepModel(SpecificClassifiers):
    """Identify a signature's writer, then judge it with their classifier or the generic one.

    Args:
        ratio: The prevalence ratio. A writer's specific classifier is used if its cross-validated
            accuracy times this is at least the generic one's. It may be changed after `fit`.

    Attributes:
        generic_accuracy_: The generic classifier's cross-validated accuracy, from 0 to 1.
    """

    ratio: float = 1.0

    def fit(self, X: ArrayLike, writers: ArrayLike, forged: ArrayLike) -> Self:
        """Train all three kinds of classifier. The identifier learns from forgeries too."""
        examples, learner = self._examples(X, writers, forged), self._learner()
        if len(self.writers_) < 2:
            raise InputError("identification needs at least two writers")
        self._fit_specific(examples)
        self.generic_, self.generic_accuracy_ = learner.generic(examples)
        self.identifier_ = learner.identifier(examples)
        return self

    def predict(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Both steps: each row's writer, and whether it is a forgery of that writer's signature."""
        writers = self.identify(X)
        return writers, self.forgery_scores(X, writers) > 0

    def identify(self, X: ArrayLike) -> np.ndarray:
        """The first step: which of `writers_` each row names. A stranger gets one of them too."""
        x = self._standardised(X)
        return self.writers_[self.identifier_.predict(x)]

    def forgery_scores(self, X: ArrayLike, writers: ArrayLike) -> np.ndarray:
        """The second step, given one writer or one a row: above 0 is forged."""
        scores = self.specific_scores(X, writers)
        generic = ~self.uses_specific(np.resize(writers, len(scores)))
        if generic.any():
            scores[generic] = self.generic_.decision_function(self._standardised(X)[generic])
        return scores

    def generic_scores(self, X: ArrayLike) -> np.ndarray:
        """Each row's score by the generic classifier: above 0 is forged."""
        x = self._standardised(X)
        return self.generic_.decision_function(x)

    def uses_specific(self, writers: ArrayLike, ratio: float | None = None) -> np.ndarray:
        """Whether each of these writers is judged by their own classifier."""
        check_is_fitted(self, "identifier_")
        ratio = self.ratio if ratio is None else ratio
        if not ratio >= 0:
            raise InputError(f"ratio must be 0 or more, not {ratio}")
        accuracy = self.specific_accuracy_[self._numbers(writers, np.size(writers))]
        return accuracy * ratio >= self.generic_accuracy_

    def save(self, folder: str | Path) -> None:
        """Store the fitted model with Orbax, as arrays and JSON."""
        check_is_fitted(self, "identifier_")
        arrays: dict[str, Any] = {
            "mean": self.mean_,
            "scale": self.scale_,
            "specific_accuracy": self.specific_accuracy_,
            "generic": self.generic_.to_state()[0],
            "specific": stacked(list(self.specific_.values())),
        }
        settings = {
            "parameters": {name: np.asarray(v).tolist() for name, v in self.get_params().items()},
            "writers": self.writers_.tolist(),
            "generic_accuracy": self.generic_accuracy_,
            "feature_names": list(getattr(self, "feature_names_in_", [])),
        }
        arrays["identifier"], settings["identifier"] = self.identifier_.to_state()
        checkpoint.save(folder, _KIND, _FORMAT, arrays, settings)

    @classmethod
    def load(cls, folder: str | Path) -> TwoStepModel:
        arrays, settings = checkpoint.load(folder, _KIND, _FORMAT)

        model = cls(**settings["parameters"])
        model.writers_ = np.array(settings["writers"])
        model.mean_, model.scale_ = arrays["mean"], arrays["scale"]
        model.n_features_in_ = len(model.mean_)
        if settings["feature_names"]:
            model.feature_names_in_ = np.array(settings["feature_names"], object)
        model.specific_accuracy_ = arrays["specific_accuracy"]
        model.generic_accuracy_ = settings["generic_accuracy"]
        model.specific_ = {
            int(number): Readout(
                **{name: field[place] for name, field in arrays["specific"].items()}
            )
            for place, number in enumerate(np.flatnonzero(np.isfinite(model.specific_accuracy_)))
        }
        model.generic_ = Readout(**arrays["generic"])
        if model.classifier == "svm":
            model.identifier_ = KernelSVM.from_state(arrays["identifier"], settings["identifier"])
        else:
            model.identifier_ = Readout(**arrays["identifier"])
        return model
