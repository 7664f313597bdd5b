"""The scorer for feature vectors, which is learned from a data set."""

from sigjax.verification.feature_scorer.scorer import FeatureScorer

__all__ = ["FeatureScorer"]
