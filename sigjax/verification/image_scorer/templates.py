"""What is kept of a signature image for matching: about 47 kB."""

from typing import Protocol, runtime_checkable

import cv2
import numpy as np

from sigjax.features.frame import framed, places_in_frame, without_strays
from sigjax.features.ink import find_ink
from sigjax.features.strokes import Strokes, describe_strokes
from sigjax.verification.scorer import Template

_THUMBNAIL = (40, 120)
_ELSEWHERE = 0.4  # standard deviations between points that share no stroke


@runtime_checkable
class LocalNetwork(Protocol):
    """An extractor with a map of descriptors over the frame of `features.frame.framed`."""

    def prepare(self, image: np.ndarray) -> np.ndarray: ...

    def local_maps(self, prepared: list[np.ndarray]) -> np.ndarray:
        """(n, rows, columns, channels)."""


def make_template(grey: np.ndarray, name: str, network: LocalNetwork | None = None) -> Template:
    whole = find_ink(grey, name)
    ink = without_strays(whole)
    strokes = describe_strokes(ink)
    thumbnail = cv2.GaussianBlur(framed(ink, _THUMBNAIL), (0, 0), 0.7)
    template = {
        "looks": _as_bytes(strokes.descriptors),
        "places": strokes.places,
        "pressure": strokes.pressure,
        "pen_width": np.array(strokes.pen_width, np.float32),
        "variety": np.array(_variety(strokes), np.float32),
        "thumbnail": _as_bytes(thumbnail.ravel()),
    }
    if network:
        local_map = network.local_maps([network.prepare(grey)])[0]
        learned = _sampled(local_map, places_in_frame(whole, strokes.pixels))
        template["learned"] = _as_bytes(learned, np.int8)
    return template


def strokes_of(template: Template) -> Strokes:
    """The template's strokes again, but for where they lay in the scan."""
    looks = template["looks"].astype(np.float32)
    looks /= np.maximum(np.linalg.norm(looks, axis=1, keepdims=True), 1)
    places, pen_width = template["places"], float(template["pen_width"])
    return Strokes(looks, places, np.zeros_like(places), template["pressure"], pen_width)


def _variety(strokes: Strokes) -> float:
    """How unlike a signature's parts are. Plain, repeated strokes match a forger's by chance."""
    looks, (x, y) = strokes.descriptors, strokes.places.T
    elsewhere = np.abs(x[::4, None] - x) + 0.375 * np.abs(y[::4, None] - y) > _ELSEWHERE
    likest = (np.einsum("ik,jk->ij", looks[::4], looks) * elsewhere).max(axis=1)
    return float(np.sqrt(np.maximum(1 - likest, 0)).mean())


def _sampled(local_map: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Bilinear samples at (x, y) shares of the map's width and height."""

    def weights(shares: np.ndarray, cells: int) -> np.ndarray:
        position = np.clip(shares * cells - 0.5, 0, cells - 1)
        return np.maximum(1 - np.abs(position[:, None] - np.arange(cells)), 0).astype(np.float32)

    rows, columns, _ = local_map.shape
    along_rows = np.tensordot(weights(places[:, 1], rows), local_map, axes=1)
    return np.einsum("nx,nxc->nc", weights(places[:, 0], columns), along_rows)


def _as_bytes(values: np.ndarray, kind: type[np.integer] = np.uint8) -> np.ndarray:
    """Each row scaled to fill a byte: only its direction is ever used."""
    largest = np.maximum(np.abs(values).max(axis=-1, keepdims=True), 1e-9)
    return np.rint(values * (np.iinfo(kind).max / largest)).astype(kind)
