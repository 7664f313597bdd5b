"""A CSV file as a data set: a manifest of images, or a table of features."""

import array
import itertools
import os
import re
import unicodedata
from pathlib import Path

import numpy as np

from sigjax.data.dataset import Dataset
from sigjax.data.digests import file_digests, vector_digests
from sigjax.data.families import PARTS, part_named
from sigjax.data.layouts import table_header
from sigjax.data.layouts.kind_words import kind_named
from sigjax.data.layouts.table_numbers import FeatureColumns
from sigjax.data.limits import MAX_FEATURES, check_limit
from sigjax.data.tables import NoHeaderError, Table, column_name, open_table, plain_text
from sigjax.errors import InputError

_CODED_COLUMNS = ("yforg", "forged", "is_forged", "is_forgery")
_CODES = {"0": 0, "1": 1, "2": 2, "false": 0, "true": 1, "no": 0, "yes": 1}
_YES = ("true", "1", "yes")
_FACTS_ABOUT_A_FILE = 15  # so few numbers beside a path may be its size, dpi and the like
_NEEDS = "the columns writer, kind, and path or the features"


def load_table(path: Path) -> Dataset:
    """Read path, writer, kind; or writer, kind and a column for each feature."""
    with open_table(path, _is_header, _NEEDS) as table:
        at = table_header.role_columns(path, table.header)
        others = table_header.other_columns(table.header, at["writer"])
        check_limit(path, len(others), MAX_FEATURES, "features")
        if "kind" not in at:
            raise InputError(f"{path}: no kind column (genuine, skilled or simple)")
        lines, cells, features, names = _read_rows(path, table, at, others)
    for name in filter(table_header.sounds_like_a_label, names):
        raise InputError(f"{path}: the column {name} would be a feature, and give the answer away")

    places = [f"{path}, line {line}" for line in lines]
    writers = [
        unicodedata.normalize("NFC", writer.replace("\xa0", " ")) for writer in cells["writer"]
    ]
    if "" in writers:
        raise InputError(f"{places[writers.index('')]}: the writer is missing")
    column = table.header[at["kind"]]
    kinds = [_kind(*pair, column) for pair in zip(cells["kind"], places, strict=True)]
    parts = [
        _part(*pair) for pair in zip(cells.get("part", [""] * len(lines)), places, strict=True)
    ]
    images = None
    if features is None:
        images = tuple(_image(path, *pair) for pair in zip(cells["path"], places, strict=True))
        digests = file_digests(images)
    else:  # a row that was added by hand has no digest
        stated = np.array(cells.get("digest", ""))
        digests = np.where(stated == "", vector_digests(features), stated)
    named = cells.get("path") or cells.get("sample") or [f"{path.name} line {n}" for n in lines]
    marks = zip(writers, cells.get("learned_from", ()), strict=False)
    return Dataset(
        name=path.stem,
        writers=np.array(writers),
        kinds=np.array(kinds, np.int8),
        samples=np.array([name.replace("\\", "/") for name in named]),
        digests=digests,
        parts=np.array(parts),
        features=features,
        images=images,
        feature_space=_one_value(cells, "feature_space", places),
        family=_one_value(cells, "family", places),
        layout="CSV manifest" if features is None else "CSV table",
        synthetic=_one_value(cells, "synthetic", places).lower() in _YES,
        learned_from=tuple(dict.fromkeys(w for w, mark in marks if mark.lower() in _YES)),
        feature_names=() if names == table_header.feature_header((), len(names)) else tuple(names),
    )


def is_manifest(path: Path) -> bool:
    """Whether this table has a writer column and a path column."""
    try:
        with open_table(path, _is_header, _NEEDS) as table:
            return table_header.has_role(table.header, "path")
    except NoHeaderError:
        return False


def _is_header(names: list[str]) -> bool:
    return len(names) > 1 and table_header.has_role(names, "writer")


def _read_rows(
    path: Path, table: Table, at: dict[str, int], others: list[int]
) -> tuple[list[int], dict[str, list[str]], np.ndarray | None, list[str]]:
    """Line numbers, each role's cells, and the features with their names if there are any."""

    def is_header_again(cells: list[str]) -> bool:  # where two files were joined
        return all(column_name(cells[at[r]]) == table.header[at[r]] for r in ("kind", "writer"))

    rows = (row for row in table.rows if not is_header_again(row[1]))
    if (first := next(rows, None)) is None:
        raise InputError(f"{path}: has a header but no rows")
    numbers = FeatureColumns(path, table, others, first)
    has_features = "path" not in at or len(numbers.columns) > _FACTS_ABOUT_A_FILE
    if not has_features and any(re.search(r"\d[.,]\d", first[1][i]) for i in numbers.columns):
        has_features = _locate(path, plain_text(first[1][at["path"]])) is None
    lines: list[int] = []
    cells: dict[str, list[str]] = {role: [] for role in at}
    values = array.array("f")
    for line, row in itertools.chain([first], rows):
        lines.append(line)
        for role, index in at.items():
            cells[role].append(plain_text(row[index]))
        if has_features:
            values.frombytes(numbers.parse(line, row).tobytes())
    if not has_features:
        return lines, cells, None, []
    if not values:
        raise InputError(f"{path}: needs {_NEEDS}")
    numbers.check_decimal_mark()
    features = np.frombuffer(values, np.float32).reshape(len(lines), -1)
    return lines, cells, features, [table.header[index] for index in numbers.columns]


def _kind(text: str, place: str, column: str) -> int:
    code = _CODES.get(text.lower().removesuffix(".0"))
    if code is not None and column in _CODED_COLUMNS:
        return code
    if (kind := kind_named(text)) is not None:
        return kind
    # Some people's 1 is genuine, and other people's is forged.
    advice = ", or name the column yforg if 0 is genuine" * (code is not None)
    raise InputError(
        f"{place}: {column} is {text[:40]!r}; write genuine, skilled or simple{advice}"
    )


def _part(text: str, place: str) -> str:
    if text and not part_named(text):
        raise InputError(f"{place}: part is {text[:40]!r}; write one of {', '.join(PARTS)}")
    return part_named(text)


def _locate(table: Path, text: str) -> Path | None:
    for form in ("NFC", "NFD"):  # macOS and Linux spell an accent differently
        spelt = unicodedata.normalize(form, text).replace("\\", "/")
        image = table.parent / spelt
        if os.path.isfile(image):  # noqa: PTH113, since Path's raises on a name that is too long
            return image
    return None


def _image(table: Path, text: str, place: str) -> Path:
    if (image := _locate(table, text)) is None:
        raise InputError(f"{place}: no file {text[:200]!r} (paths start from the table's folder)")
    return image


def _one_value(cells: dict[str, list[str]], role: str, places: list[str]) -> str:
    first, *rest = cells.get(role, [""])
    for value, place in zip(rest, places[1:], strict=False):
        if value != first:
            raise InputError(f"{place}: {role} is {value!r}, but {first!r} in the first row")
    return first
