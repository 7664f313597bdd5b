"""The restricted Boltzmann machine as a scikit-learn transformer."""

from dataclasses import dataclass
from numbers import Integral
from typing import Self

import jax
import numpy as np
from flax import nnx
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from sigjax.errors import InputError
from sigjax.estimators.boltzmann import BoltzmannEstimator, Progress
from sigjax.kernels.coin_flips import draw_keys
from sigjax.models.boltzmann.contrastive_divergence import (
    Rule,
    Training,
    initial_rbm,
    start_training,
    train_epoch,
)
from sigjax.models.boltzmann.dbn import DBN
from sigjax.models.boltzmann.epochs import Record, run_epochs, shuffled_batches
from sigjax.models.boltzmann.inference import call, map_rows
from sigjax.models.boltzmann.rbm import RBM

_RATES = {"bernoulli": 0.08, "gaussian": 0.005}
_SCORED_UNITS = 512
_FIXED_BY_A_CHECKPOINT = (
    *("visible", "n_components", "batch_size"),
    *("k", "momentum", "weight_decay", "persistent"),
)


@dataclass(eq=False, repr=False)
class RestrictedBoltzmannMachine(BoltzmannEstimator):
    """An RBM trained by contrastive divergence, with the settings of Ribeiro et al. by default.

    Args:
        n_components: The number of hidden units.
        learning_rate: By default 0.08, or 0.005 for Gaussian units, which diverge more easily.
        n_iter: The number of epochs.
        k: Gibbs steps for each gradient.
        persistent: Whether the chains run on from batch to batch (persistent CD).
        visible: "bernoulli" for values from 0 to 1, or "gaussian" for real ones, which are
            standardised inside.
        checkpoint_dir: Training is saved there once a minute, or every `checkpoint_every` epochs
            if that is set, and `fit` goes on
            from what it finds. The result is that of an unbroken run.

    Attributes:
        components_: (hidden, visible) weights; with `intercept_hidden_` and `intercept_visible_`.
        history_: A dict for each epoch, with the scores of the rows given to `fit` as `monitor`.
    """

    n_components: int = 100

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        *,
        monitor: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Train on `X`. `progress` is called with the number of epochs just finished."""
        rows = self._rows(X, reset=True)
        rule = self._rule()
        gaussian = self.visible == "gaussian"
        self.mean_ = rows.mean(axis=0, dtype=float).astype(np.float32) if gaussian else None
        self.scale_ = rows.std(axis=0, dtype=float).astype(np.float32) if gaussian else None
        if self.scale_ is not None:
            self.scale_[self.scale_ == 0] = 1
        rows = self._standardised(rows)
        watched = None if monitor is None else self._visible(monitor)

        seed = self._seed()
        rbm = initial_rbm(rows, self.n_components, gaussian, np.random.default_rng(seed))
        graph, data = nnx.graphdef(rbm), jax.device_put(rows)

        def advance(training: Training, rng: np.random.Generator) -> tuple[Training, Record]:
            batches = shuffled_batches(len(rows), self.batch_size, rng)
            keys = draw_keys(rng, len(batches), self.k, 2)
            training = train_epoch(graph, rule, training, keys, data, batches)
            if watched is None:
                return training, {}
            return training, _scores(nnx.merge(graph, training.parameters), watched)

        settings = {name: getattr(self, name) for name in _FIXED_BY_A_CHECKPOINT}
        checkpoints = self._checkpoints("", rows, learning_rate=rule.learning_rate, **settings)
        start = start_training(rbm, rule, self.batch_size)
        training, history = run_epochs(start, advance, self.n_iter, seed, checkpoints, progress)
        rbm = nnx.merge(graph, training.parameters)
        if not np.isfinite(rbm.weights[...]).all():
            raise InputError(f"training diverged: lower learning_rate from {rule.learning_rate:g}")
        self.history_ = history
        self.module_ = rbm
        return self

    @property
    def module_(self) -> RBM:
        """The Flax module. Its Gaussian units take (X - mean_) / scale_."""
        check_is_fitted(self, "components_")
        arrays = self.components_, self.intercept_visible_, self.intercept_hidden_
        return RBM(*arrays, gaussian=self.visible == "gaussian")

    @module_.setter
    def module_(self, rbm: RBM) -> None:
        self.components_ = np.array(rbm.weights[...])
        self.intercept_visible_ = np.array(rbm.visible_bias[...])
        self.intercept_hidden_ = np.array(rbm.hidden_bias[...])
        self._n_features_out = len(self.components_)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """P(h = 1 | v) for each row."""
        return map_rows(self.module_, "hidden_means", self._visible(X))

    def reconstruct(self, X: ArrayLike) -> np.ndarray:
        """Each row after one pass up and down."""
        return self._in_units(map_rows(self.module_, "reconstruct", self._visible(X)))

    def free_energy(self, X: ArrayLike) -> np.ndarray:
        """-log P(v) of each row, up to a constant."""
        return map_rows(self.module_, "free_energy", self._visible(X))

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Each row's log pseudo-likelihood, or for Gaussian units its negative free energy.

        It is exact up to 512 visible units. Beyond that, a fixed sample of 512 stands for all.
        """
        if self.visible == "gaussian":
            return -self.free_energy(X)
        return _pseudo_likelihood(self.module_, self._visible(X))

    def gibbs(self, X: ArrayLike, n_steps: int = 1, random_state: int | None = None) -> np.ndarray:
        """The visible states of chains that start at the rows of `X`."""
        check_scalar(n_steps, "n_steps", Integral, min_val=1)
        keys = draw_keys(np.random.default_rng(random_state), n_steps, 2)
        hidden = np.asarray(self.transform(X))  # `set_output` may have made it a table
        return self._in_units(np.array(call(self.module_, "gibbs", keys, hidden)[0]))

    def sample(
        self, n_samples: int = 1, n_steps: int = 1000, random_state: int | None = None
    ) -> np.ndarray:
        """Visible means at the end of Gibbs chains that start from random hidden states."""
        return self._in_units(draw_samples(DBN([self.module_]), n_samples, n_steps, random_state))

    def _rule(self) -> Rule:
        self._require_counts("n_components", "batch_size", "k")
        if self.checkpoint_every is not None:
            self._require_counts("checkpoint_every")
        self._require_counts("n_iter", least=0)
        self._require_rate("momentum", below=1)
        self._require_rate("weight_decay")
        if self.learning_rate is not None:
            self._require_rate("learning_rate", ends="neither")
        rate = float(self.learning_rate or _RATES[self.visible])
        momentum, decay = float(self.momentum) or None, float(self.weight_decay) or None
        return Rule(rate, momentum, decay, bool(self.persistent))

    def _visible(self, X: ArrayLike) -> np.ndarray:
        return self._standardised(self._rows(X))

    def _standardised(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.mean_ is None else (rows - self.mean_) / self.scale_

    def _in_units(self, visible: np.ndarray) -> np.ndarray:
        return visible if self.mean_ is None else visible * self.scale_ + self.mean_


def draw_samples(network: DBN, count: int, steps: int, seed: int | None) -> np.ndarray:
    """`DBN.sample` from random states of the top layer."""
    check_scalar(count, "n_samples", Integral, min_val=0)
    check_scalar(steps, "n_steps", Integral, min_val=0)
    rng = np.random.default_rng(seed)
    start = np.full((count, *network.layers[-1].hidden_bias.shape), 0.5, np.float32)
    keys = draw_keys(rng, steps, 2), draw_keys(rng, len(network.layers))
    return np.array(call(network, "sample", *keys, start))


def _scores(rbm: RBM, rows: np.ndarray) -> Record:
    errors = np.square(map_rows(rbm, "reconstruct", rows) - rows)
    scores = {"reconstruction_error": float(errors.mean())}
    if not rbm.gaussian:
        scores["pseudo_likelihood"] = float(_pseudo_likelihood(rbm, rows).mean())
    return scores


def _pseudo_likelihood(rbm: RBM, rows: np.ndarray) -> np.ndarray:
    units = np.random.default_rng(0).permutation(rows.shape[1])[:_SCORED_UNITS]
    return map_rows(rbm, "pseudo_likelihood", rows, units.astype(np.int32))
