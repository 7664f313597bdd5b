"""Where on a page the signatures are: the detector's cells, merged into boxes."""

from typing import NamedTuple

import cv2
import numpy as np

from sigjax.documents.boxes import areas, hull, overlaps, shared_areas
from sigjax.documents.networks import darkness_of, padded, resized, shipped_weights
from sigjax.kernels.networks.documents import DETECTOR, detect

MIN_CONFIDENCE, LEAST_CONFIDENCE = 0.5, 0.05  # by default, and of a cell that counts

_LONGEST, _SHORTEST = 900, 200  # pixels of the longer side, as the detector sees a page
_REDUCTION = 0.55  # of a small image, which is mostly a cutting with one large signature
_WIDE_VIEW = 0.4  # the scale of a second look, for signatures that fill much of a large image
_LARGE = 0.3  # such a signature's least share of a strip's width; on an upright page, twice that
_FAINTEST, _AROUND = (
    10,
    32,
)  # the darkness of the faintest mark, and pixels of paper around all marks
WORD_GAP, _NARROW_GAP = 1.4, 0.4  # the most between a name's words, in their heights
_LEAST_WORD = 0.15  # the confidence from which a box can be one of them
COMPLETE = 0.92  # a box that the detector is less sure of may hold only part of a signature
_PAGE_DOUBT = 2
_MOST_BOXES = 200


class Candidate(NamedTuple):
    """A place where a signature may be."""

    box: np.ndarray  # left, top, right and bottom, in the page's pixels
    confidence: float


def find_candidates(grey: np.ndarray) -> tuple[list[Candidate], np.ndarray]:
    """The boxes on an (h, w) uint8 page, the most confident first, and the darkness that it saw."""
    longest, is_strip = max(grey.shape), grey.shape[1] > grey.shape[0]
    side = np.clip(_REDUCTION * longest, _SHORTEST, _LONGEST)
    view = resized(grey, *_size(grey, side / longest))
    darkness = _darkness(view)
    boxes, confidences = _cells(darkness, grey.shape)
    if side > 1.5 * _SHORTEST:
        wide, sureness = _cells(_darkness(resized(view, *_size(view, _WIDE_VIEW))), grey.shape)
        large = (wide[:, 2:] - wide[:, :2]).max(axis=1) > _LARGE * grey.shape[1] * (
            1 if is_strip else 2
        )
        boxes, confidences = np.r_[boxes, wide[large]], np.r_[confidences, sureness[large]]
    if not is_strip:  # a whole page has many more notes and logos that may pass for a signature
        confidences = confidences**_PAGE_DOUBT
    return _joined(_merged(boxes, confidences), is_strip), darkness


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


def _joined(candidates: list[Candidate], is_strip: bool) -> list[Candidate]:
    """The candidates with the words of one name, which the detector may see apart, in one box.

    On an upright page or a card, signatures stand side by side at the gap that words have on a
    strip such as a cheque or a field.
    """
    is_card = sum(candidate.confidence >= MIN_CONFIDENCE for candidate in candidates) > 2
    joined: list[Candidate] = []
    for box, confidence in candidates:
        gap = WORD_GAP if is_strip and not is_card and confidence < COMPLETE else _NARROW_GAP
        words = (n for n, first in enumerate(joined) if _are_words(first.box, box, gap))
        if confidence >= _LEAST_WORD and (place := next(words, None)) is not None:
            joined[place] = joined[place]._replace(box=hull(np.array([joined[place].box, box])))
        else:
            joined.append(Candidate(box, confidence))
    return joined


def _are_words(first: np.ndarray, second: np.ndarray, gap: float) -> bool:
    """Whether two boxes are level, of a like height, and close."""
    lower, taller = sorted([first[3] - first[1], second[3] - second[1]])
    across, down = np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])
    return bool(down > 0.6 * lower and lower > 0.5 * taller and -across < gap * taller)
