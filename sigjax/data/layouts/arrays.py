"""Reading .npz and .mat files that hold a whole data set, as sigver and sigjax write them."""

import math
import zipfile
import zlib
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from sigjax.data.dataset import Dataset, Kind
from sigjax.data.digests import vector_digests
from sigjax.data.families import PARTS
from sigjax.data.images import content_digest
from sigjax.data.limits import MAX_ARRAY_BYTES, MAX_FEATURES, MAX_SIGNATURES, check_limit
from sigjax.errors import InputError

FORMAT_VERSION = 1
SIGVER_IMAGES = "sigver's preprocessed images"
# sigver's `user_mapping` is a pickle, and is left out.
_KEYS = (
    *("features", "x", "y", "yforg", "filenames", "writers", "parts", "digests"),
    *("feature_space", "feature_names", "family", "synthetic", "learned_from", "sigjax_format"),
)
_DAMAGE = (OSError, ValueError, TypeError, LookupError, EOFError, zlib.error, zipfile.BadZipFile)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays of a .npz or .mat file that mean something here. No pickle is ever read."""
    try:
        arrays = _read_npz(path) if path.suffix.lower() == ".npz" else _read_mat(path)
    except InputError:
        raise
    except (*_DAMAGE, MemoryError) as error:
        cause = getattr(error, "strerror", None) or f"truncated, damaged or not {path.suffix}"
        raise InputError(f"{path}: {cause}") from error
    if setting(arrays, "sigjax_format") not in ("", str(FORMAT_VERSION)):
        raise InputError(f"{path}: written by a later sigjax; upgrade to read it")
    return arrays


def _read_npz(path: Path) -> dict[str, np.ndarray]:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        if "features" in members:
            members.pop("x", None)
        for key in members.keys() & _KEYS:
            with archive.open(members[key]) as file:
                is_first_version = npy.read_magic(file) == (1, 0)
                read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
                shape, _, element = read(file)
                if element.hasobject:
                    raise InputError(f"{path}: {key} is a pickle; save it as numbers or text")
                _check_shape(path, key, shape, element.itemsize)
                file.seek(0)
                arrays[key] = npy.read_array(file, allow_pickle=False)
    return arrays


def _read_mat(path: Path) -> dict[str, np.ndarray]:
    from scipy.io import matlab  # slow to import, and images have no use for it

    try:
        with path.open("rb") as file:
            # Below this size, not even the best compression can hide too large an array.
            if path.stat().st_size > MAX_ARRAY_BYTES // 1032:
                for key, shape, _ in matlab.whosmat(file):
                    _check_shape(path, key, shape, 4)
            found = matlab.loadmat(file, variable_names=_KEYS)
    except matlab.MatReadError as error:
        raise ValueError from error
    except NotImplementedError:
        raise InputError(f"{path}: MATLAB's -v7.3 format is not read; save with -v7") from None
    return {key: _from_matlab(found[key]) for key in _KEYS if key in found}


def _check_shape(path: Path, key: str, shape: tuple[int, ...], item_bytes: int) -> None:
    check_limit(path, item_bytes * math.prod(shape), MAX_ARRAY_BYTES, f"bytes of {key}")
    if key in ("features", "x") and len(shape) > 1:
        check_limit(path, shape[0], MAX_SIGNATURES, "signatures")
    if key == "features" and len(shape) == 2:
        check_limit(path, shape[1], MAX_FEATURES, "features")


def _from_matlab(value: np.ndarray) -> np.ndarray:
    if hasattr(value, "toarray"):
        return value.toarray()
    if value.dtype == object:  # a cell array of text
        return np.array(["".join(map(str, np.ravel(cell))) for cell in value.flat], str)
    return np.strings.rstrip(value) if value.dtype.kind == "U" else value  # rows are padded


def setting(arrays: dict[str, np.ndarray], key: str) -> str:
    """One stored value as text; "" if there is none."""
    return str(arrays[key].flat[0]) if key in arrays and arrays[key].size else ""


def checked_features(arrays: dict[str, np.ndarray], path: Path) -> np.ndarray:
    """`features` as a finite (n, d) float32 matrix."""
    if "features" not in arrays:
        raise InputError(f"{path}: has no array named 'features'")
    values = arrays["features"]
    if values.ndim != 2 or values.dtype.kind not in "buif" or (len(values) and not values.size):
        raise InputError(
            f"{path}: features must be a matrix of numbers, not {values.dtype} {values.shape}"
        )
    _check_shape(path, "features", values.shape, 4)
    with np.errstate(over="ignore"):
        features = np.ascontiguousarray(values, np.float32)
    if features.size and not np.isfinite([features.min(), features.max()]).all():
        row, column = np.argwhere(~np.isfinite(features))[0]
        raise InputError(
            f"{path}: NaN or infinite value in row {row + 1}, column {column + 1} of features"
        )
    return features


def column(arrays: dict[str, np.ndarray], key: str, rows: int, path: Path) -> np.ndarray:
    """The array that gives one value for each signature."""
    if key not in arrays:
        raise InputError(f"{path}: has no array named {key!r}")
    values = arrays[key].ravel()
    if len(values) != rows:
        raise InputError(f"{path}: {key} has {len(values):,} values for {rows:,} signatures")
    if values.dtype.kind == "f":  # MATLAB keeps every number so
        if not (np.isfinite(values) & (values == np.rint(values))).all():
            raise InputError(f"{path}: {key} must hold whole numbers")
        return values.astype(np.int64)
    return np.strings.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values


def stored_kinds(arrays: dict[str, np.ndarray], rows: int, path: Path) -> np.ndarray:
    """`yforg` as values of `Kind`."""
    kinds = column(arrays, "yforg", rows, path)
    if not np.isin(kinds, list(Kind)).all():
        raise InputError(f"{path}: yforg must be 0 (genuine), 1 (skilled) or 2 (simple)")
    return kinds.astype(np.int8)


def stored_learned_from(
    arrays: dict[str, np.ndarray], writers: np.ndarray, path: Path
) -> tuple[str, ...]:
    """The writers of the rows that `learned_from` marks."""
    if "learned_from" not in arrays:
        return ()
    marked = column(arrays, "learned_from", len(writers), path) != 0
    return tuple(dict.fromkeys(writers[marked].tolist()))


def stored_feature_names(arrays: dict[str, np.ndarray], width: int) -> tuple[str, ...]:
    """`feature_names`, unless somebody has since added or removed columns."""
    names = np.ravel(arrays.get("feature_names", ()))
    return tuple(names.astype(str).tolist()) if len(names) == width else ()


def load_array_file(path: Path) -> Dataset:
    """A file of `features` or sigver's images `x`, with `y` and `yforg`."""
    arrays = read_arrays(path)
    features, images = None, None
    if "x" in arrays and "features" not in arrays:
        images = _sigver_images(arrays.pop("x"), path)
        rows, layout = len(images), SIGVER_IMAGES
    else:
        features = checked_features(arrays, path)
        rows, layout = len(features), f"{path.suffix.lower()} file"
    if rows == 0:
        raise InputError(f"{path}: holds no signatures")

    def text(key: str) -> np.ndarray:
        return column(arrays, key, rows, path).astype(str)

    writers = text("writers" if "writers" in arrays else "y")
    kinds = stored_kinds(arrays, rows, path)
    parts = text("parts") if "parts" in arrays else np.full(rows, "")
    if not np.isin(parts, ["", *PARTS]).all():
        raise InputError(f"{path}: parts must be among {', '.join(PARTS)}")
    if "digests" in arrays:
        digests = text("digests")
    elif features is not None:
        digests = vector_digests(features)
    else:
        digests = np.array([content_digest(image) for image in images or ()])
    return Dataset(
        name=path.stem,
        writers=writers,
        kinds=kinds,
        samples=text("filenames") if "filenames" in arrays else row_names(path.name, rows),
        digests=digests,
        parts=parts,
        features=features,
        images=images,
        feature_space=setting(arrays, "feature_space"),
        family=setting(arrays, "family"),
        layout=layout,
        synthetic=setting(arrays, "synthetic") in ("1", "True"),
        learned_from=stored_learned_from(arrays, writers, path),
        feature_names=() if features is None else stored_feature_names(arrays, features.shape[1]),
    )


def row_names(file: str, rows: int) -> np.ndarray:
    """What messages call the rows of a file that does not name them."""
    return np.array([f"{file} row {row + 1}" for row in range(rows)], str)


def _sigver_images(x: np.ndarray, path: Path) -> tuple[np.ndarray, ...]:
    if x.ndim == 4 and x.shape[1] == 1:
        x = x[:, 0]
    if x.ndim != 3 or x.dtype != np.uint8:
        raise InputError(
            f"{path}: x must be uint8 images (N, 1, height, width); name vectors 'features'"
        )
    return tuple(np.subtract(255, x, out=x))  # sigver keeps light ink on black
