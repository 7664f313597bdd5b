"""The report of the transfer study."""

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from sigjax.reports.error_rates import (
    error_rate_section,
    operating_point_section,
    shown,
    significance_section,
)
from sigjax.reports.page import Figure, Report, Section, Table, Terms
from sigjax.reports.published import published_figures
from sigjax.reports.style import COLOURS, new_figure, plain
from sigjax.reports.summaries import (
    mean_and_deviation,
)
from sigjax.studies.tables import Tables

_MODELS = Terms(
    {
        "svm": "Learns from all pairs of the target's own training writers",
        "cnn": "Learns from those of them that Hart's condensed nearest neighbour rule keeps",
        "transfer_svm, transfer_cnn": "The same two of the source, unchanged, on the same trials",
    }
)
_SIZES = {
    "train_positive": "Positive pairs",
    "train_negative": "Negative pairs",
    "sv_positive": "Positive SVs",
    "sv_negative": "Negative SVs",
}


def report(tables: Tables) -> Report:
    """Table XVIII and Fig. 1 of Souza et al., for any source and targets."""
    source = tables.facts["source"]["name"]
    lead = f"Can an SVM trained on {source} verify another set's writers?"
    leaves = tables.extra["dendrogram"]
    dendrograms = [
        _dendrogram(index, leaves[leaves["dataset"] == name], tables)
        for index, name in enumerate(tables.facts["datasets"])
    ]
    sizes = shown(mean_and_deviation(tables.results, ["dataset", "model"], _SIZES, 0), tables)
    sections = [
        error_rate_section(tables, _MODELS, published_figures(tables), "XVIII"),
        significance_section(tables),
        Section("Do the sets share a border?", dendrograms),
        operating_point_section(tables),
        Section("Size of the models", [Table(sizes, "Training pairs and support vectors (SVs)")]),
    ]
    return Report("Transfer between data sets", lead, sections, tables)


def _dendrogram(index: int, leaves: pd.DataFrame, tables: Tables) -> Figure:
    source, target = tables.facts["source"]["name"], leaves["dataset"].iloc[0]
    tree = hierarchy.linkage(tables.arrays[f"border_vectors_{index}"].astype(np.float64), "average")
    figure, (axes,) = new_figure(height=3.2)
    drawn = hierarchy.dendrogram(
        tree,
        ax=axes,
        labels=(leaves["side"] + "\n" + leaves["kind"]).tolist(),
        leaf_font_size=9,
        link_color_func=lambda _: "#59646f",
    )
    for label, leaf in zip(axes.get_xticklabels(), drawn["leaves"], strict=True):
        label.set_color(COLOURS[0] if leaves["kind"].iloc[leaf] == "genuine" else COLOURS[4])
    axes.set(ylabel="Distance (average linkage)", title=plain(f"{source} to {target}"))
    axes.grid(visible=False, axis="x")
    caption = (
        "As in the paper's Fig. 1: up to two pairs of each class from each condensed set, on the "
        "source's scale. If the genuine pairs of both sets join first, the sets have a similar "
        "border. So few pairs illustrate that, and cannot prove it."
    )
    return Figure(f"dendrogram_{index + 1}", figure, caption)
