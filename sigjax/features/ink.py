"""A grey scan -> how much of each pixel the pen covered, cropped to the signature.

Darkness is measured against the paper nearby, and a stroke ends where it has half the darkness of
its own centre. So neither the light, the paper, the pen's colour nor the scanner's gain remains.
"""

import cv2
import numpy as np

from sigjax.errors import InputError

_MIN_CONTRAST = 0.05  # ink is at least this much darker than its paper
_GRAIN_SIGMAS = 5.0  # and this far outside the paper's grain
_FAINTEST = 0.22  # share of full ink's darkness at which the faintest stroke ends
_MIN_STROKE_PIXELS = 8
_MIN_RULE_PIXELS = 100
_EDGE_STEEPNESS = 2.5


def find_ink(grey: np.ndarray, name: str = "the image") -> np.ndarray:
    """Ink coverage from 0 to 1 as float32, cropped to the signature, at the scan's resolution.

    Args:
        grey: (h, w) uint8, dark ink on light paper.
        name: What a refusal calls the image.

    Raises:
        InputError: The page is blank, or holds only grain and specks.
    """
    blank = InputError(f"{name} is blank: no pen strokes were found")
    darkness, grain = measure_darkness(grey)
    floor = max(255 * _MIN_CONTRAST, _GRAIN_SIGMAS * grain)
    full = full_darkness(darkness, floor)
    if full < 1.25 * floor:  # only the tail of the grain
        raise blank
    edge = max(_FAINTEST * full, 0.7 * floor)

    marked = (darkness > int(edge)).view(np.uint8)
    left, top, columns, rows = cv2.boundingRect(marked)
    box = np.s_[max(top - 1, 0) : top + rows + 1, max(left - 1, 0) : left + columns + 1]
    strokes, width = _without_specks(_without_rules(marked[box]))
    if not width:
        raise blank

    strokes = cv2.dilate(strokes, _square(3))
    left, top, columns, rows = cv2.boundingRect(strokes)
    crop = np.s_[top : top + rows, left : left + columns]
    darkness = darkness[box][crop] * strokes[crop]
    centre = cv2.dilate(darkness, _square(2 * round(0.6 * width) + 1))
    inked = np.flatnonzero(darkness > 0)
    share = darkness.take(inked) / np.maximum(centre.take(inked), np.float32(2 * edge))
    ink = np.zeros(darkness.shape, np.float32)
    ink.put(inked, np.clip((share - 0.5) * _EDGE_STEEPNESS + 0.5, 0, 1))
    left, top, columns, rows = cv2.boundingRect((ink > 0).view(np.uint8))
    return np.ascontiguousarray(ink[top : top + rows, left : left + columns])


def measure_darkness(grey: np.ndarray, cell: int | None = None) -> tuple[np.ndarray, float]:
    """Measure how much darker each pixel is than the paper nearby.

    Args:
        grey: (h, w) uint8, dark ink on light paper.
        cell: The paper's brightness is sampled once in this many pixels, and a dark area over 13
            cells wide counts as paper. By default a cell is an 80th of the image.

    Returns:
        The share of light lost, as (h, w) uint8 from 0 to 255, and the paper's grain on that scale.
    """
    rows, columns = grey.shape
    cell = cell or max(2, round(np.sqrt(rows * columns) / 80))
    brightest = cv2.dilate(grey, _square(cell))[cell // 2 :: cell, cell // 2 :: cell]
    if not brightest.size:
        return np.zeros_like(grey), 0.0
    # A closing fills strokes but keeps a shadow's edge. Eroding further stops the bright side of
    # that edge from spilling over, which would read as a stroke.
    extended = cv2.copyMakeBorder(brightest, 8, 8, 8, 8, cv2.BORDER_REPLICATE)
    paper = cv2.erode(cv2.dilate(extended, _square(13)), _square(17))[8:-8, 8:-8]
    lit = np.maximum(paper, max(1, paper.max() // 4))  # a dark desk has no ink on it

    def enlarged(small: np.ndarray) -> np.ndarray:
        if small.min() == small.max():
            return np.full_like(grey, small[0, 0])
        return cv2.resize(small, (columns, rows), interpolation=cv2.INTER_LINEAR)

    lost = cv2.subtract(enlarged(paper), grey)
    counts = cv2.calcHist([lost], [0], None, [256], [0, 256]).ravel()
    level = _quantile(counts, 0.5)  # the brightest grains lie this far above the paper
    grain = float(level - _quantile(counts, 0.16))
    if grain > 4:
        lost = cv2.GaussianBlur(lost, (3, 3), 0.7)
        grain *= 0.7
    above = cv2.subtract(lost, np.full_like(lost, level)) if level else lost
    darkness = cv2.divide(above, enlarged(lit), scale=255)
    return darkness, 255 * grain / float(np.median(lit))


def full_darkness(darkness: np.ndarray, floor: float = 255 * _MIN_CONTRAST) -> int:
    """How dark a stroke's middle is in a uint8 darkness image, judged from pixels above `floor`."""
    counts = np.bincount(darkness[darkness > min(int(floor), 255)], minlength=256)
    # Weighted by darkness, so that a stain or the blur around strokes counts for little.
    return _quantile(counts * np.arange(256), 0.75)


def _without_specks(marked: np.ndarray) -> tuple[np.ndarray, float]:
    """The marks that belong to the signature, and the width of its strokes in pixels."""
    count, labels = cv2.connectedComponents(marked, connectivity=8)
    # From the marked pixels alone: OpenCV's own statistics visit all the paper too.
    inked = np.flatnonzero(marked.view(bool))
    if not len(inked):
        return marked, 0.0
    mark = labels.take(inked) - 1
    (top, bottom), (left, right) = (
        _extents(mark, place, count - 1) for place in np.divmod(inked, marked.shape[1])
    )
    length, area = np.hypot(right - left, bottom - top), np.bincount(mark)
    inside = cv2.erode(marked, _cross(), borderValue=0).take(inked)
    perimeter = np.bincount(mark, weights=1 - inside)
    long = length >= max(_MIN_STROKE_PIXELS, 0.25 * length.max())
    if not long.any():
        return np.zeros_like(marked), 0.0
    width = 2 * area[long].sum() / perimeter[long].sum()
    if length.max() < 3 * width:
        return np.zeros_like(marked), 0.0

    # Small marks count only near the strokes: the dot of an i does, dust in the margin does not.
    kept = long | (length >= 6 * width)
    dots = area >= 0.6 * width**2
    reach = 0.12 * np.sqrt((right[kept].max() - left[kept].min()) * (bottom - top)[kept].max())
    for least in (2.5 * width, 2.5 * width, 0):  # pieces of a broken stroke may form a chain
        near = (right >= left[kept].min() - reach) & (left <= right[kept].max() + reach)
        near &= (bottom >= top[kept].min() - reach) & (top <= bottom[kept].max() + reach)
        kept |= near & dots & (length >= least)
    strokes = np.zeros(marked.shape, np.uint8)
    strokes.put(inked, kept[mark])
    return strokes, width


def _extents(mark: np.ndarray, place: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each mark starts and stops along one axis."""
    start, stop = np.full(count, place.max()), np.zeros(count, place.dtype)
    np.minimum.at(start, mark, place)
    np.maximum.at(stop, mark, place + 1)
    return start, stop


def _without_rules(marked: np.ndarray) -> np.ndarray:
    """Erase, in place, a form's box or a scanner's border: outer lines too straight for a hand."""
    for side in (marked, marked[::-1], marked.T, marked.T[::-1]):
        length = side.shape[1]
        band = side[: 4 + length // 30]
        along = np.flatnonzero(band.any(axis=0))
        if len(along) < max(_MIN_RULE_PIXELS, 0.7 * length):
            continue
        depth = band[:, along].argmax(axis=0)
        middle = slice(len(along) // 10, -len(along) // 10)  # the ends may be a box's corners
        line = np.polyval(np.polyfit(along[middle], depth[middle], 1), np.arange(length))
        if np.quantile(np.abs(depth - line[along]), 0.85) < max(0.9, length / 500):
            thickness = np.median(band[:, along].sum(axis=0))
            band[np.arange(len(band))[:, None] <= line + 1.5 * thickness + 1] = 0
    return marked


def _quantile(counts: np.ndarray, share: float) -> int:
    total = np.cumsum(counts, dtype=np.float64)
    return int(np.searchsorted(total, share * total[-1]))


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)


def _cross() -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
