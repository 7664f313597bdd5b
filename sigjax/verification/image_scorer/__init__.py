"""The scorer for scans and photos, which matches their strokes."""

from sigjax.verification.image_scorer.scorer import ImageScorer

__all__ = ["ImageScorer"]
