"""Knowing a signature again in another file, and so the writers whom a model learned from."""

import functools
import hashlib
from collections.abc import Iterable
from contextlib import suppress

import cv2
import numpy as np

from sigjax.data.cores import in_threads
from sigjax.data.dataset import Dataset
from sigjax.data.images import ImageSource, read_image
from sigjax.errors import InputError
from sigjax.features.ink import find_ink

_THUMBNAIL = (96, 24)
_DIGEST = 16  # characters of a digest that are remembered
_SHAPE = "~"  # starts a hash of the ink's shape, which survives a new format, tone or grain
_BITS, _MOST_DIFFERENT = 128, 12
_TRIED = 3  # of a writer's signatures: any one gives the writer away


def thumbnail(ink: np.ndarray) -> np.ndarray:
    """`find_ink`'s result as a short vector, of which products are correlations."""
    small = cv2.resize(ink, _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel()
    small = small - small.mean()
    return small / max(np.linalg.norm(small), 1e-9)


def thumbnail_of(image: ImageSource) -> np.ndarray | None:
    """`thumbnail` of an image. None for a blank or damaged one, which its user refuses by name."""
    with suppress(InputError):
        return thumbnail(find_ink(read_image(image)))
    return None


def writer_marks(dataset: Dataset, most_shapes: int | None = None) -> dict[str, list[str]]:
    """Each writer's hashes of the genuine signatures' content and, for images, of their shape."""
    genuine = dataset.rows_by_writer()
    marks = {
        name: [d[:_DIGEST] for d in dataset.digests[rows].tolist()]
        for name, rows in genuine.items()
    }
    if dataset.images is not None:
        rows = [row for own in genuine.values() for row in own[:most_shapes]]
        thumbnails = in_threads(thumbnail_of, [dataset.images[row] for row in rows])
        for row, small in zip(rows, thumbnails, strict=True):
            if small is not None:
                bits = np.packbits(_planes() @ small > 0)
                marks[dataset.writers[row]].append(_SHAPE + bits.tobytes().hex())
    return marks


def seen_writers(dataset: Dataset, known: Iterable[str]) -> list[str]:
    """The writers of `dataset` who have a signature among these results of `writer_marks`."""
    known = set(known)
    shapes = _shape_bits(known)

    def is_seen(marks: list[str]) -> bool:
        different = (_shape_bits(marks)[:, None] != shapes).sum(axis=2)
        return not known.isdisjoint(marks) or bool((different <= _MOST_DIFFERENT).any())

    marks = writer_marks(dataset, _TRIED if len(shapes) else 0)
    return [writer for writer, own in marks.items() if is_seen(own)]


def _shape_bits(marks: Iterable[str]) -> np.ndarray:
    packed = bytes.fromhex("".join(mark[1:] for mark in marks if mark.startswith(_SHAPE)))
    return np.unpackbits(np.frombuffer(packed, np.uint8)).reshape(-1, _BITS)


@functools.cache
def _planes() -> np.ndarray:
    """Fixed random directions. They come from a hash, since NumPy's streams may change."""
    stream = hashlib.shake_256(b"sigjax").digest(_BITS * _THUMBNAIL[0] * _THUMBNAIL[1] // 8)
    return np.unpackbits(np.frombuffer(stream, np.uint8)).reshape(_BITS, -1) - np.float32(0.5)
