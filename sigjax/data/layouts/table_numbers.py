"""The feature columns of a table, row by row."""

import re
from pathlib import Path

import numpy as np

from sigjax.data.layouts.table_header import in_counted_order
from sigjax.data.tables import Table
from sigjax.errors import InputError

_GROUPED = re.compile(r"\s*-?[1-9]\d{0,2}[.,]\d{3}\s*")


class FeatureColumns:
    """Parses the cells in `columns`, which all use the same decimal mark.

    A column without a single number holds remarks, and is left out.
    """

    def __init__(
        self, path: Path, table: Table, columns: list[int], first: tuple[int, list[str]]
    ) -> None:
        self._path, self._header, self._first = path, table.header, first
        self._remarks = [index for index in columns if _number(first[1][index]) is None]
        self.columns = in_counted_order(table.header, sorted(set(columns) - set(self._remarks)))
        self._marks: set[str] = set()
        # Spreadsheets that put commas between cells put them between thousands too, and those that
        # put semicolons use points. Any number that cannot be read so ends the doubt.
        self._grouping = {",": ",", ";": "."}.get(table.delimiter, "")
        self._grouped: tuple[int, list[str], int] | None = None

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
        if self._grouping and self._marks:
            self._note_grouping(line, row)
        with np.errstate(over="ignore"):
            try:
                values = np.array(cells, np.float32)
            except ValueError:
                values = np.array([_number(cell) for cell in cells], np.float32)  # None is NaN
        if not np.isfinite(values).all():
            raise self._refusal(line, row, self.columns[np.argmin(np.isfinite(values))])
        return values

    def check_decimal_mark(self) -> None:
        """After the last row, refuse a number like 1,234 unless one like 0,5 settled it."""
        if self._grouping and self._grouped:
            cause = "could be thousands or decimals; save it without separators, or with 4 decimals"
            raise self._refusal(*self._grouped, cause)

    def _note_grouping(self, line: int, row: list[str]) -> None:
        for index in self.columns:
            cell = row[index]
            if self._grouping in cell and _GROUPED.fullmatch(cell):
                self._grouped = self._grouped or (line, row, index)
            elif "." in cell or "," in cell:
                self._grouping = ""
                return

    def _refusal(
        self, line: int, row: list[str], index: int, cause: str = "is NaN, infinite or not a number"
    ) -> InputError:
        return InputError(
            f"{self._path}, line {line}, column {self._header[index]}: "
            f"{row[index].strip()[:40]!r} {cause}"
        )


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        # With thousands separators or a unit it is a number gone wrong, and no remark.
        return np.nan if re.fullmatch(r"\W*\d[\d\s.,']*\W*", text) else None
