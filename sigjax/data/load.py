"""From a path to a data set, whatever its layout."""

import dataclasses
import os
from pathlib import Path

from sigjax.data.dataset import Dataset
from sigjax.data.families import part_named
from sigjax.data.files import suffix_of, walk
from sigjax.data.images import IMAGE_SUFFIXES, UNSUPPORTED_SUFFIXES
from sigjax.data.layouts.arrays import load_array_file
from sigjax.data.layouts.image_folder import load_image_folder
from sigjax.data.layouts.mat_folder import FILE_NAME, load_mat_folder
from sigjax.data.synthetic_features import synthetic_features_like
from sigjax.errors import InputError

_ARRAY_SUFFIXES = (".npz", ".mat")
_TABLE_SUFFIXES = (".csv", ".tsv")
_PIECES = ("hindi", "bengali", "train", "test")
_ILLUSTRATIONS = 5  # so few images beside feature files are plots
_ADVICE = {
    **dict.fromkeys((".zip", ".rar", ".7z", ".tar", ".gz", ".tgz"), "unpack it first"),
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), 'save it as "CSV UTF-8"'),
}


def load_dataset(path: str | os.PathLike) -> Dataset:
    """Read a folder of images or of .mat features, or a .npz, .mat or .csv file.

    The layout is recognised, and printing the result says which it was. Copies of a signature stay,
    with equal `digests`. "synthetic:images", and "synthetic:" followed by gpds, brazilian, mcyt or
    cedar, generate a set.
    """
    if not str(path).strip():
        raise InputError("the path of the data set is empty")
    if str(path).startswith("synthetic:"):
        return _synthetic(str(path).removeprefix("synthetic:"))
    location = Path(path).expanduser()
    if location.is_dir():
        return _load_folder(location.absolute())
    if not location.exists():
        raise InputError(f"{path}: no such file or folder")
    return _load_file(location.absolute())


def _synthetic(kind: str) -> Dataset:
    if kind != "images":
        return synthetic_features_like(kind)
    from sigjax.data.synthetic_signatures import synthetic_signatures  # imports OpenCV

    return synthetic_signatures()


def _load_file(path: Path) -> Dataset:
    suffix = path.suffix.lower()
    if suffix in _ARRAY_SUFFIXES:
        return load_array_file(path)
    if suffix in (*_TABLE_SUFFIXES, ".txt"):
        from sigjax.data.layouts.table import load_table

        return load_table(path)
    advice = _ADVICE.get(suffix, "not a data set")
    raise InputError(f"{path}: {advice}; expected a folder, or a .npz, .mat or .csv file")


def _load_folder(given: Path) -> Dataset:
    files = _without_reports(walk(given))
    images = [file for file in files if suffix_of(file) in IMAGE_SUFFIXES]
    mats = [file for file in files if suffix_of(file) == ".mat"]
    name = _name(given)
    if any(FILE_NAME.fullmatch(file) for file in mats):
        if len(images) > _ILLUSTRATIONS:
            raise InputError(f"{given}: holds both images and .mat features; give a folder of one")
        return load_mat_folder(*_inside_wrappers(given, mats), name)
    if manifest := _manifest_of(given, files, images):
        dataset = _load_file(manifest)
        listed = {_identity(image) for image in dataset.images or () if isinstance(image, Path)}
        for image in images if listed else ():
            if _identity(given / image) not in listed:
                raise InputError(
                    f"{given / image}: not in {manifest.name}; add it, or give that file itself"
                )
        return dataclasses.replace(dataset, name=name)
    whole_sets = [file for file in files if suffix_of(file) in _ARRAY_SUFFIXES + _TABLE_SUFFIXES]
    if images or not whole_sets:
        _check_none_unread(given, files, images)
    if images:
        return load_image_folder(given, images, name)
    if len(whole_sets) == 1:
        return _load_file(given / whole_sets[0])
    if whole_sets:
        raise InputError(f"{given}: give one of its files, such as {whole_sets[0]}")
    cause = "holds no images or feature files" if files else "the folder is empty"
    raise InputError(f"{given}: {cause}")


def _without_reports(files: list[str]) -> list[str]:
    """Pass over the figures and tables of a run whose output folder lies inside the data."""
    pages = [file for file in files if file.rpartition("/")[2] == "report.html"]
    folders = [page.removesuffix("report.html") for page in pages]
    outputs = tuple(folder + name for folder in folders for name in ("figures/", "tables/"))
    return [file for file in files if not file.startswith(outputs)]


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _check_none_unread(root: Path, files: list[str], images: list[str]) -> None:
    """Refuse pictures in other formats. A PDF away from the images is a licence or a paper."""
    with_images = {image.rpartition("/")[0] for image in images} - {""}
    for file in files:
        suffix = suffix_of(file)
        is_paper = suffix == ".pdf" and images and file.rpartition("/")[0] not in with_images
        if (suffix in UNSUPPORTED_SUFFIXES or suffix == ".pdf") and not is_paper:
            raise InputError(f"{root / file}: this format is not read; save it as PNG or JPEG")


def _manifest_of(root: Path, files: list[str], images: list[str]) -> Path | None:
    """The one table at the top that labels the folder's images, if there is one."""
    tables = [root / f for f in files if "/" not in f and suffix_of(f) in _TABLE_SUFFIXES]
    if not (tables and images):
        return None
    from sigjax.data.layouts.table import is_manifest

    manifests = [table for table in tables if is_manifest(table)]
    if len(manifests) > 1:
        raise InputError(f"{root}: has several manifests; give one, such as {manifests[0].name}")
    return manifests[0] if manifests else None


def _inside_wrappers(root: Path, files: list[str]) -> tuple[Path, list[str]]:
    """Step into the folders that unpacking an archive puts around everything."""
    while len(tops := {file.partition("/")[0] for file in files}) == 1 and "/" in files[0]:
        root, files = root / tops.pop(), [file.partition("/")[2] for file in files]
    return root, files


def _name(folder: Path) -> str:
    """The folder's name, after its parent's where it is only a piece of a set."""
    folder = Path(os.path.normpath(folder))
    is_piece = part_named(folder.name) or folder.name.lower() in _PIECES
    return f"{folder.parent.name}/{folder.name}" if is_piece else folder.name
