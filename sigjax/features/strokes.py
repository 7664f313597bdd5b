"""Points spread evenly along the strokes, each with a description of the strokes around it."""

from typing import NamedTuple

import cv2
import numpy as np

from sigjax.errors import InputError
from sigjax.features.frame import find_pose, redraw

POINTS = 256
DIRECTIONS = 12  # of an edge, over the full circle, so that a stroke's two sides differ
# Where a point looks: radius, number of cells and their blur, in canvas pixels.
RINGS = ((0.0, 1, 1.5), (5.0, 6, 2.0), (11.0, 6, 4.0))
WIDTH = DIRECTIONS * sum(cells for _, cells, _ in RINGS)

_SPREAD = 30.0  # canvas pixels for the geometric mean of the ink's two standard deviations
_LONGEST_SPREAD = 200.0  # bounds the canvas of a signature that is nearly one straight line


class Strokes(NamedTuple):
    descriptors: np.ndarray  # (n, WIDTH) of unit length, not negative
    places: np.ndarray  # (n, 2) along and across the baseline, in standard deviations
    pixels: np.ndarray  # (n, 2) x and y in the ink image
    pressure: np.ndarray  # (n,) how heavy the stroke is there, standardised over the signature
    pen_width: float  # log of the strokes' width, relative to the signature's size


def describe_strokes(ink: np.ndarray, count: int = POINTS) -> Strokes:
    """Describe `find_ink`'s result at `count` points. Neighbouring rows lie close together.

    Only the size is normalised: slant, tilt and proportions belong to a writer's hand, and
    removing them made forgeries harder to tell.
    """
    pose = find_pose(ink, level=False)
    scale = min(_SPREAD / np.sqrt(pose.spread.prod()), _LONGEST_SPREAD / pose.spread.max())
    columns, rows = 8 * np.ceil(scale * pose.spread * (2.3, 3.0) / 4).astype(int) + 8
    canvas = redraw(ink, pose, np.full(2, scale), (rows, columns))
    canvas = cv2.GaussianBlur(canvas, (0, 0), 0.8)
    centre_line = _centre_line(canvas)
    points = centre_line[((np.arange(count) + 0.5) * len(centre_line) / count).astype(int)]
    pixels = (points - (np.array([columns, rows]) - 1) / 2) / scale + pose.centre
    weight = np.log(_along_strokes(canvas, centre_line, points))
    pressure = ((weight - weight.mean()) / np.hypot(weight.std(), 0.02)).astype(np.float32)
    pen_width = float(np.log(canvas.sum() / len(centre_line)))
    descriptors = _descriptors(canvas, points + _to_crest(canvas, points))
    return Strokes(descriptors, _standard_places(points), pixels, pressure, pen_width)


def _standard_places(points: np.ndarray) -> np.ndarray:
    """Points with their mean, their baseline's slope and both spreads taken out."""
    x, y = (points - points.mean(axis=0)).T
    y = y - x * (x @ y) / (x @ x + 1)
    places = np.column_stack([x, y])
    return (places / np.sqrt(places.var(axis=0) + 1)).astype(np.float32)


def _centre_line(canvas: np.ndarray) -> np.ndarray:
    """(x, y) of the pixels on a stroke's ridge, along a Z-order curve."""
    around = cv2.copyMakeBorder(canvas, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    peaks = np.zeros(canvas.shape, np.uint8)
    for before, after in (
        (around[:-2, 1:-1], around[2:, 1:-1]),
        (around[1:-1, :-2], around[1:-1, 2:]),
        (around[:-2, :-2], around[2:, 2:]),
        (around[:-2, 2:], around[2:, :-2]),
    ):
        peaks += (canvas > before) & (canvas >= after)
    points = cv2.findNonZero(((peaks >= 2) & (canvas > 0.12 * canvas.max())).view(np.uint8))
    if points is None:
        raise InputError("the ink is too long and thin to be a signature")
    points = points.reshape(-1, 2)
    spaced = points
    for shift, mask in ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
        spaced = (spaced | spaced << shift) & mask
    return points[np.argsort(spaced[:, 1] << 1 | spaced[:, 0])]


def _along_strokes(canvas: np.ndarray, centre_line: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The mean height of the ridge near each point. Once blurred, a wider stroke stands higher."""
    ridge = np.zeros((*canvas.shape, 2), np.float32)
    x, y = centre_line.T
    ridge[y, x, 0], ridge[y, x, 1] = cv2.GaussianBlur(canvas, (5, 5), 0.7)[y, x], 1
    height, length = cv2.GaussianBlur(ridge, (11, 11), 2)[points[:, 1], points[:, 0]].T
    return height / length


def _edge_maps(canvas: np.ndarray, margin: int) -> np.ndarray:
    """Edge strength in each direction, at half the resolution, with an empty margin."""
    across, down = cv2.Sobel(canvas, -1, 1, 0), cv2.Sobel(canvas, -1, 0, 1)
    strength, angle = cv2.cartToPolar(across, down)
    edges = np.flatnonzero(strength > 0.03 * strength.max())
    strength = strength.take(edges)
    part, lower = np.modf(angle.take(edges) * np.float32(DIRECTIONS / (2 * np.pi)))
    lower = lower.astype(np.intp)
    y, x = np.divmod(edges, canvas.shape[1])
    rows, columns = (side // 2 + 2 * margin for side in canvas.shape)
    cell = ((y // 2 + margin) * columns + x // 2 + margin) * DIRECTIONS
    maps = np.zeros(rows * columns * DIRECTIONS, np.float32)
    np.add.at(maps, cell + lower % DIRECTIONS, strength * (1 - part))
    np.add.at(maps, cell + (lower + 1) % DIRECTIONS, strength * part)
    return maps.reshape(rows, columns, DIRECTIONS)


def _descriptors(canvas: np.ndarray, points: np.ndarray) -> np.ndarray:
    margin = int(RINGS[-1][0] / 2) + 2
    maps = _edge_maps(canvas, margin)
    cells = []
    for ring, (radius, count, blur) in enumerate(RINGS):
        side = 2 * round(1.25 * blur) + 1
        pooled = cv2.GaussianBlur(maps, (side, side), blur / 2)
        turn = (np.arange(count) + ring % 2 / 2) * 2 * np.pi / count
        around = points[:, None] + radius * np.column_stack([np.cos(turn), np.sin(turn)])
        where = ((around - 0.5) / 2 + margin).astype(np.float32)
        cells.append(cv2.remap(pooled, where, None, cv2.INTER_LINEAR))
    histograms = np.concatenate(cells, axis=1).reshape(len(points), WIDTH)
    return np.sqrt(histograms / (histograms.sum(axis=1, keepdims=True) + np.float32(1e-9)))


def _to_crest(canvas: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The step of less than a pixel from each point to the very top of its ridge."""
    x, y = points.T + 1
    around = cv2.copyMakeBorder(canvas, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    before = np.column_stack([around[y, x - 1], around[y - 1, x]])
    after = np.column_stack([around[y, x + 1], around[y + 1, x]])
    bend = np.abs(2 * around[y, x, None] - before - after).sum(axis=1, keepdims=True)
    return np.clip((after - before) / (2 * bend + 1e-3), -0.5, 0.5)
