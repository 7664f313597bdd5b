"""Writing files so that a kill or a full disk leaves the earlier version whole."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from sigjax.errors import InputError


def local_path(path: str | os.PathLike) -> Path:
    """The absolute path. An address such as gs://bucket/run would make a local folder "gs:"."""
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+:/", os.fspath(path)):
        raise InputError(f"{path}: sigjax uses local files only; mount that storage as a folder")
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111, which never raises


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds."""
    local_path(path).parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):  # a full disk names no file
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        draft.unlink(missing_ok=True)


def cache_folder(name: str) -> Path:
    """A folder that only this user can read, under SIGJAX_CACHE or the system's cache folder."""
    root = os.environ.get("SIGJAX_CACHE") or platformdirs.user_cache_dir("sigjax")
    folder = Path(root).expanduser() / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
