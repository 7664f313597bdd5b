"""The kernel SVM, with the interface of scikit-learn's SVC."""

from __future__ import annotations

import dataclasses
import warnings
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from sigjax.errors import InputError
from sigjax.estimators.inputs import (
    check_choice,
    check_positive,
    checked_rows,
    checked_weights,
    encoded_labels,
    variance,
)
from sigjax.kernels.expansion import Kernel
from sigjax.kernels.rows import Matrix, Rows
from sigjax.kernels.svm.one_vs_one import pair_numbers, solve_pairs, tally
from sigjax.models import checkpoint
from sigjax.models.svm import SupportVectorMachine

_KIND, _FORMAT = "kernel_svm", 2  # version 1 had no kernels on the host
_FIT_ARRAYS = "support_", "class_weight_", "n_iter_"
_LEAST_STEP_LIMIT, _STEP_LIMIT_A_ROW = 2_000_000, 100


class KernelSVM(ClassifierMixin, BaseEstimator):
    """A support vector classifier whose dual is solved exactly, on any JAX device.

    Parameters and fitted attributes are SVC's, and `X` may also be `Pairs`. `kernel` is "rbf" or
    "linear". With `max_iter=-1` it still stops, with a warning, after two million SMO steps or 100
    a row if that is more. `model_` is the fitted Flax module.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        tol: float = 1e-3,
        class_weight: dict[Any, float] | str | None = None,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.tol = tol
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> KernelSVM:
        check_positive(self, "C", "tol")
        if self.gamma not in ("scale", "auto"):
            check_positive(self, "gamma")
        check_scalar(self.max_iter, "max_iter", Integral, min_val=-1)
        check_choice(self, "kernel", "rbf", "linear")
        check_choice(self, "decision_function_shape", "ovr", "ovo")
        check_choice(self, "break_ties", False, True)
        x = checked_rows(X, self)
        classes, labels = encoded_labels(y, x)
        if len(classes) < 2:
            raise InputError("an SVM needs at least two classes, but the labels have 1 class")
        class_weight = compute_class_weight(self.class_weight, classes=classes, y=classes[labels])
        weights = checked_weights(sample_weight, x)
        costs = self.C * class_weight[labels] * weights
        members = [np.flatnonzero((labels == label) & (costs > 0)) for label in range(len(classes))]
        for label, own in zip(classes, members, strict=True):
            if not len(own):
                raise InputError(f"every weight in class {label} is zero or negative")

        rows = Rows.of(x)
        linear = self.kernel == "linear"
        kernel = Kernel(0.0, linear=True) if linear else Kernel.rbf(self._gamma_for(x), rows)
        limit = self.max_iter
        if limit == -1:
            limit = max(_LEAST_STEP_LIMIT, _STEP_LIMIT_A_ROW * len(x))
        problem = members, costs, min(limit, 2**31 - 1)
        self._solve(kernel, x, rows, *problem)
        if (self.max_iter == -1 or not self.fit_status_) and self._is_spoilt_by_rounding(costs):
            precise = dataclasses.replace(kernel, on_host=True)
            self._solve(precise, x, Rows.of(x, rows.centre, on_host=True), *problem)
        if self.fit_status_:
            warnings.warn(
                f"KernelSVM stopped after {limit:,} steps without converging."
                " Standardise the features, lower C or raise max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.classes_, self.class_weight_ = classes, class_weight
        return self

    def _solve(
        self,
        kernel: Kernel,
        x: Matrix,
        rows: Rows,
        members: list[np.ndarray],
        costs: np.ndarray,
        limit: int,
    ) -> None:
        solutions = solve_pairs(kernel, rows, members, costs, self.tol, limit)
        supporting = np.count_nonzero(solutions.coefficients, axis=0) > 0
        support = [own[supporting[own]] for own in members]
        self.support_ = np.concatenate(support).astype(np.int32)
        self.n_iter_, self.fit_status_ = solutions.iterations, int(not solutions.converged.all())
        self.model_ = SupportVectorMachine(
            kernel,
            tuple(map(len, support)),
            np.asarray(x[self.support_]),
            solutions.coefficients[:, self.support_],
            solutions.biases,
            rows.centre,
        )

    def _is_spoilt_by_rounding(self, costs: np.ndarray) -> bool:
        """Whether float32 has moved the solution, or would move its sums, by more than `tol`."""
        size = np.linalg.norm(self.model_.coefficients.get_value(), axis=1).max()
        if not self._linear and size * 2.0**-24 > self.tol:
            return True
        return not self.model_.worst_violation(costs[self.support_]) < 2 * self.tol

    def decision_function(self, X: Any) -> np.ndarray:
        """As SVC's: (n,) and positive for `classes_[1]` if there are two classes."""
        x = self._checked_query(X)
        if len(self.classes_) == 2 or self.decision_function_shape == "ovo":
            decisions = self._sign * np.concatenate(list(self.model_.decide(x)), axis=1)
            return decisions[0] if len(self.classes_) == 2 else decisions.T
        votes, confidence = self._tally(x)
        return votes + confidence / (3 * (np.abs(confidence) + 1))  # never overturns a vote

    def predict(self, X: Any) -> np.ndarray:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'")
        x = self._checked_query(X)
        ties_matter = self.break_ties and len(self.classes_) > 2
        merit = self.decision_function(X) if ties_matter else self._tally(x)[0]
        return self.classes_[merit.argmax(axis=1)]

    def max_decision(self, X: Any, groups: Any) -> np.ndarray:
        """The largest `decision_function` in each group of rows, numbered from 0: max fusion.

        Only the rows that a cheap bound leaves in the running are scored in full.
        """
        x, groups = self._checked_query(X), np.asarray(groups)
        if len(self.classes_) != 2:
            raise InputError("max_decision is for two classes")
        if groups.shape != (len(x),) or groups.dtype.kind not in "iu" or groups.min() < 0:
            raise InputError("groups must give each row a whole number, counted from 0")
        return -self.model_.lowest_decisions(x, groups)

    @property
    def n_support_(self) -> np.ndarray:
        return np.array(self.model_.counts, np.int32)

    @property
    def support_vectors_(self) -> np.ndarray:
        return self.model_.support_vectors.get_value()

    @property
    def dual_coef_(self) -> np.ndarray:
        return self._sign * self.model_.coefficients.get_value()

    @property
    def intercept_(self) -> np.ndarray:
        biases = self._sign * self.model_.biases.get_value()
        return biases - self.coef_ @ self.model_.centre.get_value() if self._linear else biases

    @property
    def coef_(self) -> np.ndarray:
        if not self._linear:
            raise AttributeError("coef_ is only available when using a linear kernel")
        weights = np.zeros((len(self.model_.biases.get_value()), self.n_features_in_))
        centred = self.support_vectors_ - self.model_.centre.get_value()
        labels = np.repeat(np.arange(len(self.classes_)), self.n_support_)
        for label, pairs in enumerate(pair_numbers(len(self.classes_))):
            weights[pairs] += self.dual_coef_[:, labels == label] @ centred[labels == label]
        return weights

    def save(self, folder: str | Path) -> None:
        """Store the fitted model with Orbax. It loads on any kind of device."""
        checkpoint.save(folder, _KIND, _FORMAT, *self.to_state())

    @classmethod
    def load(cls, folder: str | Path) -> KernelSVM:
        return cls.from_state(*checkpoint.load(folder, _KIND, _FORMAT))

    def to_state(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Arrays and JSON settings, for a checkpoint that holds this model among other things."""
        check_is_fitted(self)
        parameters = {name: _plain(value) for name, value in self.get_params().items()}
        if isinstance(self.class_weight, dict):  # JSON would turn its keys into text
            parameters["class_weight"] = [list(map(_plain, i)) for i in self.class_weight.items()]
        variables = "support_vectors", "coefficients", "biases", "centre"
        arrays = {
            "model": {name: getattr(self.model_, name).get_value() for name in variables},
            "fit": {name: getattr(self, name) for name in _FIT_ARRAYS},
        }
        return arrays, {
            "parameters": parameters,
            "kernel": dataclasses.asdict(self.model_.kernel),
            "counts": self.model_.counts,
            "classes": self.classes_.tolist(),
            "feature_names": list(getattr(self, "feature_names_in_", [])),
            "fit_status": self.fit_status_,
        }

    @classmethod
    def from_state(cls, arrays: dict[str, Any], settings: dict[str, Any]) -> KernelSVM:
        svm = cls(**settings["parameters"])
        if isinstance(svm.class_weight, list):
            svm.class_weight = dict(svm.class_weight)
        kernel, counts = Kernel(**settings["kernel"]), tuple(settings["counts"])
        svm.model_ = SupportVectorMachine(kernel, counts, **arrays["model"])
        for name in _FIT_ARRAYS:
            setattr(svm, name, arrays["fit"][name])
        svm.classes_, svm.fit_status_ = np.array(settings["classes"]), settings["fit_status"]
        svm.n_features_in_ = svm.support_vectors_.shape[1]
        if settings["feature_names"]:
            svm.feature_names_in_ = np.array(settings["feature_names"], object)
        return svm

    @property
    def _sign(self) -> int:
        # libsvm's decisions favour the earlier class; SVC turns that round for two classes.
        return -1 if len(self.classes_) == 2 else 1

    @property
    def _linear(self) -> bool:
        return self.model_.kernel.linear

    def _checked_query(self, X: Any) -> Matrix:
        check_is_fitted(self, "model_")
        return checked_rows(X, self, reset=False)

    def _tally(self, x: Matrix) -> np.ndarray:
        parts = [tally(decisions, len(self.classes_)) for decisions in self.model_.decide(x)]
        return np.concatenate(parts, axis=1)

    def _gamma_for(self, x: Matrix) -> float:
        if not isinstance(self.gamma, str):
            return float(self.gamma)
        spread = variance(x) if self.gamma == "scale" else 1.0
        return 1 / (x.shape[1] * spread) if spread else 1.0


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
