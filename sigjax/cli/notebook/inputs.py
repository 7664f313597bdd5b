"""From a notebook's choice of data to files on its machine.

A choice is "synthetic", "upload", "drive:PATH" inside My Drive, "fetch:NAME" for what
`sigjax fetch` downloads, or a path. A .zip file is unpacked.
"""

import dataclasses
import hashlib
import importlib
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType

import numpy as np

from sigjax.cli.main import main
from sigjax.data.dataset import Dataset
from sigjax.data.families import SHAPES
from sigjax.data.fetch import DOWNLOADS
from sigjax.data.files import is_clutter
from sigjax.data.images import content_digest, list_images, read_image
from sigjax.data.limits import MAX_ARRAY_BYTES, MAX_SIGNATURES, check_limit
from sigjax.data.save import new_folder, save_dataset
from sigjax.data.synthetic_signatures import synthetic_signatures
from sigjax.documents.synthetic.papers import synthetic_document
from sigjax.errors import InputError
from sigjax.storage import local_path

DRIVE = Path("/content/drive")
_INPUTS = Path("sigjax_inputs")
_REFERENCES, _QUESTIONED_A_KIND = 6, 3
_CLUMSY = 5  # the usual synthetic forger mostly passes a threshold that was set on real hands


def choose_data(choice: str, synthetic: Dataset, what: str = "the data set") -> Path:
    """The path of the chosen data set. For "synthetic", the one given is saved there."""
    if choice.strip() != "synthetic":
        return _users_files(choice.strip(), what)
    print(synthetic)
    name = synthetic.name + ".npz" * (synthetic.features is not None)
    contents = [digest.encode() for digest in synthetic.digests]
    return _kept([name.encode(), *contents], lambda to: save_dataset(synthetic, to / name)) / name


def choose_claim(
    references: str, questioned: str, paper: str = ""
) -> tuple[list[Path], list[Path]]:
    """The files of one writer's references, and those of the documents to check.

    Synthetic signatures are put on `paper`, if it names one of `synthetic_document`'s. The last
    such form is left unsigned.
    """
    if (references.strip() == "synthetic") != (questioned.strip() == "synthetic"):
        raise InputError("choose synthetic for both the references and the questioned, or neither")
    if references.strip() == "synthetic":
        counts = _REFERENCES + _QUESTIONED_A_KIND, _QUESTIONED_A_KIND
        made_up = synthetic_signatures(1, *counts, forger_error=_CLUMSY)
        if paper:
            signatures = [*(made_up.images or ())[:-1], None]
            forms = tuple(read_image(synthetic_document(paper, each)) for each in signatures)
            digests = np.array([content_digest(form) for form in forms])
            made_up = dataclasses.replace(made_up, images=forms, digests=digests)
        writer = choose_data(references, made_up) / made_up.writer_ids[0]
        files = list_images(writer / "genuine") + list_images(writer / "forgery")
        return files[:_REFERENCES], files[_REFERENCES:]
    return _images(references, "the references"), _images(
        questioned, "the questioned documents", subfolders=True
    )


def located(path: str | Path) -> Path:
    """An absolute path. "drive:PATH" is inside My Drive, which is mounted if need be."""
    if not str(path).strip():
        raise InputError("a path in the settings is empty")
    if not str(path).startswith("drive:"):
        return local_path(path)
    if not (DRIVE / "MyDrive").exists():
        _colab("drive").mount(str(DRIVE))
    return DRIVE / "MyDrive" / str(path).removeprefix("drive:").strip().lstrip("/")


def _images(choice: str, what: str, subfolders: bool = False) -> list[Path]:
    path = _users_files(choice.strip(), what)
    return list_images(path, subfolders) if path.is_dir() else [path]


def _users_files(choice: str, what: str) -> Path:
    if choice.startswith("fetch:"):
        return _fetched(choice.removeprefix("fetch:"))
    path = _uploaded(what) if choice == "upload" else located(choice)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    return _unpacked(path) if path.suffix.lower() == ".zip" and path.is_file() else path


def _fetched(name: str) -> Path:
    if name not in SHAPES:
        raise InputError(f"fetch:{name}: the published features are {', '.join(SHAPES)}")
    if main(["fetch", name, f"--output_dir={_INPUTS}"]):
        raise InputError(f"fetch:{name} failed, for the reason printed above")
    return (_INPUTS / DOWNLOADS[name].saved_as).absolute()


def _uploaded(what: str) -> Path:
    """The one file that was uploaded, or a folder of them all."""
    colab = _colab("files")
    print(f"Upload {what}. A folder goes as one .zip file.")
    files = {Path(name).name: content for name, content in sorted(colab.upload().items())}
    # Colab numbers a file that is uploaded again, as in "data (1).zip". Its run must resume.
    plain = {re.sub(r" \(\d+\)(?=(\.\w+)?$)", "", name): files[name] for name in files}
    files = dict(sorted(plain.items())) if len(plain) == len(files) else files
    if not files:
        raise InputError("nothing was uploaded")

    def write(folder: Path) -> None:
        (folder / "uploaded").mkdir()
        for name, content in files.items():
            (folder / "uploaded" / name).write_bytes(content)

    folder = _kept([*map(str.encode, files), *files.values()], write) / "uploaded"
    return folder if len(files) > 1 else folder / next(iter(files))


def _unpacked(archive: Path) -> Path:
    """What an archive holds, without the folders that are wrapped around it all."""
    try:
        with zipfile.ZipFile(archive) as packed:
            members = packed.infolist()
            check_limit(archive, len(members), MAX_SIGNATURES, "files")
            size = sum(member.file_size for member in members)
            check_limit(archive, size, MAX_ARRAY_BYTES, "unpacked bytes")
            listing = [archive.stem, *(f"{m.filename} {m.file_size} {m.CRC}" for m in members)]
            path = _kept(map(str.encode, listing), lambda to: packed.extractall(to / archive.stem))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{archive}: truncated, encrypted or not a zip archive") from error
    while path.is_dir():
        inside = [entry for entry in path.iterdir() if not is_clutter(entry.name)]
        if len(inside) != 1:
            break
        path = inside[0]
    return path


def _kept(contents: Iterable[bytes], write: Callable[[Path], object]) -> Path:
    """A folder named for its contents: two sets never mix, and one set can resume its runs."""
    digests = b"".join(hashlib.sha256(content).digest() for content in contents)
    folder = (_INPUTS / hashlib.sha256(digests).hexdigest()[:12]).absolute()
    if not folder.exists():
        with new_folder(folder) as draft:
            write(draft)
    return folder


def _colab(module: str) -> ModuleType:
    try:
        return importlib.import_module(f"google.colab.{module}")
    except ImportError as error:
        raise InputError("uploads and Drive work only on Colab: give a path instead") from error
