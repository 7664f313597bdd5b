"""The audit's page."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sigjax.reports.page import Figure, Report, Section, Table
from sigjax.reports.style import COLOURS, new_figure, plain
from sigjax.studies.audit.cues import CUES
from sigjax.studies.tables import Tables

_ROWS_SHOWN = 12
_LISTS = {
    "unusable": "Files that cannot be used",
    "duplicates": "Exact duplicates",
    "near_duplicates": "Near duplicates",
    "misnamed": "Files named after another writer",
    "odd_sizes": "Images of unusual size",
}
_HEADINGS = {
    "each": "A writer",
    "distinct_each": "Distinct, a writer",
    "auc": "AUC",
    "auc_per_writer": "AUC per writer",
    "original_sample": "Copy of",
}


def report(tables: Tables) -> Report:
    """Findings first, then the evidence for them."""
    places = np.flatnonzero(tables.results["level"] == "problem").tolist()
    problems = len(places)
    verdict = {0: "No problem was", 1: "One problem was"}.get(problems, f"{problems} problems were")
    findings = Table(tables.results[["level", "finding"]], stressed=places)
    sections = [
        Section("Findings", [findings] * bool(len(tables.results))),
        Section("Counts", [Table(_headed(tables.extra["counts"]), "Signatures", printed=True)]),
        Section("Nuisance cues", list(_cues(tables))),
        Section("What preprocessing does", list(_preprocessing(tables))),
        Section("How much writers vary", list(_spread(tables))),
        Section("Files to look at", list(_lists(tables))),
    ]
    title = f"Audit of {tables.data[0].name}"
    return Report(title, f"{verdict} found.", [s for s in sections if s.blocks], tables)


def _headed(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns=_HEADINGS)


def _cues(tables: Tables) -> Iterator[str | Table | Figure]:
    if "cues" not in tables.extra:
        return
    yield (
        "Each cue is tried as a verifier that never looks at the handwriting. If it works, a model "
        "may have learned the scanner, and its error rate here says little about other data."
    )
    yield Table(
        _headed(tables.extra["cues"]),
        "How well each cue alone tells genuine from forged",
        printed=True,
        remark="The area under the ROC curve is 0.5 by chance and 1 at best. AUC uses one rule for "
        "all writers; AUC per writer compares with half of that writer's genuine signatures.",
    )
    images = tables.extra["images"].dropna(subset="paper")
    figure, axes = new_figure(columns=4, height=2.5)
    for panel, column in zip(axes, list(CUES)[:4], strict=True):
        values = images[column].to_numpy(float)
        step = np.ceil((np.ptp(values) + 1) / 40)
        edges = np.arange(values.min() - 2 * step, values.max() + 3 * step, step) - 0.5
        genuine = (images["kind"] == "genuine").to_numpy()
        for rows, label in ((genuine, "genuine"), (~genuine, "forged")):
            panel.hist(values[rows], edges.tolist(), alpha=0.7, label=label)
        panel.set_xlabel(CUES[column])
        panel.locator_params(integer=True, nbins=4)
    axes[0].set_ylabel("images")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False
    )
    yield Figure("cues", figure, "In a fair data set the two colours overlap.")


def _preprocessing(tables: Tables) -> Iterator[Figure]:
    if not (examples := tables.facts.get("examples")):
        return
    figure, axes = new_figure(columns=3, rows=len(examples), height=1.7)
    titles = {"scan": "as read", "ink": "ink, cropped", "frame": "levelled and scaled"}
    panels = iter(axes)
    for number, example in enumerate(examples):
        for step, title in titles.items():
            panel, picture = next(panels), tables.arrays[f"{step}_{number}"]
            shades = ("gray", 255) if step == "scan" else ("gray_r", 1)
            panel.imshow(picture, cmap=shades[0], vmin=0, vmax=shades[1])
            panel.set(xticks=[], yticks=[])
            panel.spines[:].set_visible(True)
            if step == "scan":
                title = f"{plain(example['sample'][-36:])} ({example['kind']})"
            panel.set_title(title, fontsize=9)
    caption = "Paper tone, uneven light, specks and margins are gone before features are computed."
    yield Figure("preprocessing", figure, caption)


def _spread(tables: Tables) -> Iterator[Figure]:
    spread = tables.extra.get("spread")
    if spread is None or spread.empty:
        return
    figure, (panel,) = new_figure(height=2.8)
    edges = np.histogram_bin_edges(spread["spread"], 40).tolist()
    for colour, (part, writers) in zip(COLOURS, spread.groupby("part"), strict=False):
        label = f"{part or 'all writers'} (mean {writers['spread'].mean():.2f})"
        panel.hist(writers["spread"], edges, density=True, alpha=0.55, color=colour, label=label)
    panel.set(
        xlabel="spread of genuine signatures / distance from the average writer",
        ylabel="density of writers",
    )
    panel.legend(frameon=False)
    yield Figure("spread", figure, "Writers who trained the extractor tend to lie to the left.")


def _lists(tables: Tables) -> Iterator[Table]:
    for name, caption in _LISTS.items():
        frame = tables.extra.get(name)
        if frame is not None and len(frame):
            frame = frame.drop(columns=["original_writer", "original_kind"], errors="ignore")
            more = f"The first {_ROWS_SHOWN} of {len(frame):,}. All are in tables/{name}.csv."
            remark = more if len(frame) > _ROWS_SHOWN else ""
            yield Table(_headed(frame.head(_ROWS_SHOWN)), caption, remark=remark)
