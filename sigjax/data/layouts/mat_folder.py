"""The layout of the published SigNet features: real_<id>.mat and forg_<id>.mat."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sigjax.data.cores import in_threads
from sigjax.data.dataset import Dataset, Kind
from sigjax.data.digests import vector_digests
from sigjax.data.families import PARTS, SHAPES, gpds_parts, part_named, recognise
from sigjax.data.files import natural_key
from sigjax.data.layouts import arrays as stored
from sigjax.data.limits import MAX_ARRAY_BYTES, check_limit
from sigjax.errors import InputError

FILE_NAME = re.compile(r"(?:(.*)/)?(real|forg)_([^/]+)\.mat", re.IGNORECASE)
_FILES_AT_ONCE = 64


class _File(NamedTuple):
    name: str
    part: str
    writer: str
    forged: bool


def load_mat_folder(root: Path, names: list[str], name: str) -> Dataset:
    """Read the files `names` under `root`: flat, or in folders named after parts."""
    files = _place(root, names)
    features = np.empty((0, 0), np.float32)
    pieces: list[Dataset] = []
    rows, all_labelled = 0, True
    for done, (piece, is_labelled) in enumerate(_read_all(root, files), start=1):
        all_labelled &= is_labelled
        if not len(piece):
            continue
        end, dimensions = rows + len(piece), piece.vectors.shape[1]
        if pieces:
            _check_alike(root, piece, pieces[0], features.shape[1])
        if end > len(features):
            # One block grows in place, since joining the files' arrays would hold all twice.
            check_limit(root, 4 * end * dimensions, MAX_ARRAY_BYTES, "bytes of features")
            expected = min(end * len(files) // done, 2 * end) + len(piece)
            features.resize((expected, dimensions), refcheck=False)
        features[rows:end] = piece.vectors
        pieces.append(dataclasses.replace(piece, features=None))
        rows = end
    if not pieces:
        raise InputError(f"{root}: the .mat files hold no signatures")
    features.resize((rows, features.shape[1]), refcheck=False)
    dataset = dataclasses.replace(
        pieces[0],
        name=name,
        features=features,
        layout="a .mat file a writer" + ", in parts" * (len({file.part for file in files}) > 1),
        synthetic=any(piece.synthetic for piece in pieces),
        learned_from=tuple(dict.fromkeys(w for piece in pieces for w in piece.learned_from)),
        writers=np.concatenate([piece.writers for piece in pieces]),
        kinds=np.concatenate([piece.kinds for piece in pieces]),
        samples=np.concatenate([piece.samples for piece in pieces]),
        digests=np.concatenate([piece.digests for piece in pieces]),
        parts=np.concatenate([piece.parts for piece in pieces]),
    )
    return dataset if all_labelled else _as_published(dataset)


def _place(root: Path, names: list[str]) -> list[_File]:
    files: dict[tuple[str, bool], _File] = {}
    folders = {name.rpartition("/")[0] for name in names}
    if len(folders) > 1 and not all(map(part_named, folders)):
        raise InputError(
            f"{root}: holds several feature sets ({', '.join(sorted(folders)[:4])}); give one, "
            f"or name the folders {', '.join(PARTS)}"
        )
    for name in names:
        if not (match := FILE_NAME.fullmatch(name)):
            raise InputError(f"{root / name}: not named real_<writer>.mat or forg_<writer>.mat")
        part = part_named(match[1] or root.absolute().name)
        file = _File(name, part, match[3], match[2].lower() == "forg")
        if (twin := files.setdefault((file.writer, file.forged), file)) != file:
            raise InputError(f"{root / name}: writer {file.writer} is also in {twin.name}")
    for file in files.values():
        genuine = files.get((file.writer, False))
        if genuine is None or genuine.part != file.part:
            raise InputError(f"{root / file.name}: there is no real_{file.writer}.mat beside it")
    order = ("", *PARTS)
    return sorted(
        files.values(), key=lambda f: (order.index(f.part), natural_key(f.writer), f.forged)
    )


def _read_all(root: Path, files: list[_File]) -> Iterator[tuple[Dataset, bool]]:
    for start in range(0, len(files), _FILES_AT_ONCE):
        yield from in_threads(lambda file: _read(root, file), files[start : start + _FILES_AT_ONCE])


def _read(root: Path, file: _File) -> tuple[Dataset, bool]:
    """One file's rows, and whether sigjax wrote it, with all its labels."""
    path = root / file.name
    arrays = stored.read_arrays(path)
    features = stored.checked_features(arrays, path)
    rows = len(features)
    if is_labelled := "sigjax_format" in arrays:
        samples = stored.column(arrays, "filenames", rows, path)
        kinds = stored.stored_kinds(arrays, rows, path)
        digests = stored.column(arrays, "digests", rows, path)
    else:
        samples = stored.row_names(file.name, rows)
        kinds = np.full(rows, Kind.SKILLED if file.forged else Kind.GENUINE, np.int8)
        digests = vector_digests(features)
    piece = Dataset(
        name=file.name,
        writers=np.full(rows, file.writer),
        kinds=kinds,
        samples=samples,
        digests=digests,
        parts=np.full(rows, file.part),
        features=features,
        feature_space=stored.setting(arrays, "feature_space"),
        feature_names=stored.stored_feature_names(arrays, features.shape[1]),
        family=stored.setting(arrays, "family"),
        synthetic=stored.setting(arrays, "synthetic") == "1",
        learned_from=stored.stored_learned_from(arrays, np.full(rows, file.writer), path),
    )
    return piece, is_labelled


def _check_alike(root: Path, piece: Dataset, first: Dataset, dimensions: int) -> None:
    if piece.vectors.shape[1] != dimensions:
        raise InputError(
            f"{root / piece.name}: has {piece.vectors.shape[1]:,} features, "
            f"but {first.name} has {dimensions:,}"
        )
    if piece.feature_space != first.feature_space:
        raise InputError(
            f"{root / piece.name}: its feature space {piece.feature_space!r} is not "
            f"{first.name}'s {first.feature_space!r}"
        )


def _as_published(dataset: Dataset) -> Dataset:
    """Fill in what the published files leave unsaid: the family, parts and simple forgeries."""
    genuine, forged = dataset.rows_by_writer(Kind.GENUINE), dataset.rows_by_writer(Kind.SKILLED)
    counts = {writer: (len(genuine[writer]), len(forged[writer])) for writer in genuine}
    family = recognise(counts, dataset.vectors.shape[1], dataset.name)
    kinds, parts, layout = dataset.kinds.copy(), dataset.parts, dataset.layout
    brazilian = SHAPES["brazilian"][0]
    some_of_brazilian = "brazil" in dataset.name.lower() and set(counts.values()) <= {
        (group.genuine, group.simple + group.skilled) for group in SHAPES["brazilian"]
    }
    if family == "brazilian" or some_of_brazilian:
        layout += f", the first {brazilian.simple} forgeries simple"
        for rows in forged.values():
            kinds[rows[: brazilian.simple]] = Kind.SIMPLE
    if family == "gpds" and not parts[0]:
        part_of = gpds_parts(list(counts))
        parts = np.array([part_of[writer] for writer in dataset.writers])
    return dataclasses.replace(dataset, family=family, kinds=kinds, parts=parts, layout=layout)
