"""What the RBM and DBN estimators share: settings, checks of input, seeds and checkpoints."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from sigjax.data.digests import array_digest
from sigjax.errors import InputError
from sigjax.models.boltzmann.epochs import Checkpoints

Progress = Callable[[int], None]
_ROUNDING, _OVERSHOOT = 1e-4, 0.05  # beyond 0 and 1: for a training value, and new ones' mean


@dataclass(kw_only=True, eq=False, repr=False)
class BoltzmannEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer of Bernoulli or Gaussian rows that trains in epochs."""

    learning_rate: float | None = None
    momentum: float = 0.4
    weight_decay: float = 0.0
    batch_size: int = 20
    n_iter: int = 10
    k: int = 1
    persistent: bool = False
    visible: str = "bernoulli"
    random_state: int | np.random.RandomState | None = None
    checkpoint_dir: str | Path | None = None
    checkpoint_every: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _rows(self, X: ArrayLike, reset: bool = False) -> np.ndarray:
        if not reset:
            check_is_fitted(self)
        if self.visible not in ("bernoulli", "gaussian"):
            raise InputError(f"visible must be 'bernoulli' or 'gaussian', not {self.visible!r}")
        rows = validate_data(self, X, reset=reset, dtype=[np.float32, np.uint8, bool], order="C")
        if self.visible == "bernoulli" and _is_out_of_range(rows, reset):
            raise InputError(
                f"Bernoulli visible units take values from 0 to 1, and these run from "
                f"{float(rows.min()):g} to {float(rows.max()):g}: scale them, "
                "or set visible='gaussian'"
            )
        return rows

    def _require_counts(self, *names: str, least: int = 1) -> None:
        for name in names:
            check_scalar(getattr(self, name), name, Integral, min_val=least)

    def _require_rate(self, name: str, ends: str = "left", below: float = np.inf) -> None:
        check_scalar(
            getattr(self, name), name, Real, min_val=0, max_val=below, include_boundaries=ends
        )

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _checkpoints(
        self, subfolder: str, *data: np.ndarray, **settings: Any
    ) -> Checkpoints | None:
        if self.checkpoint_dir is None:
            return None
        run = {name: np.asarray(value).item() for name, value in settings.items()}
        run["data"] = array_digest(data)
        run["random_state"] = self._seed() if isinstance(self.random_state, Integral) else None
        folder = Path(self.checkpoint_dir).expanduser() / subfolder
        return Checkpoints(folder, self.checkpoint_every, run)


def _is_out_of_range(rows: np.ndarray, is_training: bool) -> bool:
    """A scaler rounds past 0 and 1 on its training rows, and overshoots further on new ones."""
    if rows.min() >= -_ROUNDING and rows.max() <= 1 + _ROUNDING:
        return False
    return is_training or float(np.mean(np.abs(rows - np.clip(rows, 0, 1)))) > _OVERSHOOT
