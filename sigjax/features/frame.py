"""Ink at any size and place -> a canvas on which signatures line up."""

from typing import NamedTuple

import cv2
import numpy as np

_FRAME = (4.4, 5.4)  # width and height, in standard deviations of the ink
_BODY = np.array([0.15, 0.85])  # quantiles of the ink, which a stray piece hardly moves
_FENCES = np.array(
    [0.5, 1.0]
)  # how far beyond them a piece is stray, in the body's width and height
_LARGEST_STRAY = 0.15  # of the ink


class Pose(NamedTuple):
    """Where the ink lies, from its moments, which a stray stroke moves less than it moves a box."""

    centre: np.ndarray  # (x, y)
    angle: float  # radians of the baseline, clockwise
    spread: np.ndarray  # standard deviation along the baseline and across it

    @property
    def axes(self) -> np.ndarray:
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return np.array([[cos, sin], [-sin, cos]])


def find_pose(ink: np.ndarray, level: bool = True) -> Pose:
    """The pose of `find_ink`'s result. Without `level`, the baseline is taken as horizontal."""
    moments = cv2.moments(ink)
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    second = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    covariance = second / moments["m00"] + 0.5 * np.eye(2)
    # The regression line, since a round signature's principal axis can point anywhere.
    angle = float(np.arctan2(covariance[0, 1], covariance[0, 0])) if level else 0.0
    axes = Pose(centre, angle, np.ones(2)).axes
    return Pose(centre, angle, np.sqrt(np.diag(axes @ covariance @ axes.T)))


def without_strays(ink: np.ndarray) -> np.ndarray:
    """`find_ink`'s result without small pieces that lie far out, such as a stub of printed line.

    Moments count distance squared, so one such piece would shift and shrink the whole signature.
    """
    totals = np.cumsum(ink.sum(axis=0)), np.cumsum(ink.sum(axis=1))
    low, high = np.transpose([np.searchsorted(total, total[-1] * _BODY) for total in totals])
    low, high = low - _FENCES * (high - low), high + _FENCES * (high - low)
    if (low <= 0).all() and (high >= ink.shape[::-1]).all():
        return ink
    _, labels, stats, centres = cv2.connectedComponentsWithStats((ink > 0).view(np.uint8))
    sizes = stats[1:, cv2.CC_STAT_AREA]
    is_far = ((centres[1:] < low) | (centres[1:] > high)).any(axis=1)
    kept = np.r_[False, ~is_far | (sizes > _LARGEST_STRAY * sizes.sum())]
    return ink if kept[1:].all() or not kept.any() else ink * kept[labels]


def redraw(ink: np.ndarray, pose: Pose, scale: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The ink levelled, scaled by (along, across) and centred on a canvas of (rows, columns)."""
    linear = scale[:, None] * pose.axes
    shift = (np.array(shape[::-1]) - 1) / 2 - linear @ pose.centre
    while scale.max() < 0.25 and min(ink.shape) > 8:  # halving is cheaper than a wide blur
        ink, scale, linear = cv2.pyrDown(ink), 2 * scale, 2 * linear
    blur = np.sqrt(np.maximum((0.5 / scale) ** 2 - 0.2, 0.01))
    ink = cv2.GaussianBlur(ink, (0, 0), blur[0], sigmaY=blur[1], borderType=cv2.BORDER_CONSTANT)
    return cv2.warpAffine(ink, np.column_stack([linear, shift]), shape[::-1])


def framed(ink: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The ink stretched to fill (rows, columns), as float32 from 0 to 1."""
    pose = find_pose(ink)
    return redraw(ink, pose, np.array(shape[::-1]) / _FRAME / pose.spread, shape)


def places_in_frame(ink: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Where `framed` puts the ink's (x, y) pixels, as shares of the frame's width and height."""
    pose = find_pose(ink)
    return 0.5 + (pixels - pose.centre) @ pose.axes.T / pose.spread / _FRAME
