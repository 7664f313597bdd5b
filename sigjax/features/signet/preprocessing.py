"""A scan -> SigNet's input. On a clean scan this is sigver's result, to one grey level.

It departs from sigver only where sigver fails: on tinted or unevenly lit paper, dust in the
margin, thin or bilevel strokes, a blank page, and a signature larger than the canvas.
"""

import cv2
import numpy as np
from scipy import sparse

from sigjax.errors import InputError

RESIZED = (170, 242)
CROPPED = (150, 220)

_WHITE_PAPER = 225  # scans of white paper are brighter than this
_USUAL_PAPER = 245  # and about this bright
_EVEN_LIGHT = 14  # grey levels by which such a scan's paper may vary
_MIN_CONTRAST = 0.06
_BLUR, _BLUR_REACH = 2, 8
_MIN_STROKE_PIXELS = 8


def preprocess(grey: np.ndarray, canvas: tuple[int, int]) -> np.ndarray:
    """(170, 242) uint8, ink bright on 0: the signature centred on `canvas`, and that shrunk."""
    grey, paper = _on_white_paper(grey)
    ink, centroid = _cut_out(grey, _threshold(grey, paper))
    size, room = np.array(ink.shape), np.array(canvas)
    margin = np.zeros(2, int)
    if (size > room).any():  # enlarge the canvas until even the final crop shows everything
        shown = (np.array(CROPPED) - 4) / RESIZED  # shrinking blurs two pixels outwards
        room = np.ceil(room * (size / (room * shown)).max()).astype(int)
        margin = (room * (1 - shown) / 2).astype(int)
    start = np.clip(room // 2 - centroid, margin, room - margin - size)

    shrunk = np.rint(room / (room / RESIZED).min()).astype(int)
    rows, columns = map(_shrinking, size, start, room, shrunk, RESIZED)
    return (columns @ (rows @ ink.astype(np.float32)).T).T.clip(0, 255).astype(np.uint8)


def crop_centre(image: np.ndarray) -> np.ndarray:
    """The (150, 220) that the network sees of `preprocess`'s result."""
    top, left = (np.array(image.shape) - CROPPED) // 2
    return image[top : top + CROPPED[0], left : left + CROPPED[1]]


def _on_white_paper(grey: np.ndarray) -> tuple[np.ndarray, int]:
    """The scan, divided by its paper unless that is white and even, and the paper's level."""
    cell = min(max(1, round(np.sqrt(grey.size) / 100)), *grey.shape)
    sample = cv2.medianBlur(np.ascontiguousarray(grey[cell // 2 :: cell, cell // 2 :: cell]), 3)
    paper = cv2.morphologyEx(sample, cv2.MORPH_CLOSE, np.ones((15, 15), np.uint8))
    dim, bright = np.percentile(paper, [2, 98])
    if dim >= _WHITE_PAPER and bright - dim <= _EVEN_LIGHT:
        return grey, int(dim)
    under_ink = paper[sample < (1 - 2 * _MIN_CONTRAST) * paper]
    dim, bright = np.percentile(under_ink if under_ink.size else paper, [10, 90])
    level = round((dim + bright) / 2) if dim >= _WHITE_PAPER else _USUAL_PAPER
    # Without the erosion, the bright side of a shadow's edge would spill over and read as a stroke.
    paper = cv2.erode(paper, np.ones((5, 5), np.uint8))
    paper = cv2.resize(paper, grey.shape[::-1], interpolation=cv2.INTER_LINEAR)
    desk = paper.max() // 4  # what is darker than this over a wide area is not paper
    lost = cv2.divide(cv2.subtract(paper, grey), np.maximum(paper, max(1, desk)), scale=level)
    return cv2.subtract(np.full_like(grey, level), lost), level


def _cut_out(grey: np.ndarray, threshold: int) -> tuple[np.ndarray, np.ndarray]:
    """The ink's box, inverted and with the paper at 0, and the (row, column) of its centroid."""
    around = _widened(_signature_box(grey <= threshold), _BLUR_REACH)
    grey = grey[around]
    marked = grey <= threshold
    side = 2 * _BLUR_REACH + 1
    blurred = cv2.GaussianBlur(
        grey.astype(np.float32), (side, side), _BLUR, borderType=cv2.BORDER_REPLICATE
    )
    ink = blurred <= threshold
    left, top, columns, rows = cv2.boundingRect(ink.view(np.uint8))
    box = np.s_[top : top + max(rows - 1, 0), left : left + max(columns - 1, 0)]  # as in sigver
    if np.count_nonzero(marked[box]) < 0.9 * np.count_nonzero(marked):  # too thin for the blur
        ink = marked
        left, top, columns, rows = cv2.boundingRect(ink.view(np.uint8))
        box = np.s_[top : top + rows, left : left + columns]
    moments = cv2.moments(ink.view(np.uint8))
    centroid = np.array([moments["m01"], moments["m10"]]) / moments["m00"] - [top, left]
    return (255 - grey[box]) * marked[box], centroid.astype(int)


def _threshold(grey: np.ndarray, paper: int) -> int:
    """Otsu's, kept from splitting the paper itself, as it would on a page with little ink."""
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel().astype(np.float64)
    # The two lie half a deviation apart if the paper's grain is normal.
    low, middle = np.searchsorted(counts.cumsum(), np.array([0.31, 0.5]) * grey.size)
    lightest = int(paper - np.clip(10 * (middle - low), _MIN_CONTRAST * paper, 0.25 * paper))
    if (threshold := _otsu(counts)) <= lightest:
        return threshold
    levelled = np.where(np.arange(256) <= lightest, counts, 0)
    levelled[paper] = counts[lightest + 1 :].sum()
    return _otsu(levelled)


def _otsu(counts: np.ndarray) -> int:
    below, mass = counts.cumsum(), (counts * np.arange(256)).cumsum()
    between = (mass[-1] * below - mass * below[-1]) ** 2
    return int(np.argmax(between / np.maximum(below * (below[-1] - below), 1)))


def _signature_box(marked: np.ndarray) -> tuple[slice, slice]:
    """The box around the strokes and the dots near them, without dust further out."""
    outlines, _ = cv2.findContours(
        marked.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    boxes = [cv2.boundingRect(outline) for outline in outlines]
    # Dust is small or round, while a stroke leaves most of the square on its length empty.
    if not any(
        max(w, h) >= _MIN_STROKE_PIXELS
        and np.count_nonzero(marked[y : y + h, x : x + w]) < max(w, h) ** 2 / 2
        for x, y, w, h in boxes
    ):
        raise InputError("the image is blank: no pen strokes were found")
    left, top, columns, rows = np.array(boxes).T
    right, bottom, length = left + columns, top + rows, np.maximum(columns, rows)
    kept = length >= max(_MIN_STROKE_PIXELS, 0.08 * length.max())
    reach = 0.1 * max(right[kept].max() - left[kept].min(), bottom[kept].max() - top[kept].min())
    near = (right >= left[kept].min() - reach) & (left <= right[kept].max() + reach)
    near &= (bottom >= top[kept].min() - reach) & (top <= bottom[kept].max() + reach)
    return np.s_[top[near].min() : bottom[near].max(), left[near].min() : right[near].max()]


def _widened(box: tuple[slice, slice], margin: int) -> tuple[slice, ...]:
    return tuple(slice(max(side.start - margin, 0), side.stop + margin) for side in box)


def _shrinking(size: int, start: int, room: int, shrunk: int, kept: int) -> sparse.csr_array:
    """One axis of placing, blurring, resampling and cropping, as a (kept, size) banded matrix.

    The rest of the canvas is 0, so it never has to exist. `size` pixels begin at `start` on an axis
    of `room`, which shrinks to `shrunk` pixels, of which the middle `kept` stay.
    """
    factor = room / shrunk
    sigma = max((factor - 1) / 2, 1e-3)
    radius = int(4 * sigma + 0.5)
    bell = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    bell /= bell.sum()
    places = (np.arange(kept) + round((shrunk - kept) / 2) + 0.5) * factor - 0.5
    whole, part = np.divmod(places[:, None], 1)
    weights = (1 - part) * np.append(bell, 0) + part * np.append(0, bell)
    sources = whole.astype(np.int32) + np.arange(-radius, radius + 2, dtype=np.int32) - start
    inside = (sources >= 0) & (sources < size)
    ends = np.append(0, inside.sum(axis=1).cumsum())
    return sparse.csr_array(
        (weights[inside].astype(np.float32), sources[inside], ends), (kept, size)
    )
