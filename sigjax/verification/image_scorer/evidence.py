"""From the matches between signatures to the few numbers that are fused into a score."""

from typing import NamedTuple

import numpy as np

from sigjax.features.strokes import POINTS
from sigjax.verification.scorer import Claim

NAMES = (
    "strokes/questioned",
    "strokes/references",
    "pressure/questioned",
    "pressure/references",
    "pen_width",
    "spread",
    "variety",
)
NETWORK_NAMES = ("network/questioned", "network/references", "network/spread")

_USUAL_DISTANCE = 0.27  # between two signatures of one writer; stands in when there is one


class Pairs(NamedTuple):
    """What is known of each (questioned, reference) pair. It is stored as one byte a value."""

    thumbnail_gap: np.ndarray  # (q, r, 1): root of 1 - correlation
    pressure_gap: np.ndarray  # (q, r, 1): half of 1 - correlation, at the reference's points
    pressure: np.ndarray  # (q, r, POINTS): at each questioned point's partner, an eighth + 0.5
    distances: np.ndarray  # (q, r, 2 or 4, POINTS): there and back; then the same for a network

    def packed(self) -> np.ndarray:
        flat = [part.reshape(*part.shape[:2], -1) for part in self]
        return np.rint(255 * np.clip(np.concatenate(flat, axis=2), 0, 1)).astype(np.uint8)

    @classmethod
    def unpacked(cls, packed: np.ndarray) -> "Pairs":
        *parts, distances = np.split(packed * np.float32(1 / 255), [1, 2, 2 + POINTS], axis=2)
        return cls(*parts, distances.reshape(*packed.shape[:2], -1, POINTS))  # type: ignore[call-arg]


def evidence(claim: Claim) -> np.ndarray:
    """Columns as in `NAMES`, and `NETWORK_NAMES` if the pairs have a network's distances."""
    across = Pairs.unpacked(claim.across)
    within = Pairs.unpacked(claim.within).distances

    def stacked(name: str) -> np.ndarray:
        return np.array([template[name] for template in claim.questioned])

    # A point's pressure is foretold by its partners, the likest of them counting most.
    trust = np.exp(-20 * across.distances[:, :, 0] ** 2)
    foretold = (trust * across.pressure).sum(axis=1) / trust.sum(axis=1)
    widths = np.array([template["pen_width"] for template in claim.references])
    odd_width = (stacked("pen_width") - np.median(widths)) ** 2 / (widths.var() + 0.05**2)
    there, back, spread = _distance_evidence(across.distances[:, :, :2], within[:, :, :2])
    columns = [
        there,
        back,
        np.log(1 - 0.9 * correlation(foretold, stacked("pressure"))),
        np.log(0.1 + 1.8 * _best_third(across.pressure_gap[:, :, 0])),
        np.log1p(odd_width),
        spread,
        np.log(stacked("variety") + 0.01),
    ]
    if within.shape[2] > 2:
        columns += _distance_evidence(across.distances[:, :, 2:], within[:, :, 2:])
    return np.column_stack(columns).astype(np.float64)


def place_distances(distances: np.ndarray) -> np.ndarray:
    """(q, r, points) -> (q, points): each place against the two references likest there."""
    return np.sort(distances, axis=1)[:, :2].mean(axis=1)


def usual_place_distances(within: np.ndarray) -> np.ndarray:
    """`place_distances` of each reference against the others."""
    if len(within) == 1:
        return np.full((1, within.shape[2]), _USUAL_DISTANCE)
    return place_distances(_without_self(within))


def correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Along the last axis; 0 where one side is constant."""
    first, second = (x - x.mean(axis=-1, keepdims=True) for x in (first, second))
    lengths = np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    return np.vecdot(first, second) / (lengths + 1e-6)


def _distance_evidence(across: np.ndarray, within: np.ndarray) -> list[np.ndarray]:
    """How foreign the questioned strokes are, how much of the references' is missing, and how
    much the references differ among themselves."""
    # The mean of logarithms: one stray flourish costs little, and a close match counts for much.
    there = np.log(place_distances(across[:, :, 0]) + 0.01).mean(axis=1)
    spread = np.log(usual_place_distances(within[:, :, 0]) + 0.01).mean()
    # What a writer repeats faithfully must be there. What the writer varies need not.
    weights = np.ones_like(within[0, :, 1])
    if len(within) > 1:
        variability = _without_self(within[:, :, 1].swapaxes(0, 1)).mean(axis=1)
        weights = (0.7 * variability + 0.3 * variability.mean() + 1e-3) ** -2
    back = _best_third(np.vecdot(across[:, :, 1], weights) / weights.sum(axis=1))
    return [there, np.log(back + 0.01), np.full(len(there), spread)]


def _best_third(gaps: np.ndarray) -> np.ndarray:
    return np.sort(gaps, axis=1)[:, : max(2, gaps.shape[1] // 3)].mean(axis=1)


def _without_self(within: np.ndarray) -> np.ndarray:
    count = len(within)
    return within[~np.eye(count, dtype=bool)].reshape(count, count - 1, -1)
