"""What a table's column names mean."""

import re
from collections.abc import Sequence
from pathlib import Path

from sigjax.data.tables import column_name
from sigjax.errors import InputError

_NAMES = {
    "writer": "writer writer_id user user_id signer signer_id author person subject y",
    "kind": "kind label type class yforg forged is_forged is_forgery",
    "path": "path file filename file_name filenames filepath file_path image image_path",
    "sample": "sample",
    "digest": "sigjax_digest",
    "part": "part",
    "feature_space": "feature_space",
    "family": "family",
    "synthetic": "synthetic",
    "learned_from": "learned_from",
}
_ROLE_OF = {name: role for role, names in _NAMES.items() for name in names.split()}
# Numbers in these columns count rows, and are no features. pandas leaves the first two behind.
_NOT_FEATURES = re.compile(r"|unnamed:.*|index|row|id|no\.?|#|sample_id|name|notes?|comments?")
_LABEL = re.compile(
    r"(is|was|ground)?[-_ ]?"
    r"(genuine|real|authentic|original|forg|forged|forgery|fake|skilled|target|truth|label|class|kind)"
    r"([-_ ]?(id|flag|code|label|encoded))?"
)


def sounds_like_a_label(name: str) -> bool:
    return bool(_LABEL.fullmatch(name))


def has_role(header: list[str], role: str) -> bool:
    return role in map(_ROLE_OF.get, header)


def role_columns(path: Path, header: list[str]) -> dict[str, int]:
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


def other_columns(header: list[str], writer: int | None = None) -> list[int]:
    """The columns that may be features, when column `writer` has the writers.

    A second label, such as "y" beside "writer", would hand a classifier the answers. Beside "x" it
    is a coordinate after all.
    """
    coordinate = "y" if "x" in header and (writer is None or header[writer] != "y") else None
    return [
        index
        for index, name in enumerate(header)
        if name == coordinate or not (name in _ROLE_OF or _NOT_FEATURES.fullmatch(name))
    ]


def in_counted_order(header: list[str], columns: list[int]) -> list[int]:
    """The columns by their numbers if they are named like f0, f1, ..., and else as they are."""
    names = {index: re.fullmatch(r"(\D*)(\d{1,9})", header[index]) for index in columns}
    counted = {index: name for index, name in names.items() if name}
    if len(counted) < len(names) or len({name[1] for name in counted.values()}) > 1:
        return columns
    return sorted(columns, key=lambda index: int(counted[index][2]))


def feature_header(names: Sequence[str], width: int) -> list[str]:
    """`names` if those columns would be read back as they were written, and else f0, f1, ..."""
    header = list(map(column_name, names))
    is_read_back = in_counted_order(header, other_columns(header)) == list(range(width))
    if is_read_back and not any(map(sounds_like_a_label, header)):
        return list(names)
    return [f"f{index}" for index in range(width)]
