"""A report: text, tables and figures that become one self-contained HTML page."""

from __future__ import annotations

import base64
import dataclasses
import functools
import html
import io
import numbers
import re
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd

from sigjax.storage import atomic_file

if TYPE_CHECKING:
    import matplotlib.figure

    from sigjax.studies.tables import Tables

SYNTHETIC_WARNING = (
    "SYNTHETIC DATA: these figures show that the method runs, and say nothing about its accuracy "
    "on real signatures."
)


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    """A table of the page, with a `remark` below. The terminal shows it too if it is `printed`.

    The page tints the rows whose places are in `stressed`.
    """

    frame: pd.DataFrame
    caption: str = ""
    printed: bool = False
    remark: str = ""
    stressed: Sequence[int] = ()

    @property
    def headings(self) -> list[str]:
        """The column names, with one like `eer_user` left as it is in the CSV files."""
        return [name.capitalize() if name.isalpha() and name.islower() else name
                for name in map(str, self.frame.columns)]  # fmt: skip

    @functools.cached_property
    def rows(self) -> list[list[str]]:
        """The cells as text."""
        return [list(map(_cell, row)) for row in self.frame.itertuples(index=False)]

    @functools.cached_property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers, and so align to the right."""
        return [
            all(re.match(r"[-+<]? ?\d|$", row[column]) for row in self.rows)
            for column in range(self.frame.shape[1])
        ]


@dataclasses.dataclass(frozen=True, eq=False)
class Figure:
    """A figure of the page, which is also saved as figures/NAME.png."""

    name: str
    figure: matplotlib.figure.Figure
    caption: str = ""

    @functools.cached_property
    def png(self) -> bytes:
        """The picture, drawn once."""
        picture = io.BytesIO()
        with warnings.catch_warnings():
            # A name in a script that the font lacks shows as boxes. The page's text has it whole.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            self.figure.savefig(picture, format="png", dpi=150, metadata={"Software": None})
        return picture.getvalue()

    @property
    def address(self) -> str:
        """The picture as a data URL."""
        return "data:image/png;base64," + base64.b64encode(self.png).decode()

    def _repr_png_(self) -> bytes:
        return self.png


@dataclasses.dataclass(frozen=True, eq=False)
class Terms:
    """What the names in a table mean."""

    meanings: Mapping[str, str]


Block = str | Terms | Table | Figure


@dataclasses.dataclass(frozen=True, eq=False)
class Section:
    """A heading over paragraphs, terms, tables and figures."""

    title: str
    blocks: Sequence[Block]


@dataclasses.dataclass(frozen=True, eq=False)
class Report:
    """A whole page. From `tables` come the label for synthetic data, the notes and the data."""

    title: str
    lead: str
    sections: Sequence[Section]
    tables: Tables | None = None

    def __post_init__(self) -> None:
        # A figure is also saved and shown alone, away from the page's warning.
        for block in self.blocks if self.warning else ():
            if isinstance(block, Figure):
                mark_synthetic(block.figure)

    @property
    def blocks(self) -> list[Block]:
        """The contents of all sections, in order."""
        return [block for section in self.sections for block in section.blocks]

    @property
    def warning(self) -> str:
        """What must be read before any figure."""
        return SYNTHETIC_WARNING if self.tables and self.tables.synthetic else ""

    def html(self, record: Mapping[str, Any] | None = None) -> str:
        """The page, with the record of the run if one is given. All text is escaped."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("sigjax.reports"),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return environment.get_template("page.html").render(report=self, record=record)

    def save(self, folder: Path | str, record: Mapping[str, Any] | None = None) -> Path:
        """Write report.html and the figures, and return the page's path."""
        folder = Path(folder).expanduser()
        for block in self.blocks:
            if isinstance(block, Figure):
                with atomic_file(folder / "figures" / f"{block.name}.png") as draft:
                    draft.write_bytes(block.png)
        with atomic_file(folder / "report.html") as draft:
            draft.write_text(self.html(record), encoding="utf-8", errors="replace")
        return folder / "report.html"

    def _repr_html_(self) -> str:
        return in_frame(self.html())


def in_frame(page: str) -> str:
    """A page for a notebook, in a frame that keeps their styles apart."""
    return (
        f'<iframe srcdoc="{html.escape(page)}" style="width:100%;height:720px;border:0"></iframe>'
    )


def mark_synthetic(figure: matplotlib.figure.Figure) -> None:
    """Say so in the picture itself."""
    figure.supxlabel("Synthetic data", x=0.99, ha="right", size=9, weight="bold", color="#9a6700")


def _cell(value: Any) -> str:
    if value is None or value is pd.NA or value != value:
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, numbers.Integral):
        return f"{value:,}"
    if isinstance(value, numbers.Real):
        return f"{value:.2g}" if 0 < abs(float(value)) < 0.01 else f"{value:,.2f}"
    return str(value)
