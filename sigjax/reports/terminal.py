"""A report's main tables, for the terminal."""

import rich.table
from rich import box
from rich.console import Console

from sigjax.reports.page import Report, Table
from sigjax.text import printable


def print_report(report: Report) -> None:
    """Print the tables that are marked for it, the notes, and any warning."""
    for block in report.blocks:
        if isinstance(block, Table) and block.printed:
            _print_table(block)
    say("")
    for note in report.tables.notes if report.tables else ():
        say(f"Note: {note}")
    if report.warning:
        say(report.warning)


def say(text: str) -> None:
    """Print a line that may hold users' text."""
    print(printable(text))


def _print_table(table: Table) -> None:
    """A narrow terminal wraps the lines, and never cuts a number."""
    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, (heading, numeric) in enumerate(zip(table.headings, table.numeric, strict=True)):
        # A heading may wrap between words, down to the width of its cells.
        lengths = [len(row[column]) for row in table.rows] + [*map(len, heading.split())]
        width = max([*lengths, 1]) if numeric else None
        grid.add_column(printable(heading), justify="right" if numeric else "left", width=width)
    for row in table.rows:
        grid.add_row(*map(printable, row))
    say("")
    if table.caption:
        say(table.caption)
    Console(markup=False, highlight=False, emoji=False, width=1000, force_jupyter=False).print(grid)
    if table.remark:
        say(table.remark)
