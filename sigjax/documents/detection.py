"""Where on a page the signatures are: the detector's cells, merged into boxes."""

from typing import NamedTuple

import cv2
import numpy as np

from sigjax.documents.boxes import areas, overlaps, shared_areas
from sigjax.documents.networks import darkness_of, padded, resized, shipped_weights
from sigjax.kernels.networks.documents import DETECTOR, detect

LEAST_CONFIDENCE = 0.05

_LONGEST, _SHORTEST = 800, 200  # pixels of the longer side, as the detector sees a page
_REDUCTION = 0.55  # of a small image, which is mostly a cutting with one large signature
_WIDE_VIEW = 0.4  # the scale of a second look, for signatures that fill much of a large image
_LARGE = 0.3  # such a signature's share of the image's longer side, at the least
_FAINTEST, _AROUND = (
    10,
    32,
)  # the darkness of the faintest mark, and pixels of paper around all marks
_MOST_BOXES = 200


class Candidate(NamedTuple):
    """A place where a signature may be."""

    box: np.ndarray  # left, top, right and bottom, in the page's pixels
    confidence: float


def find_candidates(grey: np.ndarray) -> tuple[list[Candidate], np.ndarray]:
    """The boxes on an (h, w) uint8 page, the most confident first, and the darkness that it saw."""
    longest = max(grey.shape)
    side = np.clip(_REDUCTION * longest, _SHORTEST, _LONGEST)
    view = resized(grey, *_size(grey, side / longest))
    darkness = _darkness(view)
    boxes, confidences = _cells(darkness, grey.shape)
    if side > 1.5 * _SHORTEST:
        wide, sureness = _cells(_darkness(resized(view, *_size(view, _WIDE_VIEW))), grey.shape)
        large = (wide[:, 2:] - wide[:, :2]).max(axis=1) > _LARGE * longest
        boxes, confidences = np.r_[boxes, wide[large]], np.r_[confidences, sureness[large]]
    return _merged(boxes, confidences), darkness


def _size(image: np.ndarray, scale: float) -> tuple[int, int]:
    return max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))


def _darkness(view: np.ndarray) -> np.ndarray:
    return darkness_of(view, max(4, round(view.size**0.5 / 80)))


def _cells(view: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The boxes, on a page of `shape`, and the confidences of the cells that see anything."""
    # A page's empty margins would only cost time.
    left, top, width, height = cv2.boundingRect((view > _FAINTEST).view(np.uint8))
    corner = np.maximum([left - _AROUND, top - _AROUND], 0)
    inked = view[corner[1] : top + height + _AROUND, corner[0] : left + width + _AROUND]
    logits, boxes = detect(shipped_weights("detector"), padded(inked, DETECTOR.multiple), np)
    boxes += np.tile(corner, 2)
    confidences = 0.5 + np.tanh(logits / 2) / 2
    seen = confidences >= LEAST_CONFIDENCE
    size = np.tile(shape[::-1], 2)
    boxes = np.clip(boxes[seen] * size / np.tile(view.shape[::-1], 2), 0, size)
    on_the_page = areas(boxes) > 0
    return boxes[on_the_page], confidences[seen][on_the_page]


def _merged(boxes: np.ndarray, confidences: np.ndarray) -> list[Candidate]:
    """The surest cell and those that agree with it vote on one box, and so on with the rest."""
    found: list[Candidate] = []
    while len(boxes) and len(found) < _MOST_BOXES:
        best = confidences.argmax()
        agreeing = overlaps(boxes[best], boxes) > 0.5
        box = np.average(boxes[agreeing], axis=0, weights=confidences[agreeing] ** 2)
        found.append(Candidate(box, float(confidences[best])))
        apart = ~agreeing & (shared_areas(box, boxes) < 0.5 * np.minimum(areas(boxes), areas(box)))
        boxes, confidences = boxes[apart], confidences[apart]
    return found
