"""The shipped networks' weights, and the images that they take."""

import functools
from pathlib import Path

import cv2
import numpy as np

from sigjax.features.ink import measure_darkness
from sigjax.kernels.networks.documents import Weights
from sigjax.storage import atomic_file

FOLDER = Path(__file__).with_name("weights")


@functools.cache
def shipped_weights(network: str) -> Weights:
    """The weights of the "detector" or the "separator" that come with the package."""
    weights: dict[str, dict[str, np.ndarray]] = {}
    with np.load(FOLDER / f"{network}.npz") as arrays:
        for name, array in arrays.items():
            layer, part = name.split(".")
            weights.setdefault(layer, {})[part] = array.astype(np.float32)
    return weights


def save_weights(path: Path, weights: Weights) -> None:
    """Write a network's weights as the package holds them, in float16."""
    arrays = {
        f"{layer}.{part}": np.asarray(array, np.float16)
        for layer, parts in weights.items()
        for part, array in parts.items()
    }
    with atomic_file(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)


def darkness_of(image: np.ndarray, cell: int | None = None) -> np.ndarray:
    """`measure_darkness` of a grey image, or of each channel of a colour one."""
    return cv2.merge([measure_darkness(channel, cell)[0] for channel in cv2.split(image)])


def padded(image: np.ndarray, multiple: int) -> np.ndarray:
    """(h, w) or (h, w, channels) darkness as a batch of one, with paper added below and right."""
    below, right = (-side % multiple for side in image.shape[:2])
    image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_CONSTANT)
    return np.atleast_3d(image)[None]


def resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """The image at another size, without aliasing. It is quicker than `cv2.INTER_AREA` alone."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        even = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
        image = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)
