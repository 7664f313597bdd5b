"""Which of the pen's marks make up one signature. The detector's box is only a first guess."""

from typing import NamedTuple

import cv2
import numpy as np

from sigjax.data.pixels import Page
from sigjax.documents.boxes import areas, cut, enlarged, hull, overlaps
from sigjax.documents.separation import Layers, separate_layers
from sigjax.errors import InputError
from sigjax.features.ink import find_ink, full_darkness

_MARGIN = 0.15  # of a box's size, which the separator sees around it
_COARSER = 0.8
_EDGE = 0.25  # share of full ink's darkness at which a mark ends
_LEAST_INSIDE = 0.3  # of a mark's ink, that must be in the detector's box
_LEAST_OVERLAP = 0.15  # of the ink's box with the detector's; with less, it saw print
_MOST_REMOVED = 0.04  # of the ink on bare paper, that the separator may take for print


class Ink(NamedTuple):
    """One signature's box on the page, and its `Signature.image` and `Signature.scan`."""

    box: np.ndarray
    image: np.ndarray
    scan: np.ndarray


class _Marks(NamedTuple):
    labels: np.ndarray  # (h, w): 0 for paper, and n + 1 for mark n
    boxes: np.ndarray  # (n, 4)
    sizes: np.ndarray  # (n,) pixels


def ink_in_box(page: Page, box: np.ndarray) -> Ink | None:
    """The signature that the detector saw in `box`, or None if no pen wrote there."""
    layers = separate_layers(page, enlarged(box, _MARGIN, page.grey.shape), box)
    if (found := _own_marks(layers, box)) is None:
        return None
    size = np.tile(page.grey.shape[::-1], 2)
    if (is_cut := (found[0] == layers.window) & (found[0] % size > 0)).any():
        wider = np.where(is_cut, enlarged(box, 5 * _MARGIN, page.grey.shape), layers.window)
        found = _own_marks(separate_layers(page, wider, box), box) or found
    extent, image = found
    if overlaps(extent, box) < _LEAST_OVERLAP or not _has_strokes(image):
        return None
    return Ink(extent, image, image)


def lone_ink(page: Page, darkness: np.ndarray, sure: np.ndarray) -> Ink | None:
    """All the ink of a page that holds one piece of handwriting and nothing else.

    Args:
        page: Mostly a signature that somebody has cropped.
        darkness: The page's, at the detector's scale.
        sure: (n, 4) the boxes that the detector is sure of.
    """
    scale = np.tile(np.divide(page.grey.shape, darkness.shape)[::-1], 2)
    seen = cut(darkness, enlarged(hull(sure) / scale, 0, darkness.shape)) if len(sure) else darkness
    if not _in_one_line(sure) or cv2.norm(seen, cv2.NORM_L1) < 0.2 * cv2.norm(
        darkness, cv2.NORM_L1
    ):
        return None
    marks = _marks(darkness, 1)
    if not len(lengths := np.hypot(*(marks.boxes[:, 2:] - marks.boxes[:, :2]).T)):
        return None
    box = hull(marks.boxes[lengths >= 0.1 * lengths.max()]) * scale
    if len(sure):
        is_one = overlaps(box, hull(sure)) > 0.3
    else:  # unlike a page of words, a signature has a mark that is large against the whole
        is_one = lengths.max() * scale[0] > 0.15 * np.hypot(*(box[2:] - box[:2]))
    if not is_one:
        return None
    # A coarser look is enough to tell whether there is any print.
    layers = separate_layers(page, enlarged(box, 0.08, page.grey.shape), box, _COARSER)
    edge = _EDGE * full_darkness(layers.everything)
    inked = layers.everything > edge
    removed = inked & (layers.pen <= edge / 2)
    if np.count_nonzero(removed) > _MOST_REMOVED * np.count_nonzero(inked):
        return None
    found = _own_marks(layers._replace(pen=layers.everything), enlarged(box, 0.1, page.grey.shape))
    return Ink(*found, page.grey) if found and _has_strokes(page.grey) else None


def _in_one_line(boxes: np.ndarray) -> bool:
    """Whether these boxes could be the words of one name, and not specimens side by side."""
    boxes = boxes[np.argsort(boxes[:, 0])]
    heights = boxes[:, 3] - boxes[:, 1]
    gaps = boxes[1:, 0] - boxes[:-1, 2]
    level = np.minimum(boxes[1:, 3], boxes[:-1, 3]) - np.maximum(boxes[1:, 1], boxes[:-1, 1])
    lower, taller = np.sort([heights[1:], heights[:-1]], axis=0)
    return bool(((level > 0.3 * lower) & (gaps < 0.5 * taller)).all())


def _own_marks(layers: Layers, box: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The box on the page and the image of the pen's marks that lie mainly inside `box`."""
    corner = np.tile(layers.window[:2], 2)
    # The pieces of a broken stroke count as one mark.
    marks = _marks(layers.pen, 1 + 2 * round(0.008 * np.sqrt(areas(box))))
    inner = cut(marks.labels, enlarged(box - corner, 0.05, layers.pen.shape))
    inside = np.bincount(inner[inner > 0], minlength=len(marks.sizes) + 1)[1:]
    own = (inside >= _LEAST_INSIDE * marks.sizes) | (inside > 0.3 * inside.sum())
    if not own.any():
        return None
    extent = hull(marks.boxes[own & (marks.sizes >= 0.004 * marks.sizes[own].sum())])
    extent = enlarged(extent, 0.01, layers.pen.shape)
    kept = np.r_[0, own].astype(np.uint8).take(cut(marks.labels, extent))
    return extent + corner, 255 - cut(layers.pen, extent) * cv2.dilate(
        kept, np.ones((5, 5), np.uint8)
    )


def _marks(darkness: np.ndarray, reach: int) -> _Marks:
    marked = (darkness > max(_EDGE * full_darkness(darkness), 12)).view(np.uint8)
    joined = cv2.dilate(marked, np.ones((reach, reach), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    boxes = np.hstack([stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]])
    return _Marks(labels, boxes, stats[1:, 4])


def _has_strokes(grey: np.ndarray) -> bool:
    try:
        find_ink(grey)
    except InputError:
        return False
    return True
