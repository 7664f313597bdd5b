"""The feature columns of a table, row by row."""

import re
from pathlib import Path

import numpy as np

from sigjax.errors import InputError


class FeatureColumns:
    """Parses the cells in `columns`, which all use the same decimal mark.

    Columns with a counter in their names (f0, f1, ...) are put in its order. A column without a
    single number holds remarks, and is left out.
    """

    def __init__(
        self, path: Path, header: list[str], columns: list[int], first: tuple[int, list[str]]
    ) -> None:
        self._path, self._header, self._first = path, header, first
        self._remarks = [index for index in columns if _number(first[1][index]) is None]
        self.columns = sorted(set(columns) - set(self._remarks))
        names = {i: re.fullmatch(r"(\D*)(\d{1,9})", header[i]) for i in self.columns}
        counted = {index: name for index, name in names.items() if name}
        if len(counted) == len(names) and len({name[1] for name in counted.values()}) == 1:
            self.columns.sort(key=lambda index: int(counted[index][2]))
        self._marks: set[str] = set()

    def parse(self, line: int, row: list[str]) -> np.ndarray:
        """The row's features as float32."""
        for index in self._remarks:
            if _number(row[index]) is not None:  # a feature after all
                raise self._refusal(*self._first, index)
        cells = [row[index] for index in self.columns]
        joined = "".join(cells)
        self._marks |= {mark for mark in ".," if mark in joined}
        if len(self._marks) > 1:
            raise InputError(
                f"{self._path}, line {line}: numbers have both points and commas; "
                "save them without thousands separators"
            )
        with np.errstate(over="ignore"):
            try:
                values = np.array(cells, np.float32)
            except ValueError:
                values = np.array([_number(cell) for cell in cells], np.float32)  # None is NaN
        if not np.isfinite(values).all():
            raise self._refusal(line, row, self.columns[np.argmin(np.isfinite(values))])
        return values

    def _refusal(self, line: int, row: list[str], index: int) -> InputError:
        return InputError(
            f"{self._path}, line {line}, column {self._header[index]}: "
            f"{row[index].strip()[:40]!r} is NaN, infinite or not a number"
        )


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        # With thousands separators or a unit it is a number gone wrong, and no remark.
        return np.nan if re.fullmatch(r"\W*\d[\d\s.,']*\W*", text) else None
