"""One look at every image: what cannot be read, what is odd in size, and what was copied."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from sigjax.data.cores import in_threads
from sigjax.data.dataset import Dataset, Kind
from sigjax.data.families import CANVASES
from sigjax.data.images import open_image, read_image
from sigjax.errors import InputError
from sigjax.features.frame import framed
from sigjax.features.ink import find_ink
from sigjax.features.seen import thumbnail
from sigjax.studies.audit.findings import NOTE, PROBLEM, Finding, counted, labels_of, some_of
from sigjax.studies.near_duplicates import look_alikes
from sigjax.studies.run import Run
from sigjax.studies.tables import Tables

_COLUMNS = ["paper", "grey_levels", "height", "width", "mode", "format", "dpi", "fault"]
_ODD_SIZE = 4.0  # times the median side
_EXAMPLE_FRAME = (96, 192)
_EXAMPLE_WIDTH = 900


def measure(dataset: Dataset, run: Run) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row of facts for each image, and each one's closest look-alike of the same writer."""
    facts: dict[int, dict[str, Any]] = {}
    alike: list[tuple[int, int, float]] = []
    images = dataset.images or ()
    by_writer = pd.Series(dataset.writers).groupby(dataset.writers, sort=False).indices
    with run.working("Reading images", len(dataset)) as advance:
        for rows in by_writer.values():
            first: dict[str, int] = {}
            thumbnails = {}
            looks = in_threads(_look_at, [images[row] for row in rows])
            for row, (found, small) in zip(rows, looks, strict=True):
                facts[row] = found
                if first.setdefault(dataset.digests[row], row) == row and small is not None:
                    thumbnails[row] = small
            alike += look_alikes(thumbnails)
            advance(len(rows))
    measured = pd.DataFrame([facts[row] for row in range(len(dataset))], columns=_COLUMNS)
    pairs = pd.DataFrame(alike, columns=["row", "original", "correlation"])
    return labels_of(dataset).join(measured), pairs


def _look_at(image: Path | np.ndarray) -> tuple[dict[str, Any], np.ndarray | None]:
    facts: dict[str, Any] = {"mode": "array", "format": "array", "dpi": "none", "fault": ""}
    try:
        if not isinstance(image, np.ndarray):
            with open_image(image) as file:
                dpi = float(np.ravel(file.info.get("dpi", 0))[0])
                facts |= {"mode": file.mode, "format": file.format}
                facts["dpi"] = f"{dpi:.0f} dpi" if dpi > 1 else "none"
        grey = read_image(image)
        counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel()
        facts["paper"] = np.searchsorted(np.cumsum(counts, dtype=np.float64), grey.size / 2)
        facts["grey_levels"] = np.count_nonzero(counts)
        facts["height"], facts["width"] = grey.shape
        ink = find_ink(grey, "the page")
    except InputError as error:
        return facts | {"fault": str(error).removeprefix(f"{image}: ")}, None
    return facts, thumbnail(ink)


def check(
    dataset: Dataset, measured: pd.DataFrame, alike: pd.DataFrame, tables: Tables
) -> Iterator[Finding]:
    """Add the tables `images`, `unusable`, `odd_sizes` and `near_duplicates`, and examples."""
    sizes = dict.fromkeys(_COLUMNS[:4], "Int64")
    tables.extra["images"] = measured.astype(sizes)
    tables.extra["unusable"] = unusable = measured.loc[measured["fault"] != "", ["sample", "fault"]]
    blank = measured["paper"].notna()[unusable.index]
    for name, rows in (("unreadable", ~blank), ("blank", blank)):
        if len(files := unusable["sample"][rows]):
            yield Finding(
                PROBLEM, name, f"{counted(len(files), name + ' file')}: {some_of(files)}."
            )

    tables.extra["near_duplicates"] = near = pd.DataFrame(
        {
            "sample": dataset.samples[alike["row"].to_numpy(int)],
            "original_sample": dataset.samples[alike["original"].to_numpy(int)],
            "correlation": alike["correlation"],
        }
    )
    if len(near):
        yield Finding(
            PROBLEM,
            "near_duplicates",
            f"{counted(len(near), 'near duplicate')}: one signature cropped, toned or saved anew, "
            f"such as {near['sample'][0]} and {near['original_sample'][0]}.",
        )

    sides = measured[["height", "width"]].astype(float)
    ratio = sides / sides.median()
    odd = ((ratio > _ODD_SIZE) | (ratio < 1 / _ODD_SIZE)).any(axis=1)
    if odd.any():
        text = f"Far from the usual size: {some_of(measured['sample'][odd])}."
        yield Finding(NOTE, "odd_size", text)
    if canvas := CANVASES.get(dataset.family):
        oversized = (sides > canvas).any(axis=1)
        odd |= oversized
        if oversized.any():
            yield Finding(
                NOTE,
                "oversized",
                f"Taller or wider than this set's usual canvas of {canvas[0]} x {canvas[1]}, so "
                f"other tools may cut them: {some_of(measured['sample'][oversized])}.",
            )
    tables.extra["odd_sizes"] = tables.extra["images"].loc[odd, ["sample", "height", "width"]]
    if len(modes := measured["mode"][measured["paper"].notna()].value_counts()) > 1:
        mix = ", ".join(f"{count:,} {mode}" for mode, count in modes.items())
        yield Finding(NOTE, "mixed_modes", f"The files mix colour modes: {mix}.")
    _add_examples(dataset, np.flatnonzero(measured["fault"] == ""), tables)


def _add_examples(dataset: Dataset, usable: np.ndarray, tables: Tables) -> None:
    """The steps of preprocessing, for a genuine and a forged signature of two writers."""
    first: dict[tuple[str, bool], int] = {}
    for row in usable:
        first.setdefault((dataset.writers[row], dataset.kinds[row] == Kind.GENUINE), row)
    rows = list(first.values())[:4]
    tables.facts["examples"] = labels_of(dataset).iloc[rows].to_dict("records")
    for number, row in enumerate(rows):
        grey = read_image((dataset.images or ())[row])
        ink = find_ink(grey)
        for step, picture in (("scan", grey), ("ink", ink), ("frame", framed(ink, _EXAMPLE_FRAME))):
            stride = -(-max(picture.shape) // _EXAMPLE_WIDTH)
            size = (max(1, picture.shape[1] // stride), max(1, picture.shape[0] // stride))
            tables.arrays[f"{step}_{number}"] = cv2.resize(
                picture, size, interpolation=cv2.INTER_AREA
            )
