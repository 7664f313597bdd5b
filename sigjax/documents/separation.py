"""The pen's ink alone, from the part of a page around one signature."""

from typing import NamedTuple

import cv2
import numpy as np

from sigjax.data.pixels import Page
from sigjax.documents.boxes import cut
from sigjax.documents.networks import darkness_of, padded, resized, shipped_weights
from sigjax.documents.straight_lines import erase_rules, restore_strokes
from sigjax.kernels.networks.documents import SEPARATOR, separate

_SIZE = 200  # pixels for the root of a box's area, as the separator sees it
_OVERVIEW = 440  # the same for a whole page
_LONGEST, _MOST_ENLARGED = 620, 2.0
_FAINT, _SURE = 0.1, 0.95  # shares of a pixel's darkness beyond which it is all print, or all pen


class Layers(NamedTuple):
    """A window of a page as (h, w) uint8 darkness, 0 for paper: all of it, and the pen's part."""

    window: np.ndarray  # left, top, right and bottom on the page
    everything: np.ndarray
    pen: np.ndarray


def separate_layers(page: Page, window: np.ndarray, box: np.ndarray, zoom: float = 1) -> Layers:
    """Separate pen from print within `window`, at `zoom` times the scale that suits `box`."""
    grey, extent = cut(page.grey, window), box[2:] - box[:2]
    scale = zoom * min(_SIZE / np.sqrt(extent.prod()), _LONGEST / extent.max(), _MOST_ENLARGED)
    darkness, share = _shares(page, window, scale)

    # The share means nothing on bare paper, so it is enlarged with the darkness as its weight.
    weight = cv2.cvtColor(darkness, cv2.COLOR_RGB2GRAY).astype(np.float32) + 2
    part, whole = (cv2.resize(image, grey.shape[::-1]) for image in (share * weight, weight))
    everything = darkness_of(grey, max(2, round(4 / scale)))
    inked = np.flatnonzero(everything)
    kept = part.take(inked) / whole.take(inked)
    pen = np.zeros_like(everything)
    pen.put(inked, everything.take(inked) * np.clip((kept - _FAINT) / (_SURE - _FAINT), 0, 1))
    restore_strokes(pen, everything, extent[0])
    erase_rules(pen, everything, extent[0])
    return Layers(window, everything, pen)


def pen_overview(page: Page) -> np.ndarray:
    """The pen's darkness on the whole page, reduced, as (h, w) uint8."""
    rows, columns = page.grey.shape
    scale = min(_OVERVIEW / np.sqrt(rows * columns), 2 * _OVERVIEW / max(rows, columns), 1)
    darkness, share = _shares(page, np.array([0, 0, columns, rows]), scale)
    return cv2.cvtColor(darkness, cv2.COLOR_RGB2GRAY) * (share > 0.5)


def _shares(page: Page, window: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """A window's (h, w, 3) darkness at this scale, and the pen's (h, w) share of it."""
    size = np.maximum(np.rint(scale * (window[2:] - window[:2])), 1).astype(int)
    if page.colour:
        colour = np.asarray(page.colour.crop(tuple(window.tolist())).convert("RGB"))
        darkness = darkness_of(resized(colour, *size), 4)
    else:
        darkness = cv2.merge([darkness_of(resized(cut(page.grey, window), *size), 4)] * 3)
    logits = separate(shipped_weights("separator"), padded(darkness, SEPARATOR.multiple), np)
    return darkness, 0.5 + np.tanh(logits[0, : size[1], : size[0]] / 2) / 2
