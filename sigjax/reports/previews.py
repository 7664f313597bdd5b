"""Single figures for notebooks: the data, decisions, and what condensation keeps."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sigjax.data.dataset import Dataset, Kind
from sigjax.data.files import is_synthetic_file
from sigjax.data.images import read_image
from sigjax.documents.signatures import find_signatures
from sigjax.errors import InputError
from sigjax.reports.page import Figure, mark_synthetic
from sigjax.reports.style import COLOURS, new_figure, plain

if TYPE_CHECKING:
    import matplotlib.figure

    from sigjax.studies.dichotomizers import LearningSet
    from sigjax.verification.decision import Decision

_WRITERS, _SHOWN = 3, {Kind.GENUINE: 3, Kind.SKILLED: 2}
_MOST_DECISIONS, _MOST_FOUND = 30, 24
_OUTCOME_COLOURS = {"accept": COLOURS[0], "reject": COLOURS[4], "copy": COLOURS[3]}


def plot_signatures(dataset: Dataset) -> Figure:
    """A few genuine signatures and forgeries of the first writers."""
    if dataset.images is None:
        raise InputError(f"{dataset.name} holds features, and images are needed")
    writers, columns = dataset.writer_ids[:_WRITERS], sum(_SHOWN.values())
    figure, panels = new_figure(columns, len(writers), height=1.3)
    figure.suptitle(plain(dataset.name))
    for axes in panels:
        axes.set_axis_off()
    by_kind = {kind: dataset.rows_by_writer(kind) for kind in _SHOWN}
    for line, writer in enumerate(writers):
        rows = [row for kind, most in _SHOWN.items() for row in by_kind[kind][writer][:most]]
        for axes, row in zip(panels[line * columns :], rows, strict=False):
            axes.imshow(read_image(dataset.images[row]), cmap="gray", vmin=0, vmax=255)
            kind = "forged" if dataset.kinds[row] else "genuine"
            axes.set_title(f"Writer {plain(writer)}, {kind}", fontsize=9)
    return _preview("signatures", figure, dataset.synthetic)


def plot_decisions(questioned: Sequence[Path], decisions: Sequence[Decision]) -> Figure:
    """Each score against the threshold, for the first of one writer's questioned files."""
    shown = list(zip(questioned, decisions, strict=True))[:_MOST_DECISIONS]
    figure, (axes,) = new_figure(height=1.3 + 0.32 * len(shown))
    threshold = min(decision.threshold for decision in decisions)
    for line, (_, decision) in enumerate(shown):
        if colour := _OUTCOME_COLOURS.get(decision.outcome):  # an unsigned document has no score
            ends = [decision.threshold, decision.score]
            axes.plot(ends, [line, line], "-o", color=colour, markevery=[1])
    axes.axvline(threshold, color=COLOURS[-1], linestyle="--", linewidth=1)
    labels = [f"{plain(path.parent.name)}/{plain(path.name)}: {d.outcome}" for path, d in shown]
    title = f"Scores against {decisions[0].references} references"
    title += f", first {len(shown)} of {len(decisions):,}" * (len(shown) < len(decisions))
    axes.set(
        yticks=range(len(shown)),
        yticklabels=labels,
        ylim=(len(shown) - 0.5, -0.5),
        xlabel=f"Score; higher is more genuine. The dashed line is the threshold, {threshold:.2f}.",
        title=title,
    )
    return _preview("decisions", figure, any(map(is_synthetic_file, questioned)))


def plot_found(document: Path) -> Figure:
    """The ink of each signature that `find_signatures` finds in a document."""
    found = find_signatures(document)[:_MOST_FOUND]
    figure, panels = new_figure(min(max(len(found), 1), 3), max(1, -(-len(found) // 3)), height=2)
    name = plain(document.name)
    figure.suptitle(f"Signatures in {name}" if found else f"No signature in {name}")
    for axes in panels:
        axes.set_axis_off()
    for axes, signature in zip(panels, found, strict=False):
        axes.imshow(signature.image, cmap="gray", vmin=0, vmax=255)
        axes.set_title(f"Page {signature.page}, confidence {signature.confidence:.2f}", fontsize=9)
    return _preview("found", figure, is_synthetic_file(document))


def plot_prototypes(
    dataset: Dataset, learning: LearningSet, hardness: np.ndarray, kept: np.ndarray
) -> Figure:
    """Where the `kept` rows of a data set's learning pairs lie, and how hard they are."""
    figure, (places, shares) = new_figure(columns=2)
    figure.suptitle(f"{plain(dataset.name)}: {len(kept):,} of {len(hardness):,} pairs kept")
    vectors = np.asarray(dataclasses.replace(learning.pairs, scaler=None))
    lengths, is_kept = np.linalg.norm(vectors, axis=1), np.isin(np.arange(len(hardness)), kept)
    bins = np.histogram_bin_edges(lengths, 40).tolist()
    for label, name in ((1, "one writer"), (0, "two writers")):
        places.hist(lengths[learning.labels == label], bins, alpha=0.55, label=name)
    places.hist(lengths[is_kept], bins, histtype="step", color="black", label="kept")
    places.set(xlabel="Distance between the two signatures", ylabel="Pairs")
    places.legend(frameon=False, fontsize=9)

    levels = pd.Series(is_kept).groupby(np.round(hardness.astype(float), 2))
    bars = shares.bar([f"{level:g}" for level in levels.groups], 100 * levels.mean(), 0.7)
    shares.bar_label(bars, [f"of {count:,}" for count in levels.size()], fontsize=8)
    shares.set(xlabel="Hardness (kDN)", ylabel="Kept (%)", ylim=(0, 108))
    return _preview("prototypes", figure, dataset.synthetic)


def _preview(name: str, figure: matplotlib.figure.Figure, synthetic: bool) -> Figure:
    if synthetic:
        mark_synthetic(figure)
    return Figure(name, figure)
