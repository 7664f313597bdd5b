"""A CSV file as a data set: a manifest of images, or a table of features."""

import array
import itertools
import re
import unicodedata
from pathlib import Path

import numpy as np

from sigjax.data.dataset import Dataset
from sigjax.data.digests import file_digests, vector_digests
from sigjax.data.families import PARTS, part_named
from sigjax.data.layouts.kind_words import kind_named
from sigjax.data.layouts.table_numbers import FeatureColumns
from sigjax.data.limits import MAX_FEATURES, check_limit
from sigjax.data.tables import Table, open_table, plain_text
from sigjax.errors import InputError

_NAMES = {
    "writer": "writer writer_id user user_id signer signer_id author person subject y",
    "kind": "kind label type class yforg forged is_forged is_forgery",
    "path": "path file filename file_name filenames filepath file_path image image_path",
    "part": "part",
    "feature_space": "feature_space",
    "family": "family",
    "synthetic": "synthetic",
    "learned_from": "learned_from",
}
_ROLE_OF = {name: role for role, names in _NAMES.items() for name in names.split()}
# Numbers in these columns count rows, and are no features. pandas leaves the first two behind.
_NOT_FEATURES = re.compile(r"|unnamed:.*|index|row|id|no\.?|#|sample(_id)?|name|notes?|comments?")
_CODED_COLUMNS = ("yforg", "forged", "is_forged", "is_forgery")
_CODES = {"0": 0, "1": 1, "2": 2, "false": 0, "true": 1, "no": 0, "yes": 1}
_YES = ("true", "1", "yes")
_FACTS_ABOUT_A_FILE = 15  # so few numbers beside a path may be its size, dpi and the like
_NEEDS = "the columns writer, kind, and path or the features"


def load_table(path: Path) -> Dataset:
    """Read path, writer, kind; or writer, kind and a column for each feature."""
    with open_table(path, _is_header, _NEEDS) as table:
        at = _roles(path, table.header)
        # A second label, such as "y" beside "writer", would hand a classifier the answers.
        others = [
            index
            for index, name in enumerate(table.header)
            if name not in _ROLE_OF and not _NOT_FEATURES.fullmatch(name)
        ]
        if "x" in table.header and "y" in table.header and table.header[at["writer"]] != "y":
            others = sorted([*others, table.header.index("y")])  # a coordinate after all
        check_limit(path, len(others), MAX_FEATURES, "features")
        if "kind" not in at:
            raise InputError(f"{path}: no kind column (genuine, skilled or simple)")
        if "sample" in table.header:
            at["sample"] = table.header.index("sample")
        lines, cells, features = _read_rows(path, table, at, others)

    places = [f"{path}, line {line}" for line in lines]
    writers = [unicodedata.normalize("NFC", writer) for writer in cells["writer"]]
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
    named = cells.get("path") or cells.get("sample") or [f"{path.name} line {n}" for n in lines]
    marks = zip(writers, cells.get("learned_from", ()), strict=False)
    return Dataset(
        name=path.stem,
        writers=np.array(writers),
        kinds=np.array(kinds, np.int8),
        samples=np.array([name.replace("\\", "/") for name in named]),
        digests=file_digests(images or ()) if features is None else vector_digests(features),
        parts=np.array(parts),
        features=features,
        images=images,
        feature_space=_one_value(cells, "feature_space", places),
        family=_one_value(cells, "family", places),
        layout="CSV manifest" if features is None else "CSV table",
        synthetic=_one_value(cells, "synthetic", places).lower() in _YES,
        learned_from=tuple(dict.fromkeys(w for w, mark in marks if mark.lower() in _YES)),
    )


def is_manifest(path: Path) -> bool:
    """Whether this table has a writer column and a path column."""
    try:
        with open_table(path, _is_header, _NEEDS) as table:
            return "path" in map(_ROLE_OF.get, table.header)
    except InputError:
        return False


def _is_header(names: list[str]) -> bool:
    return len(names) > 1 and "writer" in map(_ROLE_OF.get, names)


def _roles(path: Path, header: list[str]) -> dict[str, int]:
    """Each role's column. Its own name wins over another name for it."""
    at = {}
    for role in _NAMES:
        found = [index for index, name in enumerate(header) if name == role]
        found = found or [index for index, name in enumerate(header) if _ROLE_OF.get(name) == role]
        if len(found) > 1:
            names = " and ".join(header[index] for index in found)
            raise InputError(f"{path}: the columns {names} could each be the {role}; keep one")
        if found:
            at[role] = found[0]
    return at


def _read_rows(
    path: Path, table: Table, at: dict[str, int], others: list[int]
) -> tuple[list[int], dict[str, list[str]], np.ndarray | None]:
    writer = at["writer"]
    # The header comes again where two files were joined.
    rows = (row for row in table.rows if row[1][writer].strip().lower() != table.header[writer])
    if (first := next(rows, None)) is None:
        raise InputError(f"{path}: has a header but no rows")
    numbers = FeatureColumns(path, table.header, others, first)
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
    if has_features and not values:
        raise InputError(f"{path}: needs {_NEEDS}")
    features = np.frombuffer(values, np.float32).reshape(len(lines), -1) if has_features else None
    return lines, cells, features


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
        image = table.parent / unicodedata.normalize(form, text).replace("\\", "/")
        if image.is_file():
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
