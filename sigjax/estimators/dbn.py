"""The deep belief network as a scikit-learn transformer, and fine-tuned as a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Self

import jax
import numpy as np
from flax import nnx
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sigjax.errors import InputError
from sigjax.estimators.boltzmann import BoltzmannEstimator, Progress
from sigjax.estimators.rbm import RestrictedBoltzmannMachine, draw_samples
from sigjax.models.boltzmann.dbn import DBN, DBNClassifier, fine_tune_epoch, fine_tuning_optimiser
from sigjax.models.boltzmann.epochs import Record, at_rest, run_epochs, shuffled_batches
from sigjax.models.boltzmann.inference import map_rows


@dataclass(eq=False, repr=False)
class DeepBeliefNetwork(BoltzmannEstimator):
    """RBMs trained one after another, each on the hidden means of the one before.

    The settings are those of `RestrictedBoltzmannMachine` and hold for every layer, except that
    only the first has a choice of `visible` units.

    Attributes:
        layers_: The fitted RBMs, from the bottom up.
    """

    hidden_layer_sizes: Sequence[int] = (100, 100)

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        *,
        monitor: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Train each layer for `n_iter` epochs; see `RestrictedBoltzmannMachine.fit`."""
        rows = self._rows(X, reset=True)
        sizes = np.atleast_1d(self.hidden_layer_sizes).tolist()
        if not sizes or not all(isinstance(size, int) and size > 0 for size in sizes):
            raise InputError(f"hidden_layer_sizes must be positive whole numbers, not {sizes}")
        watched = None if monitor is None else self._rows(monitor)
        layers: list[RestrictedBoltzmannMachine] = []
        for size in sizes:
            if layers:
                rows = layers[-1].transform(rows)
                watched = None if watched is None else layers[-1].transform(watched)
            layer = self._layer(len(layers), size).set_output(transform="default")
            layers.append(layer.fit(rows, monitor=watched, progress=progress))
        self.layers_ = layers
        self._n_features_out = sizes[-1]
        return self

    @property
    def module_(self) -> DBN:
        """The Flax module."""
        check_is_fitted(self, "layers_")
        return DBN([layer.module_ for layer in self.layers_])

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The means of the top layer for each row."""
        return map_rows(self.module_, "features", self._visible(X))

    def reconstruct(self, X: ArrayLike) -> np.ndarray:
        """Each row after one pass to the top and back."""
        visible = map_rows(self.module_, "reconstruct", self._visible(X))
        return self.layers_[0]._in_units(visible)

    def sample(
        self, n_samples: int = 1, n_steps: int = 1000, random_state: int | None = None
    ) -> np.ndarray:
        """Visible means below the states that Gibbs chains in the top RBM reach."""
        visible = draw_samples(self.module_, n_samples, n_steps, random_state)
        return self.layers_[0]._in_units(visible)

    def _visible(self, X: ArrayLike) -> np.ndarray:
        rows = self._rows(X)
        return self.layers_[0]._standardised(rows)

    def _layer(self, depth: int, size: int) -> RestrictedBoltzmannMachine:
        layer = RestrictedBoltzmannMachine(size)
        shared = layer.get_params().keys() - {"n_components"}
        layer.set_params(**{name: getattr(self, name) for name in shared})
        if depth:
            layer.visible = "bernoulli"
        if isinstance(self.random_state, Integral):
            layer.random_state = (self._seed() + depth) % 2**31
        if self.checkpoint_dir is not None:
            # A longer run extends the first layer. The others then see new data, and start anew.
            name = f"layer-{depth + 1}" + f"-after-{self.n_iter}" * bool(depth)
            layer.checkpoint_dir = Path(self.checkpoint_dir) / name
        return layer


@dataclass(kw_only=True, eq=False, repr=False)
class DeepBeliefClassifier(ClassifierMixin, DeepBeliefNetwork):
    """A DBN under a softmax layer, fine-tuned by backpropagation after pretraining.

    Args:
        fine_tune_iter: Epochs of fine-tuning, with Adam at `fine_tune_rate`.

    Attributes:
        layers_: The layers after fine-tuning, which `transform` uses.
        loss_curve_: The mean cross-entropy of each epoch of fine-tuning.
    """

    fine_tune_iter: int = 30
    fine_tune_rate: float = 0.003

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        *,
        monitor: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Pretrain on `X` alone, then fine-tune towards the classes `y`."""
        self._require_counts("fine_tune_iter")
        self._require_rate("fine_tune_rate", ends="neither")
        targets = validate_data(self, X, y)[1]
        check_classification_targets(targets)
        super().fit(X, monitor=monitor, progress=progress)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        self._fine_tune(self._visible(X), labels.astype(np.int32), progress)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The chance of each of `classes_` for each row."""
        model = DBNClassifier(self.module_, self.coef_.T, self.intercept_)
        return softmax(map_rows(model, "logits", self._visible(X)).astype(float), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(axis=1)]

    def _fine_tune(self, rows: np.ndarray, labels: np.ndarray, progress: Progress | None) -> None:
        head = np.zeros((self._n_features_out, len(self.classes_)), np.float32)
        graph, parameters = nnx.split(DBNClassifier(self.module_, head, head[0].copy()))
        rate, data = float(self.fine_tune_rate), jax.device_put(rows)

        def advance(state: tuple, rng: np.random.Generator) -> tuple[tuple, Record]:
            batches = shuffled_batches(len(rows), self.batch_size, rng)
            state, loss = fine_tune_epoch(graph, rate, state, data, labels, batches)
            return state, {"loss": float(loss)}

        pretrained = (layer.components_ for layer in self.layers_)
        folder = f"fine-tuning-after-{self.n_iter}"
        checkpoints = self._checkpoints(folder, labels, *pretrained, fine_tune_rate=rate)
        start = at_rest(parameters, fine_tuning_optimiser(rate))
        state, history = run_epochs(
            start, advance, self.fine_tune_iter, self._seed(), checkpoints, progress
        )
        if not np.isfinite(history[-1]["loss"]):
            raise InputError(f"fine-tuning diverged: lower fine_tune_rate from {rate:g}")
        model = nnx.merge(graph, state[0])
        for layer, tuned in zip(self.layers_, model.network.layers, strict=True):
            layer.module_ = tuned
        self.coef_, self.intercept_ = np.array(model.weights[...]).T, np.array(model.bias[...])
        self.loss_curve_ = [record["loss"] for record in history]
