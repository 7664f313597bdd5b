"""Scoring feature vectors by how far they lie from what a writer's references span."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sigjax.errors import InputError
from sigjax.features.extractor import fingerprint
from sigjax.verification.feature_scorer.critic import NOISE, PLANE
from sigjax.verification.feature_scorer.views import Views
from sigjax.verification.scorer import Claim, Template

OFFSETS = {"plain": PLANE, "whitened": 0.0, "forgery": PLANE}  # added to each view's dot products


class FeatureScorer:
    """The `Scorer` for vectors.

    In each view a questioned vector is rebuilt from the references by ridge regression, so the
    writer's own ways of varying cost nothing, and what is left over is its distance. The same
    distance of each reference from the others is the writer's spread.
    """

    def __init__(self, views: Views, feature_space: str = "") -> None:
        self.views, self.feature_space = views, feature_space
        self.width = len(views.mean)
        self.space = f"vectors/1-{fingerprint(views)}"
        self._measured = [name for name in OFFSETS if name != "forgery" or views.knows_forgeries]
        self.evidence_names: tuple[str, ...] = (
            *(f"{name}/distance" for name in self._measured),
            *(f"spread/{name}" for name in self._measured),
            "activity",
            *(("drift/questioned", "drift/references") if views.knows_forgeries else ()),
            *(("critic",) if views.critic else ()),
        )

    def describe(self, signatures: Sequence[Any]) -> list[Template]:
        views = self.views.apply(self.vectors(signatures))
        return [{name: view[row] for name, view in views.items()} for row in range(len(signatures))]

    def vectors(self, signatures: Sequence[Any]) -> np.ndarray:
        """`signatures` as an (n, d) array that is known to fit."""
        wanted = f"this verifier takes {self.feature_space or 'feature'} vectors"
        try:
            vectors = np.asarray(signatures, np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"{wanted} as an (n, {self.width}) array of numbers") from error
        if vectors.ndim != 2 or vectors.shape[1] != self.width:
            raise InputError(f"{wanted} of shape (n, {self.width}), not {vectors.shape}")
        if not np.isfinite(vectors).all():
            raise InputError("the features contain NaN or infinite values")
        return vectors

    def compare(self, questioned: Sequence[Template], references: Sequence[Template]) -> np.ndarray:
        left, right = _stack(questioned, "plain"), _stack(references, "plain")
        squares = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * left @ right.T
        return np.sqrt(np.maximum(squares, 0))

    def evidence(self, claim: Claim) -> np.ndarray:
        distances, spreads = zip(
            *(
                _left_over(_stack(claim.questioned, v), _stack(claim.references, v), OFFSETS[v])
                for v in self._measured
            ),
            strict=True,
        )
        columns = [*distances, *spreads, _stack(claim.questioned, "activity")]
        if self.views.knows_forgeries:
            usual = _stack(claim.references, "drift").mean()
            columns += [_stack(claim.questioned, "drift") - usual, usual]
        if critic := self.views.critic:
            sides = claim.questioned, claim.references
            columns.append(critic(*(_stack(side, "roots", np.float32) for side in sides)) / 4)
        # These are unbounded, and must never make up for the distance of a far-off vector.
        for column in range(2 * len(distances), len(columns)):
            columns[column] = np.clip(columns[column], -4, 4)
        return np.column_stack(np.broadcast_arrays(*columns))

    def copies(self, comparisons: np.ndarray) -> np.ndarray:
        return comparisons <= self.views.copy_radius

    def summary(self, template: Template) -> np.ndarray:
        return template["whitened"]


def _stack(templates: Sequence[Template], view: str, dtype: type = np.float64) -> np.ndarray:
    return np.array([template[view] for template in templates], dtype)


def _left_over(
    questioned: np.ndarray, references: np.ndarray, offset: float
) -> tuple[np.ndarray, float]:
    """Log distances of the questioned vectors, and the mean leave-one-out one of the references.

    Both are predictive variances of a Gaussian process with a linear kernel.
    """
    gram = references @ references.T + offset
    inverse = np.linalg.inv(gram + max(NOISE, 1e-12 * gram.trace()) * np.eye(len(gram)))
    across = questioned @ references.T + offset
    explained = (across @ inverse * across).sum(axis=1)
    distances = np.log(np.maximum((questioned**2).sum(axis=1) + offset - explained, 0) + NOISE)
    return distances, -np.log(np.diag(inverse)).mean() if len(references) > 1 else 0.0
