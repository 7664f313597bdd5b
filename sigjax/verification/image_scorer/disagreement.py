"""Where on the page a questioned signature strays from the references."""

import cv2
import numpy as np

from sigjax.features.frame import without_strays
from sigjax.features.strokes import describe_strokes
from sigjax.verification.image_scorer.evidence import Pairs, place_distances, usual_place_distances

_LONGEST = 1000  # pixels; no picture shows more


def disagreement(
    ink: np.ndarray, across: np.ndarray, within: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ink, reduced if it is large, and how foreign each of its pixels is, both from 0 to 1.

    Heat starts where three quarters of the references' own places lie, and is full at a distance
    that one in a hundred of them reaches.

    Args:
        ink: `find_ink` of the questioned image.
        across: `ImageScorer.compare` of that image alone with the references.
        within: The same of the references with themselves.
    """
    across, within = (Pairs.unpacked(table).distances[:, :, 0] for table in (across, within))
    usual, rare = np.quantile(usual_place_distances(within), (0.75, 0.99))
    foreign = (place_distances(across)[0] - usual) / max(rare - usual, 0.15)

    small = reduced(ink)
    pixels = describe_strokes(without_strays(ink)).pixels * small.shape[::-1] / ink.shape[::-1]
    y, x = np.nonzero(small)
    reach = 0.02 * np.sqrt(small.size) + 1
    total, weight = np.zeros((2, len(x)))
    for (point_x, point_y), value in zip(pixels, foreign, strict=True):
        farness = 1 + ((x - point_x) ** 2 + (y - point_y) ** 2) / reach**2
        nearness = 1 / (farness * farness * farness)
        total += nearness * value
        weight += nearness
    heat = np.zeros_like(small)
    heat[y, x] = np.clip(total / weight, 0, 1)
    return small, heat


def reduced(ink: np.ndarray) -> np.ndarray:
    """The ink at no more than the size at which it is drawn."""
    scale = min(1, _LONGEST / max(ink.shape))
    size = [max(1, round(side * scale)) for side in ink.shape[::-1]]
    return cv2.resize(ink, size, interpolation=cv2.INTER_AREA)
