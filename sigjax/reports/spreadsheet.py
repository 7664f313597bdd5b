"""CSV files that are safe to open in a spreadsheet."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sigjax.data.tables import spreadsheet_text
from sigjax.storage import atomic_file


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table atomically. Text that would run as a formula gets a leading apostrophe."""
    safe = frame.rename(columns=_as_text)
    for name, column in safe.items():
        if column.dtype.kind not in "biuf":
            texts = (value for value in set(np.asarray(column)) if isinstance(value, str))
            if formulas := {text: _as_text(text) for text in texts if _as_text(text) != text}:
                safe[name] = [formulas.get(value, value) for value in column.tolist()]
    text = safe.to_csv(index=False, lineterminator="\r\n")
    # Excel needs the byte order mark to show accents; scripts are better off without it.
    encoding = "ascii" if text.isascii() else "utf-8-sig"
    with atomic_file(path) as draft:
        draft.write_bytes(text.encode(encoding, errors="replace"))


def _as_text(value: Any) -> Any:
    return spreadsheet_text(value) if isinstance(value, str) else value
