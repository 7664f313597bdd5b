"""scikit-learn's input checks, extended to `Pairs` and to arrays that are on an accelerator."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import (
    assert_all_finite,
    check_array,
    check_consistent_length,
    check_scalar,
    column_or_1d,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from sigjax.data.cores import in_threads
from sigjax.errors import InputError
from sigjax.kernels.dichotomy import Pairs
from sigjax.kernels.hardware import on_cpu
from sigjax.kernels.rows import Matrix

_FLOATS = [np.float64, np.float32]
_LARGEST_SUM_OF_SQUARES = 1e36
_LEAST_MEAN_SQUARE = 1e-26
_VALUES_A_PART = 2**20


def checked_rows(x: Any, estimator: BaseEstimator | None = None, reset: bool = True) -> Matrix:
    """A finite matrix. An estimator records its width if `reset`, and otherwise insists on it."""
    if isinstance(x, Pairs) or _stays_on_device(x):
        if not len(x):
            raise InputError("there are no pairs")
        if estimator is not None:
            validate_data(estimator, np.zeros((1, x.shape[1])), reset=reset)
    elif estimator is None:
        x = check_array(x, dtype=_FLOATS, ensure_all_finite=False)
    else:
        x = validate_data(estimator, x, dtype=_FLOATS, ensure_all_finite=False, reset=reset)
    values = x.features if isinstance(x, Pairs) else x
    # One pass finds NaN, infinity, and values whose squared distances float32 cannot hold.
    if isinstance(values, jax.Array):
        squares = float(jnp.einsum("ij,ij->", values, values))
    else:
        squares = sum(_by_parts(lambda part: float(np.einsum("ij,ij->", part, part)), values))
    if not squares < _LARGEST_SUM_OF_SQUARES:
        assert_all_finite(np.asarray(values), input_name="X")
        raise InputError("the values are so large that distances overflow float32: rescale them")
    if reset and squares < _LEAST_MEAN_SQUARE * values.size and values.any():
        raise InputError("the values are so small that distances underflow float32: rescale them")
    return x


def check_positive(estimator: BaseEstimator, *names: str, kind: type = Real) -> None:
    """Refuse a parameter that is not a finite number of this kind above 0."""
    for name in names:
        value = getattr(estimator, name)
        check_scalar(value, name, kind, min_val=0, max_val=np.inf, include_boundaries="neither")
        if np.isnan(value):
            raise InputError(f"{name} must be a number, not NaN")


def check_choice(estimator: BaseEstimator, name: str, *choices: object) -> None:
    """Refuse a parameter that is none of `choices`."""
    value = getattr(estimator, name)
    if not (value is None or np.isscalar(value)) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def checked_weights(weights: Any, rows: Matrix) -> np.ndarray:
    """`sample_weight` as (n,) float64. None and a single number stand for every row."""
    if weights is None or np.isscalar(weights):
        weights = np.full(len(rows), 1 if weights is None else weights)
    weights = check_array(weights, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (len(rows),):
        raise InputError(f"sample_weight must have shape {(len(rows),)}, not {weights.shape}")
    return weights


def _stays_on_device(x: Any) -> bool:
    usable = isinstance(x, jax.Array) and x.ndim == 2 and x.size > 0 and x.dtype == jnp.float32
    return usable and not on_cpu()


def variance(x: Matrix) -> float:
    """`x.var()`, without a temporary copy of `x`."""
    if isinstance(x, jax.Array):
        return float(x.var())
    parts = _by_parts(lambda part: (part.size, part.mean(), part.var()), x)
    sizes, means, variances = np.array(parts, float).T
    mean = np.average(means, weights=sizes)
    return float(np.average(variances + (means - mean) ** 2, weights=sizes))


def _by_parts(function: Callable[[np.ndarray], Any], x: np.ndarray | Pairs) -> list[Any]:
    step = max(1, _VALUES_A_PART // x.shape[1])
    starts = range(0, len(x), step)

    def of_part(start: int) -> Any:
        return function(np.asarray(x[start : start + step]))

    # Pairs are made by kernels, which every process must launch in one order.
    alone = isinstance(x, Pairs) or len(starts) < 16
    return list(map(of_part, starts)) if alone else in_threads(of_part, starts)


def encoded_labels(y: Any, rows: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, and each row's number among them."""
    if y is None:
        raise InputError("this requires y to be passed, but the target y is None")
    y = column_or_1d(check_array(y, dtype=None, ensure_2d=False, input_name="y"), warn=True)
    check_consistent_length(range(len(rows)), y)
    check_classification_targets(y)
    return np.unique(y, return_inverse=True)
