"""The flags and output that verify, enroll, identify and people share."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from sigjax.cli.runtime import prepare_runtime
from sigjax.errors import InputError
from sigjax.text import printable

if TYPE_CHECKING:
    from sigjax.verification.decision import Decision
    from sigjax.verification.verifier import Verifier

ACCEPTED, REJECTED = 0, 1


def add_gallery(parser: argparse.ArgumentParser) -> None:
    usual = os.environ.get("SIGJAX_GALLERY") or platformdirs.user_data_path("sigjax") / "gallery"
    parser.add_argument(
        "--gallery",
        metavar="FOLDER",
        type=path_text,
        default=usual,
        help="where people are enrolled (default: SIGJAX_GALLERY, or else the user's data folder)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", metavar="FOLDER", type=path_text, help="a verifier that `sigjax train` wrote"
    )


def add_images(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "images", metavar="IMAGE", type=path_text, nargs="+", help="files, or folders of them"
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


def path_text(text: str) -> str:
    # An unset shell variable must not come to mean the current folder, or the default.
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return text


def open_verifier(folder: str | None) -> Verifier:
    prepare_runtime()
    from sigjax.verification.verifier import Verifier

    verifier = Verifier.load(folder) if folder else Verifier()
    if not verifier.takes_images:
        raise InputError(f"{folder}: takes {verifier.takes}, and this command takes images")
    return verifier


def image_paths(words: Iterable[str]) -> list[Path]:
    """The files named, and the images in the folders named. A missing one is refused at once."""
    paths = [Path(word).expanduser() for word in words]
    for path in paths:
        path.stat()
    from sigjax.data.images import list_images

    return [image for path in paths for image in (list_images(path) if path.is_dir() else [path])]


def decision_fields(decision: Decision) -> dict[str, Any]:
    return {
        "decision": decision.outcome,
        "accepted": decision.accepted,
        "score": decision.score,
        "threshold": decision.threshold,
        "references": decision.references,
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
    return (
        "-"
        if value is None
        else f"{value:.2f}"
        if isinstance(value, float)
        else printable(str(value))
    )
