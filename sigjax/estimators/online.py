"""A kernel classifier of fixed size that goes on learning as new signatures arrive."""

from __future__ import annotations

from numbers import Integral, Real
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_is_fitted

from sigjax.errors import InputError
from sigjax.estimators.inputs import (
    check_positive,
    checked_rows,
    encoded_labels,
)
from sigjax.kernels.expansion import Expansion, Kernel
from sigjax.kernels.hardware import jit
from sigjax.kernels.rows import Matrix, Rows
from sigjax.models import checkpoint

_KIND, _FORMAT = "online_kernel_classifier", 1
_BATCH, _CHUNK = 64, 16_384  # rows in one step; rows whose features are held at once
_STEPS = 32  # in one call to the device
_ADAM = optax.scale_by_adam()
_ARRAYS = ("landmarks_", "centre_", "projection_", "offset_", "weights_", "moments_")


class OnlineKernelClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression on Nystrom features of an RBF kernel, trained with Adam.

    The first call draws up to `n_components` landmarks, which then stay, so neither the model nor
    the cost of an update grows with the data. `X` may also be `Pairs`.

    Args:
        n_components: Landmarks.
        gamma: The kernel's width; None is 1/d.
        alpha: The penalty on the squared weights.
        learning_rate: Adam's.
        n_iter: Passes over the rows of each call.
        random_state: Seed of the landmarks and the order of rows.
    """

    classes_: np.ndarray
    weights_: np.ndarray
    moments_: np.ndarray
    steps_: int

    def __init__(
        self,
        n_components: int = 512,
        *,
        gamma: float | None = None,
        alpha: float = 1e-4,
        learning_rate: float = 0.02,
        n_iter: int = 10,
        random_state: int = 0,
    ) -> None:
        self.n_components = n_components
        self.gamma = gamma
        self.alpha = alpha
        self.learning_rate = learning_rate
        self.n_iter = n_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> OnlineKernelClassifier:
        """Start afresh."""
        if hasattr(self, "classes_"):
            del self.classes_
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> OnlineKernelClassifier:
        """Learn from more rows. The first call needs `classes` unless `y` has them all."""
        check_positive(self, "n_components", "n_iter", kind=Integral)
        check_positive(self, "learning_rate", *["gamma"] * (self.gamma is not None))
        check_scalar(self.alpha, "alpha", Real, min_val=0)
        check_scalar(self.random_state, "random_state", Integral, min_val=0)
        first = not hasattr(self, "classes_")
        x = checked_rows(X, self, reset=first)
        present, labels = encoded_labels(y, x)
        named = present if classes is None else unique_labels(classes)
        known = named if first else self.classes_
        if not np.isin(present, known).all() or not np.isin(named, known).all():
            raise InputError(f"the labels must be among the first call's classes, {known.tolist()}")
        if len(known) < 2:
            raise InputError("a classifier needs at least two classes, but the labels have 1 class")
        if first:
            self._start(x, known)
        labels, rows = np.searchsorted(known, present)[labels], Rows.of(x, self.centre_)
        rng = np.random.default_rng([self.random_state, self.steps_])
        state = optax.ScaleByAdamState(np.int32(self.steps_), *self.moments_)
        weights: Any = self.weights_
        features = self._expansion(self.projection_)
        for chunk in np.array_split(rng.permutation(len(x)), -(-len(x) // _CHUNK)):
            mapped = features.over(rows[chunk]) - self.offset_
            design = np.c_[mapped, np.ones(len(chunk))].astype(np.float32)
            shape = -(-len(chunk) // _BATCH), _BATCH
            passes = [np.resize(rng.permutation(len(chunk)), shape) for _ in range(self.n_iter)]
            batches = np.concatenate(passes)
            for start in range(0, len(batches), _STEPS):
                due = np.resize(batches[start : start + _STEPS], (_STEPS, _BATCH))
                count = min(_STEPS, len(batches) - start)
                weights, state = _steps(
                    weights, state, design[due], labels[chunk[due]], self._rates, count
                )
        self.weights_, self.moments_ = np.asarray(weights), np.array([state.mu, state.nu])
        self.steps_ = int(state.count)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Logits; for two classes (n,), positive for `classes_[1]`."""
        check_is_fitted(self, "classes_")
        rows = Rows.of(checked_rows(X, self, reset=False), self.centre_)
        slopes, bias = self.weights_[:-1], self.weights_[-1]
        logits = (
            self._expansion(self.projection_ @ slopes).over(rows) + bias - self.offset_ @ slopes
        )
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def predict(self, X: Any) -> np.ndarray:
        logits = self.decision_function(X)
        return self.classes_[
            (logits > 0).astype(int) if logits.ndim == 1 else logits.argmax(axis=1)
        ]

    def save(self, folder: str | Path) -> None:
        """Store the model with Adam's state, so that learning goes on exactly after `load`."""
        check_is_fitted(self, "classes_")
        settings = {"parameters": self.get_params(), "classes": self.classes_.tolist()}
        settings |= {"gamma": self.gamma_, "steps": self.steps_}
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        checkpoint.save(folder, _KIND, _FORMAT, arrays, settings)

    @classmethod
    def load(cls, folder: str | Path) -> OnlineKernelClassifier:
        arrays, settings = checkpoint.load(folder, _KIND, _FORMAT)
        model = cls(**settings["parameters"])
        for name in _ARRAYS:
            setattr(model, name, arrays[name])
        model.gamma_, model.steps_ = settings["gamma"], settings["steps"]
        model.classes_, model.n_features_in_ = np.array(settings["classes"]), len(model.centre_)
        return model

    @property
    def _rates(self) -> np.ndarray:
        return np.array([self.learning_rate, self.alpha], np.float32)

    def _start(self, x: Matrix, classes: np.ndarray) -> None:
        chosen = np.random.default_rng(self.random_state).permutation(len(x))[: self.n_components]
        self.landmarks_ = np.asarray(x[chosen], np.float64)
        self.centre_, self.gamma_ = self.landmarks_.mean(axis=0), self.gamma or 1 / x.shape[1]
        landmarks = Rows.of(self.landmarks_, self.centre_)
        gram = self._expansion(np.eye(len(chosen))).over(landmarks)
        values, vectors = np.linalg.eigh(gram)
        # The floor keeps float32's rounding from being blown up where landmarks nearly coincide.
        self.projection_ = vectors / np.sqrt(np.maximum(values, 1e-4 * values[-1] ** 0.5))
        self.offset_ = (gram @ self.projection_).mean(axis=0)
        self.weights_ = np.zeros((len(chosen) + 1, len(classes)), np.float32)
        self.moments_, self.steps_ = np.zeros((2, *self.weights_.shape), np.float32), 0
        self.classes_ = classes

    def _expansion(self, coefficients: np.ndarray) -> Expansion:
        return Expansion(Kernel(self.gamma_), Rows.of(self.landmarks_, self.centre_), coefficients)


@jit
def _steps(
    weights: Array, state: Any, designs: Array, labels: Array, rates: Array, count: Array
) -> tuple[Array, Any]:
    """A step of Adam on each of the first `count` batches."""
    learning_rate, alpha = rates

    def loss(weights: Array, batch: Array) -> Array:
        logits = jnp.matmul(designs[batch], weights, precision="highest")
        errors = optax.softmax_cross_entropy_with_integer_labels(logits, labels[batch])
        return errors.mean() + alpha * jnp.sum(weights[:-1] ** 2)

    def step(batch: Array, carried: tuple[Array, Any]) -> tuple[Array, Any]:
        weights, state = carried
        update, state = _ADAM.update(jax.grad(loss)(weights, batch), state)
        return weights - learning_rate * update, state

    return jax.lax.fori_loop(0, count, step, (weights, state))
