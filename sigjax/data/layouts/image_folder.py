"""A folder of images as a data set."""

import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from sigjax.data.dataset import Dataset, Kind
from sigjax.data.digests import file_digests
from sigjax.data.families import gpds_parts, part_named
from sigjax.data.files import SYNTHETIC_MARK, natural_key
from sigjax.data.layouts.image_places import place_images
from sigjax.data.layouts.kind_words import kind_named
from sigjax.errors import InputError


def load_image_folder(root: Path, files: list[str], name: str) -> Dataset:
    """Label the images `files` under `root`. Their pixels stay on disk."""
    files = sorted(files, key=natural_key)
    parts = [max(map(part_named, file.split("/")[:-1]), default="") for file in files]
    if not all(parts):
        parts = [part_named(root.name)] * len(files)
    layout, places = place_images(root, files)
    several_scripts = len({place.script for place in places}) > 1
    writers = [
        # macOS and Linux spell an accent differently.
        unicodedata.normalize("NFC", _as_text(f"{script}-{writer}" if several_scripts else writer))
        for writer, _, script in places
    ]
    kinds = np.array([place.kind for place in places], np.int8)
    if not (kinds == Kind.GENUINE).any() or (kind_named(root.name) and not kinds.any()):
        raise InputError(f"{root}: holds only forgeries; give the folder above it")
    paths = [root / file for file in files]
    digests = file_digests(paths)
    rows = _without_repeats(files, writers, kinds, digests)
    # A stranger may borrow a published set's file names, and then its protocol would not fit.
    genuine = Counter(writers[row] for row in rows if kinds[row] == Kind.GENUINE)
    family = layout.family if np.median(list(genuine.values())) == layout.genuine else ""
    if family == "gpds":  # GPDS synthetic has the same names, but not GPDS-960's writers
        part_of = gpds_parts(list(set(writers)))
        parts = [part_of.get(writer, part) for writer, part in zip(writers, parts, strict=True)]
        family = family if part_of else ""

    keys = {writer: natural_key(writer) for writer in set(writers)}
    repeats = len(files) - len(rows)
    dataset = Dataset(
        name=name,
        writers=np.array(writers),
        kinds=kinds,
        samples=np.array(list(map(_as_text, files))),
        digests=digests,
        parts=np.array(parts),
        images=tuple(paths),
        family=family,
        layout=layout.name + f", {repeats:,} files listed twice taken once" * (repeats > 0),
        synthetic=(root / SYNTHETIC_MARK).exists(),
    )
    return dataset.take(np.array(sorted(rows, key=lambda r: (keys[writers[r]], kinds[r]))))


def _as_text(name: str) -> str:
    """With escapes for bytes that are not UTF-8, which an archive from Windows leaves in names."""
    return name.encode(errors="backslashreplace").decode()


def _without_repeats(
    files: list[str], writers: list[str], kinds: np.ndarray, digests: np.ndarray
) -> list[int]:
    """Drop a file that has the name, label and content of another, as when an archive holds its
    own folder twice or test/ repeats train/."""
    first: dict[tuple[str, str, int, str], int] = {}
    for row, file in enumerate(files):
        first.setdefault((file.rpartition("/")[2], writers[row], kinds[row], digests[row]), row)
    return list(first.values())
