"""Boxes as arrays of (left, top, right, bottom), and the region that a user asks for."""

from collections.abc import Sequence

import numpy as np

from sigjax.data.pixels import Page
from sigjax.errors import InputError

Box = tuple[int, int, int, int]


def areas(boxes: np.ndarray) -> np.ndarray:
    """(..., 4) boxes -> (...) areas."""
    return np.prod(np.maximum(boxes[..., 2:] - boxes[..., :2], 0), axis=-1)


def shared_areas(box: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The area that one box has in common with each of (..., 4) others."""
    corners = np.maximum(boxes[..., :2], box[:2]), np.minimum(boxes[..., 2:], box[2:])
    return areas(np.concatenate(corners, axis=-1))


def overlaps(box: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The intersection over union of one box with each of (..., 4) others."""
    shared = shared_areas(box, boxes)
    return shared / (areas(box) + areas(boxes) - shared)


def hull(boxes: np.ndarray) -> np.ndarray:
    """The smallest box around (n, 4) others."""
    return np.r_[boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)]


def enlarged(box: np.ndarray, share: float, shape: tuple[int, ...]) -> np.ndarray:
    """The box in whole pixels of an image of `shape`, with a share of its size on every side."""
    margin = share * np.sqrt(areas(box)) * np.array([-1, -1, 1, 1])
    return np.clip(np.rint(box + margin), 0, np.tile(shape[1::-1], 2)).astype(int)


def cut(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """The part of an image inside a box of whole pixels."""
    return image[box[1] : box[3], box[0] : box[2]]


def checked_region(region: Sequence[float]) -> np.ndarray:
    """A user's region as an array. `InputError` if it is no box."""
    wrong = InputError(f"a region is left, top, right and bottom, none below 0, not {region!r}")
    try:
        box = np.array(region, float)
    except (TypeError, ValueError):
        raise wrong from None
    if box.shape != (4,) or not np.isfinite(box).all() or box.min() < 0 or not areas(box):
        raise wrong
    return box


def region_on(page: Page, region: np.ndarray) -> np.ndarray:
    """`checked_region`'s result in the pixels of `page.grey`."""
    return region * np.tile(page.grey.shape[::-1] if region.max() <= 1 else page.stretch, 2)
