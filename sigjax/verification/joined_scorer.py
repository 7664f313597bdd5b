"""The image scorer together with the vectors of any extractor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sigjax.features.extractor import Extractor
from sigjax.verification.feature_scorer import FeatureScorer
from sigjax.verification.image_scorer import ImageScorer
from sigjax.verification.scorer import Claim, Scorer, Template


class JoinedScorer:
    """A `Scorer` with the evidence of both. Copies and shortlists are the image scorer's."""

    def __init__(self, images: Scorer, extractor: Extractor, vectors: FeatureScorer) -> None:
        self.images, self.extractor, self.vectors = images, extractor, vectors
        self.space = f"{images.space}+{extractor.feature_space}+{vectors.space}"
        self.evidence_names = (
            *images.evidence_names,
            *(f"vector_{name}" for name in vectors.evidence_names),
        )
        self.compare, self.copies, self.summary = images.compare, images.copies, images.summary

    def describe(self, signatures: Sequence[Any]) -> list[Template]:
        from sigjax.features.extraction import extract_images

        templates = self.images.describe(signatures)
        views = self.vectors.describe(list(extract_images(signatures, self.extractor)))
        return [
            template | {f"vector_{name}": array for name, array in view.items()}
            for template, view in zip(templates, views, strict=True)
        ]

    def evidence(self, claim: Claim) -> np.ndarray:
        # The feature scorer works from templates alone, so the image comparisons can stay.
        views = claim._replace(
            questioned=_vector_part(claim.questioned), references=_vector_part(claim.references)
        )
        return np.hstack([self.images.evidence(claim), self.vectors.evidence(views)])


def _vector_part(templates: Sequence[Template]) -> list[Template]:
    return [
        {
            name.removeprefix("vector_"): array
            for name, array in template.items()
            if name.startswith("vector_")
        }
        for template in templates
    ]


def scorer_for_images(
    extractor: Extractor | None = None, vectors: FeatureScorer | None = None
) -> Scorer:
    """The default, or with a network's feature map, or joined with an extractor's vectors."""
    if extractor and vectors:
        return JoinedScorer(ImageScorer(), extractor, vectors)
    return ImageScorer(extractor)
