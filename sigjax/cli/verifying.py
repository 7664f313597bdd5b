"""The flags and output that verify, detect, enroll, identify and people share."""

from __future__ import annotations

import argparse
import json
import math
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from sigjax.cli.runtime import prepare_runtime
from sigjax.errors import InputError
from sigjax.storage import atomic_file, local_path
from sigjax.text import printable

if TYPE_CHECKING:
    from PIL import Image

    from sigjax.verification.decision import Decision
    from sigjax.verification.verifier import Verifier

ACCEPTED, REJECTED = 0, 1
EXPLAINER = "sigjax verify --explain"  # its pictures may lie among the documents, and are none


def add_gallery(parser: argparse.ArgumentParser) -> None:
    usual = os.environ.get("SIGJAX_GALLERY") or platformdirs.user_data_path("sigjax") / "gallery"
    parser.add_argument(
        "--gallery",
        metavar="FOLDER",
        type=path_text,
        default=usual,
        help="where people are enrolled (default: SIGJAX_GALLERY, or else the user's data folder)",
    )
    add_json(parser)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", metavar="FOLDER", type=path_text, help="a verifier that `sigjax train` wrote"
    )


def add_documents(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "images",
        metavar="DOCUMENT",
        type=path_text,
        nargs="+",
        help="images or PDFs, whole or cropped to the signature; or folders of them",
    )
    parser.add_argument(
        "--region",
        metavar="LEFT,TOP,RIGHT,BOTTOM",
        type=region,
        help="where to look on each page of these: in pixels, or in shares from 0 to 1",
    )


def add_rate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--far",
        metavar="PERCENT",
        type=percent,
        default=2.0,
        help="the share of skilled forgeries that may be accepted, in percent (default: 2)",
    )


def percent(text: str) -> float:
    return float(text.removesuffix("%"))


def region(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.strip("()[] ").replace(",", " ").split()))


def path_text(text: str) -> str:
    # An unset shell variable must not come to mean the current folder, or the default.
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    try:
        local_path(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text


def open_verifier(folder: str | None) -> Verifier:
    prepare_runtime()
    from sigjax.verification.verifier import Verifier

    verifier = Verifier.load(folder) if folder else Verifier()
    if not verifier.takes_images:
        raise InputError(f"{folder}: takes {verifier.takes}, and this command takes images")
    return verifier


def image_paths(words: Iterable[str], subfolders: bool = True) -> list[Path]:
    """The files named, and the images in the folders named. A missing one is refused at once."""
    paths = [Path(word).expanduser() for word in words]
    for path in paths:
        path.stat()
    from sigjax.data.files import is_clutter
    from sigjax.data.images import list_images

    for folder in filter(Path.is_dir, () if subfolders else paths):
        for inner in sorted(filter(Path.is_dir, folder.iterdir())):
            if not is_clutter(inner.name):
                note = f"{inner}: not read, since a subfolder may hold another person's references"
                print("sigjax:", printable(note), file=sys.stderr)

    def listed(folder: Path) -> list[Path]:
        return [image for image in list_images(folder, subfolders) if not _is_explanation(image)]

    return [image for path in paths for image in (listed(path) if path.is_dir() else [path])]


def _is_explanation(path: Path) -> bool:
    return path.name.endswith("-explained.png") and is_made_by(EXPLAINER, path)


def output_stems(images: Sequence[Path]) -> list[str]:
    """A start for the names of each image's output files, numbered if two would be the same."""
    alike = len({image.stem.casefold() for image in images}) < len(images)
    return [f"{n}-{image.stem}" if alike else image.stem for n, image in enumerate(images, 1)]


def save_picture(picture: Image.Image, path: Path, maker: str) -> None:
    """Write a PNG that says which command made it."""
    from PIL.PngImagePlugin import PngInfo

    notes = PngInfo()
    notes.add_text("Software", maker)
    with atomic_file(path) as draft:
        picture.save(draft, "PNG", pnginfo=notes)


def is_made_by(maker: str, path: Path) -> bool:
    """Whether `save_picture` wrote this file for that command."""
    from sigjax.data.images import open_image

    with suppress(InputError), open_image(path) as existing:
        return existing.info.get("Software") == maker
    return False


def decision_fields(decision: Decision) -> dict[str, Any]:
    return {
        "decision": decision.outcome,
        "accepted": decision.accepted,
        "score": decision.score if math.isfinite(decision.score) else None,
        "threshold": decision.threshold,
        "references": decision.references,
        "page": decision.page,
        "box": decision.box,
    }


def show(records: Sequence[dict[str, Any]], columns: Sequence[str], as_json: bool) -> None:
    """Print every field as JSON, or a table of the columns that hold anything."""
    if as_json:
        print(json.dumps(records, indent=1))
        return
    from rich.cells import cell_len, set_cell_size

    used = [name for name in columns if any(r.get(name) is not None for r in records)] or columns
    rows = [list(used), *([_cell(record.get(name)) for name in used] for record in records)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(set_cell_size, row, widths)).rstrip())


def _cell(value: Any) -> str:
    if isinstance(value, tuple):  # a box, as --region takes it
        return ",".join(map(str, value))
    if isinstance(value, float):
        return f"{value:.2f}"
    return "-" if value is None else printable(str(value))
