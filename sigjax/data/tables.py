"""CSV files as spreadsheets save them, and text that a spreadsheet leaves as text."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from sigjax.data.limits import MAX_SIGNATURES, MAX_TABLE_BYTES, check_limit
from sigjax.errors import InputError

_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_LINES_ABOVE_HEADER = 50
_BLOCK = 2**23  # bytes; more than the longest line of numbers within the limits
_NOT_UTF8 = re.compile("[\udc80-\udcff]")  # what the bytes of another encoding become


class NoHeaderError(InputError):
    """The table is not the kind that was looked for."""


class Table(NamedTuple):
    """`rows` yields each row's line number and its cells, as many as `header` has."""

    header: list[str]
    delimiter: str
    rows: Iterator[tuple[int, list[str]]]


def spreadsheet_text(cell: str) -> str:
    """The cell, behind an apostrophe if a spreadsheet would otherwise run it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def plain_text(cell: str) -> str:
    """Undo `spreadsheet_text`, and drop the spaces around a cell."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def column_name(cell: str) -> str:
    """In lower case, with underscores for spaces."""
    return "_".join(cell.lower().replace("-", " ").split())


@contextmanager
def open_table(path: Path, is_header: Callable[[list[str]], bool], needs: str) -> Iterator[Table]:
    """Read from the first line that `is_header` accepts, which also settles the delimiter.

    The header holds a `column_name` for each cell. `needs` describes it.
    """
    with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        for number in range(1, _LINES_ABOVE_HEADER + 1):
            line = file.readline(_BLOCK)
            if "\0" in line:  # UTF-16, or no text at all
                raise _not_utf8(path, number)
            if len(line) == _BLOCK:
                break
            for delimiter in ",;\t|":
                header = _column_names(line, delimiter)
                if is_header(header):
                    rows = _rows(path, file, delimiter, len(header), number)
                    yield Table(header, delimiter, rows)
                    return
    raise NoHeaderError(f"{path}: no header line with {needs}")


def _check_size(path: Path) -> None:
    """Count the lines first, which is a hundred times quicker than reading them."""
    check_limit(path, path.stat().st_size, MAX_TABLE_BYTES, "bytes")
    lines = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            ends = block.count(b"\n") or block.count(b"\r")
            if not ends and len(block) == _BLOCK:
                raise InputError(f"{path}, line {lines + 1}: longer than {_BLOCK:,} bytes")
            lines += ends
    check_limit(path, lines - 1, MAX_SIGNATURES, "rows")


def _not_utf8(path: Path, line: int) -> InputError:
    return InputError(f'{path}, line {line}: not UTF-8 text; save it as "CSV UTF-8"')


def _column_names(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []
    return list(map(column_name, cells))


def _rows(
    path: Path, lines: Iterator[str], delimiter: str, width: int, header_line: int
) -> Iterator[tuple[int, list[str]]]:
    _check_size(path)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    end = header_line
    try:
        for cells in reader:
            line, end = end + 1, header_line + reader.line_num
            text = "".join(cells)
            if not text.strip():
                continue
            if not text.isascii() and _NOT_UTF8.search(text):
                raise _not_utf8(path, line)
            if end > line and any(_holds_a_row(cell, delimiter, width) for cell in cells):
                raise InputError(f"{path}, line {line}: a quotation mark is not closed")
            if any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells under a header of {width}"
                )
            yield line, cells[:width] + [""] * (width - len(cells))
    except csv.Error as error:
        raise InputError(f"{path}, line {end + 1}: {error}") from None


def _holds_a_row(cell: str, delimiter: str, width: int) -> bool:
    """Whether a cell of several lines has swallowed a row, which may lack its last cell."""
    return any(line.count(delimiter) >= max(2, width - 2) for line in cell.splitlines()[1:])
