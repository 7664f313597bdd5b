"""Finding a user's files, in the order that a person would list them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from sigjax.data.limits import MAX_SIGNATURES, check_limit

SYNTHETIC_MARK = "SYNTHETIC.txt"
_SYSTEM_NAMES = {
    *("thumbs.db", "desktop.ini", "$recycle.bin", "system volume information"),
    *("__macosx", "icon\r", "__pycache__", "lost+found", "@eadir", "#recycle"),
}


def is_clutter(name: str) -> bool:
    """Whether a system or an editor, not a person, put this file or folder here."""
    return name.startswith((".", "~$")) or name.lower() in _SYSTEM_NAMES


def is_synthetic_file(image: object) -> bool:
    """Whether this is a path in a saved synthetic set, as in SET/<writer>/<kind>/01.png."""
    folders = Path(image).absolute().parents[2:3] if isinstance(image, str | Path) else ()
    return any((folder / SYNTHETIC_MARK).exists() for folder in folders)


def natural_key(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts "2" before "10"."""
    pieces = re.split(r"([0-9]{1,18})", text.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], text


def walk(root: Path) -> list[str]:
    """Every file under `root` but clutter, as relative paths with forward slashes."""

    def visit(folder: str, prefix: str, ancestors: frozenset[str]) -> Iterator[str]:
        real = os.path.realpath(folder)
        if real in ancestors:  # a link back up the tree
            return
        with os.scandir(folder) as scan:
            entries = [entry for entry in scan if not is_clutter(entry.name)]
        for entry in entries:
            if entry.is_dir():
                yield from visit(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
            else:
                yield prefix + entry.name

    files = []
    for file in visit(str(root), "", frozenset()):
        files.append(file)
        check_limit(root, len(files), MAX_SIGNATURES, "files")
    return sorted(files)


def suffix_of(file: str) -> str:
    """The lower-case suffix, without the cost of a Path for each of many thousand names."""
    return os.path.splitext(file)[1].lower()  # noqa: PTH122
