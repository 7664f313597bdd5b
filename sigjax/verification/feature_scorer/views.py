"""Ways of looking at feature vectors in which a writer's own variation counts for little."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sigjax.verification.feature_scorer.critic import Critic, fit_critic


class Views(NamedTuple):
    """Learned maps of a vector. Those that need forgeries, or many of them, may be empty."""

    rectified: np.ndarray  # () bool: the vectors look like the output of a layer of ReLUs
    mean: np.ndarray  # (d,)
    scale: np.ndarray  # (d,): gives the plain view a mean length of 1
    habit_axes: np.ndarray  # (d, k) orthonormal: along these, one writer's signatures vary
    damping: np.ndarray  # (k,): the share of each that whitening takes away
    activity: np.ndarray  # (2,): mean and deviation of the log count of active units
    copy_radius: np.ndarray  # (): in the plain view
    root_mean: np.ndarray  # (d,)
    root_scale: np.ndarray  # (): gives the roots a mean length of 1
    forgery_axes: np.ndarray  # (d, m): along these, forgeries stray more than the writer does
    forgery_direction: np.ndarray  # (d,): which way forgeries lie, whoever is imitated
    critic_weights: np.ndarray  # (2, d, hidden)
    critic_vectors: np.ndarray  # (2, hidden)

    @property
    def knows_forgeries(self) -> bool:
        return self.forgery_direction.size > 0

    @property
    def critic(self) -> Critic | None:
        return (
            Critic(*self.critic_weights, *self.critic_vectors) if self.critic_vectors.size else None
        )

    def apply(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        """Each view of (n, d) vectors, one row a vector."""
        plain = (vectors - self.mean) / self.scale
        whitened = plain - (plain @ self.habit_axes * self.damping) @ self.habit_axes.T
        activity = (_log_active(vectors) - self.activity[0]) / self.activity[1] * self.rectified
        views = {"plain": plain, "whitened": unit_rows(whitened), "activity": activity}
        if self.knows_forgeries:
            roots = _roots(vectors, self.scale, bool(self.rectified)) - self.root_mean
            views |= {"forgery": roots @ self.forgery_axes, "drift": roots @ self.forgery_direction}
            views |= {"roots": roots / self.root_scale} if self.critic else {}
        return views


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def fit_views(
    vectors: np.ndarray,
    genuine: Sequence[np.ndarray],
    forged: Sequence[np.ndarray],
    critic: bool = False,
) -> Views:
    """Learn from each writer's genuine rows, two or more, and forged rows, which may be none."""
    own = vectors[np.concatenate(genuine)]
    rectified = own.shape[1] >= 256 and own.min() >= 0 and 0.25 < np.mean(own == 0) < 0.85
    mean, scale = own.mean(axis=0), _scale(own, rectified)
    residuals, _ = _residuals((vectors - mean) / scale, genuine, forged)
    basis = _Span(residuals)
    variances, axes = np.linalg.eigh(basis.scatter(residuals))
    # Shrinking by the mean variance keeps this sound with far fewer signatures than features.
    damping = 1 - (1 + np.maximum(variances, 0) / max(np.mean(residuals**2), 1e-20)) ** -0.5
    active = _log_active(own)
    gaps = np.concatenate(
        [np.linalg.norm(np.diff(vectors[rows], axis=0) / scale, axis=1) for rows in genuine]
    )
    roots = _roots(vectors, scale, rectified)
    root_mean = roots[np.concatenate(genuine)].mean(axis=0)
    roots -= root_mean
    root_scale = max(float(np.linalg.norm(roots, axis=1)[np.concatenate(genuine)].mean()), 1e-6)
    network = fit_critic(roots / root_scale, genuine, forged) if critic else ()
    arrays = (
        mean,
        scale,
        basis.lift(axes),
        damping,
        [active.mean(), max(active.std(), 0.01)],
        max(0.1 * np.quantile(gaps, 0.01), 1e-6),
        root_mean,
        root_scale,
        *_forgery_views(roots, genuine, forged),
        network[:2],
        network[2:],
    )
    return Views(np.array(rectified), *(np.asarray(array, np.float32) for array in arrays))


def _forgery_views(
    roots: np.ndarray, genuine: Sequence[np.ndarray], forged: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The quadratic and the linear part of a Gaussian likelihood ratio of residuals."""
    from scipy import linalg

    width = roots.shape[1]
    if not any(map(len, forged)):
        return np.zeros((width, 0)), np.zeros(0)
    own, theirs = _residuals(roots, genuine, forged)
    # At unit length, a few crude forgeries cannot outweigh the many careful ones.
    own_units, their_units = unit_rows(own), unit_rows(theirs)
    basis = _Span(own_units, their_units)
    own_scatter, their_scatter = basis.scatter(own_units), basis.scatter(their_units)
    # The fewer writers there are, the less their scatter says of a new one.
    shrinkage = np.eye(len(own_scatter), dtype=np.float32) * (1 / width + 0.05 / len(genuine))
    ratios, axes = linalg.eigh(their_scatter + shrinkage, own_scatter + shrinkage)
    wider = ratios >= min(1.0, ratios.max())
    axes = basis.lift(axes[:, wider] * np.sqrt(np.maximum(1 - 1 / ratios[wider], 1e-3)))
    sample = roots[np.concatenate(genuine)[:: 1 + len(own) // 2000]]
    axes = _to_unit_size(axes, np.linalg.norm(sample @ axes, axis=1).mean())
    pooled = (own_scatter + their_scatter) / 2 + shrinkage
    direction = basis.lift(linalg.solve(pooled, basis.drop(their_units.mean(0)), assume_a="pos"))
    return axes, _to_unit_size(direction, np.sqrt(np.mean((theirs @ direction) ** 2)))


def _to_unit_size(view: np.ndarray, size: float) -> np.ndarray:
    """The floor is for a view in which the training vectors happen to coincide."""
    return view / max(size, 1e-4 * float(np.abs(view).max()), 1e-12)


class _Span:
    """Coordinates in the span of some rows, which is far smaller than the space in a small set."""

    def __init__(self, *blocks: np.ndarray) -> None:
        few = sum(map(len, blocks)) < blocks[0].shape[1]
        self.basis = np.linalg.qr(np.concatenate(blocks).T)[0] if few else None

    def drop(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.basis is None else rows @ self.basis

    def lift(self, columns: np.ndarray) -> np.ndarray:
        return columns if self.basis is None else self.basis @ columns

    def scatter(self, rows: np.ndarray) -> np.ndarray:
        rows = self.drop(rows)
        return rows.T @ rows / len(rows)


def _residuals(
    vectors: np.ndarray, genuine: Sequence[np.ndarray], forged: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Genuine and forged vectors, less the mean of the writer's genuine ones."""
    centres = [vectors[rows].mean(axis=0) for rows in genuine]
    own, theirs = (
        np.concatenate([vectors[rows] - centre for rows, centre in zip(kind, centres, strict=True)])
        for kind in (genuine, forged)
    )
    return own, theirs


def _scale(vectors: np.ndarray, rectified: bool) -> np.ndarray:
    """One scale for features of one kind, and a scale each for features in mixed units."""
    deviation = vectors.std(axis=0, dtype=np.float64)
    varies = deviation > 1e-6 * np.abs(vectors).max(axis=0)
    if not varies.any():
        return np.ones(len(deviation), np.float32)
    low, typical = np.quantile(deviation[varies], [0.1, 0.5])
    if rectified or deviation.max() < 20 * low:
        deviation = np.full(len(deviation), typical)
    scale = np.where(varies, deviation, np.maximum(typical, np.abs(vectors[0]))).astype(np.float32)
    return scale * np.linalg.norm((vectors - vectors.mean(axis=0)) / scale, axis=1).mean()


def _roots(vectors: np.ndarray, scale: np.ndarray, rectified: bool) -> np.ndarray:
    """Square roots give weight to whether a unit fires at all, which is where forgeries differ."""
    return np.sqrt(np.maximum(vectors / scale, 0)) if rectified else vectors / scale


def _log_active(vectors: np.ndarray) -> np.ndarray:
    return np.log1p(np.count_nonzero(vectors > 0, axis=1), dtype=np.float32)
