"""Scanned pages whose signatures are listed in a boxes.csv, as Tobacco800's are."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from sigjax.data.images import list_images
from sigjax.data.tables import open_table
from sigjax.errors import InputError

_COLUMNS = ("file", "left", "top", "right", "bottom")


class BoxedPage(NamedTuple):
    """A page's file and, for each of its n signatures, what the table says."""

    path: Path
    boxes: np.ndarray  # (n, 4): left, top, right and bottom, in pixels
    writers: list[str]  # empty text where the signer is not known
    overlapped: list[bool]  # whether print touches the signature


def read_boxed_pages(folder: str | Path, part: str) -> list[BoxedPage]:
    """Every page in the subfolder `part`. One with no row in boxes.csv is unsigned."""
    table = Path(folder) / "boxes.csv"
    rows: dict[Path, list[dict[str, str]]] = {}
    with open_table(table, set(_COLUMNS).issubset, ", ".join(_COLUMNS)) as (header, _, lines):
        for line, cells in lines:
            row = dict(zip(header, cells, strict=True))
            if not all(row[side].strip().isdecimal() for side in _COLUMNS[1:]):
                raise InputError(f"{table}, line {line}: a box's sides must be whole numbers")
            rows.setdefault(Path(folder) / row["file"], []).append(row)
    return [
        BoxedPage(
            path,
            np.array([[row[side] for side in _COLUMNS[1:]] for row in own], int).reshape(-1, 4),
            [row.get("writer", "") for row in own],
            [row.get("overlapped") != "0" for row in own],
        )
        for path in list_images(Path(folder) / part)
        for own in [rows.get(path, [])]
    ]
