"""Content hashes, by which copies of one signature are told from distinct signatures."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from PIL.ExifTags import Base

from sigjax.data.cores import in_threads
from sigjax.data.images import content_digest, open_image, read_image
from sigjax.errors import InputError
from sigjax.storage import atomic_file, cache_folder

Answer = TypeVar("Answer")

_CACHE = "copies-v1"
# TIFF's codings that have no setting for effort, so that equal pixels take equal room.
_FIXED_CODINGS = ("group3", "group4", "packbits", "tiff_lzw")
_CODING_TAGS = (
    *("Compression", "BitsPerSample", "PhotometricInterpretation", "RowsPerStrip"),
    *("Predictor", "Orientation", "Software"),
)


def array_digest(arrays: Iterable[np.ndarray]) -> str:
    """One hash of the types, shapes and values of all. Stored models and checkpoints hold it."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def vector_digests(features: np.ndarray) -> np.ndarray:
    """A hash of each row."""
    rows = np.ascontiguousarray(features, np.float32)
    return np.array([hashlib.sha256(row).hexdigest()[:32] for row in rows], "U32")


def file_digests(paths: Sequence[Path]) -> np.ndarray:
    """A hash of each file's bytes. Files with the same pixels all get the least of their hashes.

    Which files those are is remembered, so that only the first load of a set decodes any.
    """
    digests = [content_digest(path) for path in paths]
    files = dict(sorted(zip(digests, paths, strict=True), key=lambda pair: pair[0]))
    key = hashlib.sha256("".join(files).encode()).hexdigest()
    original_of = remembered(_CACHE, key, lambda: _resaved_copies(files))
    return np.array([original_of.get(digest, digest) for digest in digests], "U32")


def remembered(cache: str, key: str, compute: Callable[[], Answer]) -> Answer:
    """`compute()`, kept as JSON. A cache that cannot be read or written only costs time."""
    name = f"{key[:32]}.json"
    try:
        return json.loads((cache_folder(cache) / name).read_bytes())
    except (OSError, ValueError):
        answer = compute()
    with suppress(OSError), atomic_file(cache_folder(cache) / name) as draft:
        draft.write_text(json.dumps(answer))
    return answer


class _Header(NamedTuple):
    """Files with the same pixels have the same `sides` and, if `coding` is the same, `lengths`."""

    sides: tuple[int, ...]
    coding: tuple = ()
    lengths: tuple = ()


def _resaved_copies(files: dict[str, Path]) -> dict[str, str]:
    """Decode only the files whose headers allow that another has the same pixels."""
    headers = {digest: header for digest, path in files.items() if (header := _header(path))}
    twins = Counter(headers.values())
    codings = Counter(sides for sides, _ in {header[:2] for header in twins})
    suspects = [key for key, h in headers.items() if twins[h] > 1 or codings[h.sides] > 1]
    hashes = in_threads(_pixel_digest, [files[digest] for digest in suspects])
    first: dict[str, str] = {}
    return {
        digest: original
        for digest, pixels in zip(suspects, hashes, strict=True)
        if pixels and (original := first.setdefault(pixels, digest)) != digest
    }


# A file that cannot be decoded is no copy. It is refused when it is used, and the audit lists it.
def _header(path: Path) -> _Header | None:
    with suppress(InputError), open_image(path) as image:
        sides = tuple(sorted(image.size))  # EXIF rotation may swap them
        if image.info.get("compression") not in _FIXED_CODINGS:
            return _Header(sides)
        tags = getattr(image, "tag_v2", {})
        coding = tuple(tags.get(Base[name]) for name in _CODING_TAGS)
        return _Header(sides, coding, tags.get(Base.StripByteCounts, ()))
    return None


def _pixel_digest(path: Path) -> str:
    with suppress(InputError):
        return content_digest(read_image(path))
    return ""
