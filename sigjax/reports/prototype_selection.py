"""The report of the prototype selection study."""

import pandas as pd

from sigjax.reports.error_rates import (
    error_rate_section,
    operating_point_section,
    significance_section,
)
from sigjax.reports.page import Figure, Report, Section, Table, Terms
from sigjax.reports.published import TABLE_NUMBERS, published_figures
from sigjax.reports.style import new_figure
from sigjax.reports.summaries import (
    mean_and_deviation,
    spread,
)
from sigjax.studies.tables import Tables

_LEAD = "How many pairs of signatures does a writer-independent SVM need?"
_MODELS = Terms(
    {
        "svm": "Learns from all pairs",
        "random_N": "Learns from N% of them, drawn at random",
        "cnn": "Learns from those that Hart's condensed nearest neighbour rule keeps",
    }
)


def report(tables: Tables) -> Report:
    """Tables VI to XVII of Souza et al., for one data set."""
    published = published_figures(tables)
    numbers = ("", "", "") if published.empty else TABLE_NUMBERS[published["paper"].iloc[0]]
    sections = [
        error_rate_section(tables, _MODELS, published, numbers[0]),
        _size_section(tables, published.set_index("model"), numbers),
        significance_section(tables),
        operating_point_section(tables),
    ]
    return Report("Prototype selection", _LEAD, sections, tables)


def _size_section(tables: Tables, paper: pd.DataFrame, numbers: tuple[str, ...]) -> Section:
    results = tables.results
    results = results.assign(
        train=results["train_positive"] + results["train_negative"],
        sv=results["sv_positive"] + results["sv_negative"],
    )
    sides = {"positive": "Positive", "negative": "Negative"}
    pairs = mean_and_deviation(results, ["model"], {f"train_{k}": v for k, v in sides.items()}, 0)
    pairs["Kept (%)"] = mean_and_deviation(results, ["model"], {"retained": "kept"})["kept"]
    columns = {"sv": "All"} | {f"sv_{side}": heading for side, heading in sides.items()}
    support = mean_and_deviation(results, ["model"], columns, 0)
    captions = ["Training pairs", "Support vectors"]
    if not paper.empty:
        paper = paper.loc[pairs["model"]]
        support["Paper: all"] = [spread(row.sv, row.sv_sd, 0) for row in paper.itertuples()]
        for side in sides:
            pairs[f"Paper: {side}"] = [f"{count:,.0f}" for count in paper[f"train_{side}"]]
            support[f"Paper: {side}"] = [f"{count:,.0f}" for count in paper[f"sv_{side}"]]
        pairs["Paper: kept (%)"] = paper["retained"].to_numpy()
        captions = [f"{a}, beside Table {b}" for a, b in zip(captions, numbers[1:], strict=True)]
    blocks: list[Table | Figure] = [
        Table(pairs, captions[0], printed=True),
        Table(support, captions[1], printed=True),
        _size_figure(results),
    ]
    return Section("Size of the models", blocks)


def _size_figure(results: pd.DataFrame) -> Figure:
    figure, panels = new_figure(columns=2, height=2.6, sharey=True)
    means = results.groupby("model", sort=False).mean(numeric_only=True)
    for axes, name, label in zip(
        panels, ("train", "sv"), ("Training pairs", "Support vectors"), strict=True
    ):
        positive, negative = means[f"{name}_positive"], means[f"{name}_negative"]
        axes.barh(means.index, positive, 0.65, label="positive")
        bars = axes.barh(means.index, negative, 0.65, left=positive, label="negative")
        axes.bar_label(bars, [f"{total:,.0f}" for total in means[name]], padding=3, fontsize=8)
        axes.set(xlabel=label, xlim=(0, 1.15 * means[name].max()))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.locator_params(axis="x", nbins=5, integer=True)
        axes.grid(visible=False, axis="y")
    panels[0].invert_yaxis()
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, frameon=False, fontsize=9, loc="outside upper right", ncols=2)
    caption = (
        "A positive pair is by one writer, and a negative one by two. Scoring takes time in "
        "proportion to the number of support vectors."
    )
    return Figure("model_sizes", figure, caption)
