"""Long lines, judged by how straight they are. The separator sees too little of one to tell."""

import cv2
import numpy as np

from sigjax.features.ink import full_darkness

_SHORTEST_RULE = 200  # pixels
_WOBBLE = 0.002  # of a line's length: the least by which a hand strays from a straight one


def erase_rules(pen: np.ndarray, everything: np.ndarray, width: float) -> None:
    """Erase from `pen`, in place, level lines that are too straight for a hand.

    The separator can take one that runs through a long, low name for a headline. `width` is
    the signature's, and both images are (h, w) uint8 darkness.
    """
    length = max(_SHORTEST_RULE, round(0.7 * width))
    marked = (everything > 0.3 * max(full_darkness(pen), 40)).view(np.uint8)
    rows = np.flatnonzero(cv2.reduce(marked, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S) >= length)
    for band in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else ():
        top, bottom = band[0] - 1, band[-1] + 2
        if top < 1 or bottom >= len(pen):
            continue
        along = marked[band].all(axis=0)
        is_free = ~(marked[top - 1] | marked[bottom]).view(bool)
        # A stroke drifts out of its rows, but a rule has paper on both sides between crossings.
        is_sharp = along & ~(marked[top] | marked[bottom - 1]).view(bool)
        if along.sum() >= length and is_sharp.sum() > 0.9 * (along & is_free).sum() > 0.25 * length:
            pen[top:bottom, is_free] = 0


def restore_strokes(pen: np.ndarray, everything: np.ndarray, width: float) -> None:
    """Give back to `pen`, in place, flat lines that wobble: an underline, or a long sweep."""
    full = max(full_darkness(pen), 40)
    removed = (cv2.subtract(everything, pen) > 0.35 * full).view(np.uint8)
    joined = cv2.dilate(removed, np.ones((3, 1 + 2 * round(0.01 * width)), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    left, top, columns, rows = stats[:, :4].T
    is_flat = (columns > 0.2 * width) & (rows < 0.15 * columns)
    ends_in_sight = (left > 0) | (left + columns < pen.shape[1])
    for label in np.flatnonzero(is_flat & ends_in_sight):
        place = np.s_[
            top[label] : top[label] + rows[label], left[label] : left[label] + columns[label]
        ]
        own = labels[place] == label
        if _is_by_hand(own * removed[place]):
            pen[place] = np.where(own, everything[place], pen[place])


def _is_by_hand(line: np.ndarray) -> bool:
    """Whether a mask holds one thin line that bends smoothly, and not a rule or a row of type."""
    thickness = line.sum(axis=0)
    x = np.flatnonzero(thickness)
    first, last = line.argmax(axis=0)[x], len(line) - line[::-1].argmax(axis=0)[x]
    middle = (first + last) / 2
    if (
        len(x) < max(20, 0.8 * line.shape[1])
        or np.mean(last - first > 1.5 * np.median(thickness[x]) + 1) > 0.1
    ):
        return False
    straight, smooth = (middle - np.polynomial.Polynomial.fit(x, middle, n)(x) for n in (1, 5))
    wobble = np.median(np.abs(straight - smooth))
    return bool(wobble > max(0.5, _WOBBLE * len(x), np.median(np.abs(smooth))))
