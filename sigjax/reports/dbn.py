"""The page of the deep belief network experiment."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sigjax.reports.page import Figure, Report, Section, Table, Terms
from sigjax.reports.style import new_figure
from sigjax.reports.summaries import (
    basis,
    headings,
    mean_and_deviation,
)
from sigjax.studies.tables import Tables

_COLUMNS = {
    "identification_accuracy": "Identified",
    "softmax_accuracy": "By softmax",
    "test_accuracy": "Test acc.",
    **headings("eer_user", "eer_global"),
}
_MODELS = {
    "dbn": "The top layer's activations",
    "dbn_first_layer": "The first layer's activations",
    "dbn_fine_tuned": "The top layer's, after training through a softmax over the writers",
}
_PAGE_WIDTH, _GRID_COLUMNS = 9.5, 6


def report(tables: Tables) -> Report:
    results, arrays = tables.results, tables.arrays
    epochs, writers = results["epochs"].max(), results["writers"].max()
    summary = mean_and_deviation(results, ["model", "epochs"], _COLUMNS)
    summary["epochs"] = [f"{count:,}" if count else "" for count in summary["epochs"]]
    caption = f"{writers} writers' held-out signatures: {basis(results, 'run')}, in %"
    models = Terms({name: _MODELS.get(name, "That extractor's features") for name in summary.model})
    table = Table(summary, caption, printed=True)
    protocol = (
        "The network sees five sixths of each writer's genuine and forged signatures, without "
        "labels. The two-step model's SVMs then learn from each kind of feature on the same rows. "
        "Identified counts forgeries as signatures of the writer whom they imitate. The other "
        "columns are the specific classifiers', which trained on forgeries too, so these EERs "
        "cannot be compared with those of a verifier that has only genuine references."
    )
    weights = arrays["weights"]
    weight_rows = [
        ("", weights[start : start + _GRID_COLUMNS], True)
        for start in range(0, len(weights), _GRID_COLUMNS)
    ]
    beside, generated = [], [("Signature", arrays["signatures"], False)]
    for stage in sorted(set(results["epochs"]) - {0}):
        beside += [
            ("Signature", arrays[f"originals_{stage}"], False),
            (f"Weights,\n{stage:,} epochs", arrays[f"matching_weights_{stage}"], True),
        ]
        generated += [
            (f"Reconstructed,\n{stage:,} epochs", arrays[f"reconstructions_{stage}"], False),
            (f"Sampled,\n{stage:,} epochs", arrays[f"samples_{stage}"], False),
        ]
    sections = [
        Section("What the features are worth", [protocol, models, table]),
        Section(
            "Learned weights",
            [
                _pictures(
                    "signatures_and_weights",
                    beside,
                    "As the paper's Fig. 6: training signatures, each over a first-layer unit that "
                    "has taken up its strokes. These are the closest such pairs. Dark weights are "
                    "positive.",
                ),
                _pictures("weights", weight_rows, f"The first units, after {epochs:,} epochs."),
            ],
        ),
        Section(
            "Reconstructions and samples",
            [
                _pictures(
                    "reconstructions_and_samples",
                    generated,
                    "Held-out signatures after a pass to the top layer and back. The samples owe "
                    "nothing to them: they come from 1,000 Gibbs steps in the top RBM.",
                )
            ],
        ),
        Section("Training", [_curves(tables.extra["curves"])]),
    ]
    lead = "Stacked RBMs learn signatures from their pixels, as in Ribeiro et al. 2011."
    return Report("Deep belief network", lead, sections, tables)


def _pictures(name: str, rows: Sequence[tuple[str, np.ndarray, bool]], caption: str) -> Figure:
    """Rows of (label, images, whether they are signed weights)."""
    columns, height, width = rows[0][1].shape
    cell = min(_PAGE_WIDTH / columns * height / width, 2.5)
    figure, panels = new_figure(columns, len(rows), height=cell + 0.05)
    for axes in panels:
        axes.set(xticks=[], yticks=[], frame_on=False)
    for number, (label, images, signed) in enumerate(rows):
        panels[number * columns].set_ylabel(label, fontsize=9)
        for axes, image in zip(panels[number * columns :], images, strict=False):
            limit = np.quantile(np.abs(image), 0.998) if signed else 1
            axes.imshow(image, cmap="gray_r", vmin=-limit * signed, vmax=limit)
    return Figure(name, figure, caption)


def _curves(curves: pd.DataFrame) -> Figure:
    layers = curves[curves["epochs"] == curves["epochs"].max()].groupby("layer")
    figure, panels = new_figure(2, len(layers), height=2.4)
    labels = {
        "reconstruction_error": "Squared error a unit",
        "pseudo_likelihood": "Pseudo-likelihood",
    }
    for number, (layer, rows) in enumerate(layers):
        for axes, (column, label) in zip(panels[2 * number :], labels.items(), strict=False):
            axes.plot(rows["epoch"], rows[column], linewidth=1)
            axes.locator_params(axis="x", integer=True)
            axes.set(xlabel=f"Epoch of layer {layer}", ylabel=label)
    caption = "Each layer's reconstruction error and log pseudo-likelihood on held-out signatures."
    return Figure("curves", figure, caption)
