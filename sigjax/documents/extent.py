"""Which of the pen's marks make up one signature. The detector's box is only a first guess."""

from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from sigjax.data.pixels import Page
from sigjax.documents.boxes import areas, cut, enlarged, hull, overlaps
from sigjax.documents.detection import WORD_GAP, find_candidates
from sigjax.documents.separation import Layers, pen_overview, separate_layers
from sigjax.errors import InputError
from sigjax.features.ink import find_ink, full_darkness

_MARGIN = 0.15  # of a box's size, which the separator sees around it
_COARSER = 0.85
_EDGE = 0.22  # share of full ink's darkness at which a mark ends
_LEAST_INSIDE = 0.3  # of a mark's ink, that must be in the detector's box
_LEAST_OVERLAP = 0.15  # of the ink's box with the detector's; with less, it saw print
_WIDEST_PEN = 0.06  # of a signature's longer side
_MOST_MARKS = 60  # of one signature
_TALLEST_FIELD = 900  # pixels; an upright image that is taller is a whole page
_LEAST_IN_FIELD = 0.2  # of the page's longer side
_MOST_REMOVED = 0.06


class Ink(NamedTuple):
    """One signature's box on the page, and its `Signature.image` and `Signature.scan`."""

    box: np.ndarray
    image: np.ndarray
    scan: np.ndarray


class _Marks(NamedTuple):
    labels: np.ndarray  # (h, w): 0 for paper, and n + 1 for mark n
    boxes: np.ndarray  # (n, 4)
    sizes: np.ndarray  # (n,) pixels

    @property
    def lengths(self) -> np.ndarray:
        return np.hypot(*(self.boxes[:, 2:] - self.boxes[:, :2]).T)


def ink_in_box(page: Page, box: np.ndarray) -> Ink | None:
    """The signature that the detector saw in `box`, or None if no pen wrote there."""
    if not areas(window := enlarged(box, _MARGIN, page.grey.shape)):
        return None
    layers = separate_layers(page, window, box)
    if (found := _own_marks(layers, box)) is None:
        return None
    size = np.tile(page.grey.shape[::-1], 2)
    if (is_cut := (found[0] == layers.window) & (found[0] % size > 0)).any():
        wider = np.where(is_cut, enlarged(box, 5 * _MARGIN, page.grey.shape), layers.window)
        found = _own_marks(separate_layers(page, wider, box), box) or found
    extent, image = found
    if overlaps(extent, box) < _LEAST_OVERLAP or (strokes := _strokes(image)) is None:
        return None
    if _is_one_arc(image) or _is_solid(strokes):
        return None
    return Ink(extent, image, image)


def lone_ink(
    page: Page, darkness: np.ndarray, sure: np.ndarray, most_removed: float = _MOST_REMOVED
) -> Ink | None:
    """All the ink of a page that holds one piece of handwriting and nothing else.

    Args:
        page: Mostly a signature that somebody has cropped.
        darkness: The page's, at the detector's scale.
        sure: (n, 4) the boxes that the detector is sure of.
        most_removed: The share of the ink's outline that the separator may take for print.
    """
    scale = np.tile(np.divide(page.grey.shape, darkness.shape)[::-1], 2)
    seen = cut(darkness, enlarged(hull(sure) / scale, 0, darkness.shape)) if len(sure) else darkness
    if cv2.norm(seen, cv2.NORM_L1) < 0.2 * cv2.norm(darkness, cv2.NORM_L1):
        return None
    if (box := _one_piece(darkness, sure / scale)) is None:
        return None
    box = box * scale
    is_frame = not len(sure) and _is_whole_page(page) and areas(box) > 0.4 * page.grey.size
    if is_frame or not areas(window := enlarged(box, 0.1, page.grey.shape)):
        return None
    # A coarser look is enough to tell whether there is any print.
    layers = separate_layers(page, window, box, _COARSER)
    edge = _EDGE * full_darkness(layers.everything)
    inked = (layers.everything > edge).view(np.uint8)
    outline = inked > cv2.erode(inked, np.ones((3, 3), np.uint8))  # so that a hairline counts too
    if np.count_nonzero(outline & (layers.pen <= edge / 2)) > most_removed * outline.sum():
        return None
    found = _own_marks(layers._replace(pen=layers.everything), window)
    if found is None or (strokes := _strokes(page.grey)) is None:
        return None
    # Faint print, which was not among the marks above, would still count in the whole scan.
    is_same = np.all(strokes.shape <= 1.1 * np.array(found[1].shape))
    return Ink(*found, page.grey) if is_same else None


def ink_in_field(page: Page) -> Ink | None:
    """The handwriting on a page that holds print and one large piece of it, such as a form's field.

    The separator sees through a stamp or a pattern that can hide a signature from the detector.
    """
    if _is_whole_page(page):
        return None
    pen = pen_overview(page)
    box = _one_piece(pen, np.empty((0, 4)))
    if box is None or (box[2:] - box[:2]).max() < _LEAST_IN_FIELD * max(pen.shape):
        return None
    if (ink := ink_in_box(page, box * max(page.grey.shape) / max(pen.shape))) is None:
        return None
    # What the separator leaves of a pattern or a stamp is nothing like writing.
    bare = np.pad(ink.image, max(ink.image.shape) // 6, constant_values=255)
    candidates, darkness = find_candidates(bare)
    marks = _marks(darkness, 1)
    in_strokes = marks.sizes[marks.lengths > 0.11 * max(darkness.shape)].sum()
    is_writing = len(marks.sizes) <= _MOST_MARKS and in_strokes > 0.6 * marks.sizes.sum()
    return ink if is_writing and candidates and candidates[0].confidence >= 0.1 else None


def completed(page: Page, box: np.ndarray) -> np.ndarray:
    """A box that is large on its page, widened to the rest of the writing that it is part of."""
    if (box[2:] - box[:2]).max() < 0.12 * page.grey.shape[1] or len(page.grey) > page.grey.shape[1]:
        return box
    pen = pen_overview(page)
    scale = max(pen.shape) / max(page.grey.shape)
    marks, inner = _marks(pen, 1), enlarged(box * scale, 0, pen.shape)
    height = inner[3] - inner[1]
    is_stroke = marks.lengths > 0.4 * height
    strokes = np.r_[0, is_stroke].astype(np.uint8)[marks.labels]
    near = cv2.dilate(strokes, np.ones((1 + height // 10, 1 + int(WORD_GAP * height)), np.uint8))
    groups = cv2.connectedComponents(near)[1] * strokes
    own = np.isin(groups, np.setdiff1d(cut(groups, inner), [0]))
    left, top, columns, rows = cv2.boundingRect(own.view(np.uint8))
    whole = np.array([left, top, left + columns, top + rows]) / scale
    # With other writing on the page, what lies near may be a date or an amount.
    is_all = own.sum() > 0.8 * strokes.sum() and overlaps(whole, box) > 0.15
    return hull(np.array([whole, box])) if is_all else box


def _is_whole_page(page: Page) -> bool:
    return len(page.grey) > max(page.grey.shape[1], _TALLEST_FIELD)


def _one_piece(darkness: np.ndarray, sure: np.ndarray) -> np.ndarray | None:
    """The box of all the marks, unless they are a page of words or several specimens."""
    marks = _marks(darkness, 1)
    lengths = marks.lengths
    if not len(lengths) or (len(sure) > 1 and not _share_a_mark(marks, sure)):
        return None
    box = hull(marks.boxes[lengths >= 0.12 * lengths.max()])
    if len(sure):
        return box if overlaps(box, hull(sure)) > 0.15 else None
    are_few = np.count_nonzero(lengths > 4) <= _MOST_MARKS
    return box if are_few and lengths.max() > 0.08 * np.hypot(*(box[2:] - box[:2])) else None


def _share_a_mark(marks: _Marks, boxes: np.ndarray) -> bool:
    """Whether one stroke runs through all these boxes, which are then parts of one signature."""
    inside = [cut(marks.labels, enlarged(box, 0, marks.labels.shape)) for box in boxes]
    counts = np.array(
        [np.bincount(part.ravel(), minlength=len(marks.sizes) + 1)[1:] for part in inside]
    )
    return bool((counts > 0.3 * counts.sum(axis=1, keepdims=True)).all(axis=0).any())


def _own_marks(layers: Layers, box: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The box on the page and the image of the pen's marks that lie mainly inside `box`."""
    corner = np.tile(layers.window[:2], 2)
    # The pieces of a broken stroke count as one mark.
    marks = _marks(layers.pen, 1 + 2 * round(0.008 * np.sqrt(areas(box))))
    inner = cut(marks.labels, enlarged(box - corner, 0.05, layers.pen.shape))
    inside = np.bincount(inner[inner > 0], minlength=len(marks.sizes) + 1)[1:]
    own = (inside >= _LEAST_INSIDE * marks.sizes) | (inside > 0.3 * inside.sum())
    left, top, right, bottom = (marks.boxes + corner - np.tile(box[:2], 2)).T / np.tile(
        box[2:] - box[:2], 2
    )[:, None]
    is_underline = (
        (right - left > 0.4) & (left > -0.1) & (right < 1.1) & (top > 0.7) & (bottom - top < 0.25)
    )
    own |= is_underline & own.any()  # the detector's box often ends just above it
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


def _is_solid(strokes: np.ndarray) -> bool:
    """Whether much of `find_ink`'s result is wider than any pen, as a bold letter or a hole is."""
    side = max(3, round(_WIDEST_PEN * max(strokes.shape)))
    inked = (strokes > 0.5).view(np.uint8)
    solid = cv2.morphologyEx(inked, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
    return bool(solid.sum() > 0.5 * inked.sum())


def _is_one_arc(image: np.ndarray) -> bool:
    """Whether nearly all the ink lies on one circle or line, as the rim of a stamp does."""
    points = np.argwhere(255 - image > _EDGE * full_darkness(255 - image)).astype(float)
    if len(points) < 3:
        return True
    points = (points[:: 1 + len(points) // 1000] - points.mean(axis=0)) / max(image.shape)
    # The zeros of a (x^2 + y^2) + b x + c y + d are a circle, or a line if a is 0.
    terms = np.c_[(points**2).sum(axis=1), points, np.ones(len(points))]
    near = np.ones(len(points), bool)
    for _ in range(3):
        fit = np.linalg.eigh(terms[near].T @ terms[near])[1][:, 0]
        distances = np.abs(terms @ fit) / (np.hypot(*(2 * fit[0] * points + fit[1:3]).T) + 1e-9)
        near = distances <= np.quantile(distances, 0.8)
    return bool(np.quantile(distances, 0.75) < 0.018)


def _strokes(grey: np.ndarray) -> np.ndarray | None:
    with suppress(InputError):
        return find_ink(grey)
    return None
