"""Downloading the published SigNet features and weights, and checking that they are just that."""

import functools
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

from sigjax.data.families import SHAPES, SIGNET_DIMENSIONS, part_named
from sigjax.data.limits import MAX_ARRAY_BYTES, MAX_DOWNLOAD_BYTES, check_limit
from sigjax.data.load import load_dataset
from sigjax.data.save import new_folder
from sigjax.errors import InputError
from sigjax.storage import atomic_file


class Download(NamedTuple):
    """A file that SigNet's authors publish. `family` is "" for weights."""

    description: str
    drive_id: str
    saved_as: str
    family: str = ""
    credit: str = ""

    @property
    def terms(self) -> str:
        """What the authors ask of those who use it."""
        repository = "sigver_wiwd" if self.family else "sigver"
        credit = f"\nCite the signatures too: {self.credit}." if self.credit else ""
        return f"{_TERMS}{credit}\nThe authors' own words are at https://github.com/luizgh/{repository}"

    @property
    def url(self) -> str:
        """The address that skips Google Drive's page about large files."""
        query = f"id={self.drive_id}&export=download&confirm=t"
        return f"https://drive.usercontent.google.com/download?{query}"


def _features(family: str, title: str, drive_id: str, credit: str) -> Download:
    return Download(f"SigNet features of {title}", drive_id, f"{family}_signet", family, credit)


DOWNLOADS = {
    "gpds": _features(
        "gpds", "GPDS-960", "163sTIIvcF8hKjlWJ4GFgU-V86p9iygx-", "Vargas et al. 2007"
    ),
    "mcyt": _features(
        "mcyt", "MCYT-75", "1WXsPPYeWTV8Y2NDZfiBWhBW_Z6CgceAF", "Ortega-Garcia et al. 2003"
    ),
    "cedar": _features("cedar", "CEDAR", "1m8ALlf85bhCUDAH-qiLyjsJeMCuVkCJT", "Kalera et al. 2004"),
    "brazilian": _features(
        "brazilian", "Brazilian PUC-PR", "11F7bygcDrTzTjLuJhBGaef1yKpqohHRp", "Freitas et al. 2000"
    ),
    "signet": Download("SigNet weights", "1l8NFdxSvQSLb2QTv71E6bKcTgvShKPpx", "signet.pth"),
    "signet_f": Download("SigNet-F weights", "1ifaUiPtP1muMjt8Tkrv7yJj7we8ttncW", "signet_f.pth"),
}
_TERMS = """\
These files are their authors' work, and sigjax's licence does not cover them.
SigNet was trained on GPDS-960, which is restricted to non-commercial use: treat its weights and
features alike.
Cite Hafemann, Sabourin and Oliveira, "Learning features for offline handwritten signature
verification using deep convolutional neural networks", Pattern Recognition 70, 2017."""

Progress = Callable[[int], None]


def fetch_features(family: str, source: str, folder: Path, progress: Progress) -> None:
    """Unpack the archive at a URL or path into a new folder, if it holds that family's features."""
    with new_folder(folder) as draft:
        archive = draft / ".archive"
        _download(source, archive, progress)
        _unpack(archive, draft, source)
        archive.unlink()
        _check_draft(draft, source, functools.partial(check_features, family))


def check_features(family: str, folder: Path) -> None:
    """Refuse a folder that does not have exactly the published set's writers and sizes."""
    dataset = load_dataset(folder)
    writers = sum(group.writers for group in SHAPES[family])
    found = (dataset.family, len(dataset.writer_ids), dataset.vectors.shape[1], dataset.synthetic)
    if found != (family, writers, SIGNET_DIMENSIONS, False):
        raise InputError(
            f"{folder}: not the published {family} features of {writers} writers, "
            f"but{repr(dataset).removeprefix(dataset.name)}"
        )


def fetch_file(
    source: str, path: Path, check: Callable[[Path], object], progress: Progress
) -> None:
    """Put the file at a URL or path in place, unless `check` raises an InputError about it."""
    with atomic_file(path) as draft:
        _download(source, draft, progress)
        _check_draft(draft, source, check)


def _check_draft(draft: Path, source: str, check: Callable[[Path], object]) -> None:
    try:
        check(draft)
    except InputError as error:
        raise InputError(str(error).replace(str(draft), source)) from error


class _Sink:
    """A file that refuses a web page at its first bytes, and a download without end."""

    def __init__(self, file: BinaryIO, source: str, progress: Progress) -> None:
        self.file, self.source, self.progress = file, source, progress

    def write(self, block: bytes) -> None:
        if self.file.tell() == 0 and re.match(rb"(\xef\xbb\xbf)?\s*<", block):
            raise InputError(
                f"{self.source}: gave a web page, not the file (Google Drive does so past its "
                "quota); download it in a browser and give it as --source"
            )
        check_limit(self.source, self.file.tell() + len(block), MAX_DOWNLOAD_BYTES, "bytes")
        self.progress(self.file.write(block))

    def flush(self) -> None:
        self.file.flush()


def _download(source: str, path: Path, progress: Progress) -> None:
    import pooch
    import requests

    with path.open("wb") as file:
        sink = _Sink(file, source, progress)
        if not source.lower().startswith(("http://", "https://")):
            if Path(source).expanduser().is_dir():  # some browsers unpack what they download
                raise InputError(f"{source}: is a folder; unpacked features serve as they are")
            with Path(source).expanduser().open("rb") as local:
                shutil.copyfileobj(local, sink)
            return
        try:
            pooch.HTTPDownloader(chunk_size=1 << 20, timeout=30)(source, sink, None)
        except requests.HTTPError as error:
            status = getattr(error.response, "status_code", "an error")
            raise InputError(f"{source}: the server answered {status}") from error
        except requests.RequestException as error:
            cause = type(error).__name__
            raise InputError(f"{source}: the download failed or broke off ({cause})") from error


def _unpack(archive: Path, folder: Path, source: str) -> None:
    """Take only the feature files, under names made here, so that none lands elsewhere."""
    try:
        with zipfile.ZipFile(archive) as packed:
            members = packed.infolist()
            unpacked = sum(member.file_size for member in members)
            check_limit(source, unpacked, MAX_ARRAY_BYTES, "unpacked bytes")
            for member in members:
                inside = PurePosixPath(member.filename.replace("\\", "/"))
                if re.fullmatch(r"(real|forg)_\d+\.mat", inside.name):
                    path = folder / part_named(inside.parent.name) / inside.name
                    if path.exists():
                        raise InputError(f"{source}: holds {inside.name} twice")
                    path.parent.mkdir(exist_ok=True)
                    with packed.open(member) as packed_file, path.open("wb") as file:
                        shutil.copyfileobj(packed_file, file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{source}: truncated, damaged or not a zip archive") from error
    if not any(folder.rglob("*.mat")):
        raise InputError(f"{source}: holds no real_<id>.mat files")
