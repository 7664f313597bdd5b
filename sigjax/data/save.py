"""Writing a data set in the layouts that `load_dataset`, sigver and MATLAB read."""

import csv
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from sigjax.data.cores import in_threads
from sigjax.data.dataset import Dataset, Kind
from sigjax.data.digests import vector_digests
from sigjax.data.files import SYNTHETIC_MARK
from sigjax.data.images import read_image
from sigjax.data.layouts.arrays import FORMAT_VERSION
from sigjax.data.layouts.table_header import feature_header
from sigjax.data.tables import spreadsheet_text
from sigjax.errors import InputError
from sigjax.storage import atomic_file

_FOLDER_OF = {Kind.GENUINE: "genuine", Kind.SKILLED: "forgery", Kind.SIMPLE: "simple"}


def save_dataset(dataset: Dataset, path: str | os.PathLike) -> None:
    """Write features to a .npz, .mat or .csv file, or else fill a new folder.

    A folder gets real_<writer>.mat and forg_<writer>.mat, or PNG files if the set has no features.
    Nothing appears at `path` until all is written.
    """
    path = Path(path).expanduser()
    writers = {".npz": _write_npz, ".mat": _write_mat, ".csv": _write_csv}
    if write := writers.get(path.suffix.lower()):
        with atomic_file(path) as draft:
            write(dataset, draft)
        return
    for writer in dataset.writer_ids:
        if re.search(r'^\.|^$|[<>:"/\\|?*\x00-\x1f]', writer):
            raise InputError(f"writer {writer!r} cannot be a file's name; save as .npz instead")
    with new_folder(path) as draft:
        (_write_images if dataset.features is None else _write_mat_folder)(dataset, draft)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a temporary folder, which becomes `path` if the block succeeds."""
    path = path.absolute()
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise InputError(f"{path}: already exists; give a new or empty folder")
    draft = path.with_name(f".draft-{uuid.uuid4().hex}")
    draft.mkdir(parents=True)
    try:
        yield draft
        if path.exists():
            path.rmdir()
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _arrays(dataset: Dataset) -> dict:
    """sigver's arrays, in which `y` counts writers from 0, and then ours."""
    number = {writer: index for index, writer in enumerate(dataset.writer_ids)}
    names = {"feature_names": np.array(dataset.feature_names)} if dataset.feature_names else {}
    # The features go last, so that a .mat file cut between two arrays cannot pass for whole.
    return {
        "sigjax_format": FORMAT_VERSION,
        "y": np.array([number[writer] for writer in dataset.writers], np.int32),
        "yforg": dataset.kinds.astype(np.int32),
        "filenames": dataset.samples.astype(str),
        "writers": dataset.writers.astype(str),
        "parts": dataset.parts.astype(str),
        "digests": dataset.digests.astype(str),
        "feature_space": dataset.feature_space,
        "family": dataset.family,
        "synthetic": int(dataset.synthetic),
        "learned_from": np.isin(dataset.writers, dataset.learned_from).astype(np.uint8),
        **names,
        "features": dataset.vectors,
    }


def _write_npz(dataset: Dataset, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, **_arrays(dataset))


def _write_mat(dataset: Dataset, path: Path) -> None:
    from scipy.io import savemat

    if dataset.vectors.nbytes >= 2**31:
        raise InputError("a .mat file holds 2 GB at most; save as .npz or to a folder instead")
    arrays = _arrays(dataset)
    # MATLAB keeps lists of text as cell arrays, but each cell takes as long as a whole matrix.
    if not any(dataset.parts):
        del arrays["parts"]
    for key in arrays.keys() & {"filenames", "writers", "parts"}:
        arrays[key] = arrays[key].astype(object)
    with path.open("wb") as file:
        savemat(file, arrays, oned_as="column")


def _write_mat_folder(dataset: Dataset, folder: Path) -> None:
    genuine, skilled, simple = (dataset.rows_by_writer(kind) for kind in Kind)
    for writer in dataset.writer_ids:
        forged = np.concatenate([simple[writer], skilled[writer]])  # the Brazilian files' order
        part = folder / dataset.parts[np.concatenate([genuine[writer], forged])[0]]
        part.mkdir(exist_ok=True)
        _write_mat(dataset.take(genuine[writer]), part / f"real_{writer}.mat")
        if len(forged):
            _write_mat(dataset.take(forged), part / f"forg_{writer}.mat")


def _write_csv(dataset: Dataset, path: Path) -> None:
    whole_set = {
        "feature_space": dataset.feature_space,
        "family": dataset.family,
        "synthetic": "true" * dataset.synthetic,
    }
    columns = {
        "writer": dataset.writers.tolist(),
        "kind": [Kind(kind).name.lower() for kind in dataset.kinds],
        "sample": dataset.samples.tolist(),
        "sigjax_digest": dataset.digests.tolist() if _hides_copies(dataset) else [],
        "part": dataset.parts.tolist(),
        "learned_from": np.where(np.isin(dataset.writers, dataset.learned_from), "true", ""),
        **{key: [value] * len(dataset) for key, value in whole_set.items()},
    }
    columns = {key: cells for key, cells in columns.items() if any(cells)}
    names = feature_header(dataset.feature_names, dataset.vectors.shape[1])
    numbers = ",".join(["%.9g"] * len(names))
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the BOM
        table = csv.writer(file)
        table.writerow([*columns, *map(spreadsheet_text, names)])
        for *labels, vector in zip(*columns.values(), dataset.vectors, strict=True):
            cells = (numbers % tuple(vector.tolist())).split(",")
            table.writerow([*map(spreadsheet_text, labels), *cells])


def _hides_copies(dataset: Dataset) -> bool:
    """Whether some copies differ in their vectors, so that only their digests show them."""
    pairs = set(zip(dataset.digests, vector_digests(dataset.vectors), strict=True))
    return len(pairs) > len(set(dataset.digests))


def _write_images(dataset: Dataset, folder: Path) -> None:
    images = dataset.images or ()
    paths = {
        folder / dataset.parts[row] / writer / _FOLDER_OF[kind] / f"{number:02}.png": images[row]
        for kind in Kind
        for writer, rows in dataset.rows_by_writer(kind).items()
        for number, row in enumerate(rows, start=1)
    }

    def write(path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(read_image(paths[path])).save(path, compress_level=1)

    in_threads(write, list(paths))
    if dataset.synthetic:
        (folder / SYNTHETIC_MARK).write_text(
            "sigjax generated these signatures. They support no accuracy claim.\n"
        )
