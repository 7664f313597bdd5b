"""The report of the instance hardness study."""

import numpy as np
import pandas as pd

from sigjax.reports.page import Figure, Report, Section, Table
from sigjax.reports.style import COLOURS, new_figure, plain
from sigjax.reports.summaries import (
    mean_and_deviation,
)
from sigjax.studies.tables import Tables

_TITLES = {
    "all": "All pairs",
    "without_skilled": "Without skilled",
    "without_random": "Without random",
}
_KINDS = {"genuine": COLOURS[0], "skilled": COLOURS[1], "random": COLOURS[2]}
_SAMPLES = {"ks": "all others, sampled", "ks_matched": "as many others"}
_PAPER_HISTOGRAMS = (
    "Souza et al. (2019) found a kDN under 0.3 for almost all positive pairs, and of 0 for every "
    "one of them once skilled forgeries were left out."
)
_PAPER_TEST = (
    " Souza et al. made the first comparison, and found no difference in any scenario. SigNet was "
    "trained on the other writers, and not on those who are studied."
)


def report(tables: Tables) -> Report:
    """Figs. 2 to 5 of Souza et al., and their Kolmogorov-Smirnov test."""
    results = tables.results
    name = results["dataset"].iloc[0]
    title = plain(name)
    neighbours, paper = tables.facts["neighbours"], tables.facts["paper"]
    lead = (
        f"Where do genuine and forged pairs overlap? A pair's hardness, kDN, is the share of its "
        f"{neighbours} nearest neighbours that are of the other class. The pairs are those of "
        f"{results['writers'].iloc[0]} writers of {name}, with one reference each."
    )
    sections = [
        Section(
            "Hardness of the pairs",
            [
                _summary(results, _PAPER_HISTOGRAMS * paper),
                _histograms(tables.extra["scores"], neighbours, title),
            ],
        ),
        Section("Are these writers typical?", [_tests(results, _PAPER_TEST * paper)]),
        Section("The feature space", [_feature_map(tables.extra["tsne"], title)]),
    ]
    return Report("Instance hardness", lead, sections, tables)


def _summary(results: pd.DataFrame, remark: str) -> Table:
    named = results.assign(scenario=results["model"].map(_TITLES))
    means = {"kdn_positive": "Mean kDN, positive", "kdn_negative": "Mean kDN, negative"}
    shares = {
        "zero_positive": "Positives at 0 (%)",
        "easy_positive": "Positives under 0.3 (%)",
        "easy_negative": "Negatives under 0.3 (%)",
    }
    summary = mean_and_deviation(named, ["scenario"], means, 3).merge(
        mean_and_deviation(named, ["scenario"], shares, 1)
    )
    return Table(summary, "kDN of positive (genuine) and negative (forged) pairs", True, remark)


def _tests(results: pd.DataFrame, paper: str) -> Table:
    rows = [
        {
            "Scenario": _TITLES[str(scenario)],
            "Compared with": label,
            "Statistic": f"{own[f'{name}_statistic'].median():.3f}",
            "p-value": f"{own[f'{name}_p_value'].median():.2g}",
            "Rejected at 5%": _rejections(own[f"{name}_rejected"]),
        }
        for name, label in _SAMPLES.items()
        if f"{name}_statistic" in results
        for scenario, own in results.dropna(subset=f"{name}_statistic").groupby("model", sort=False)
    ]
    caption = "Kolmogorov-Smirnov test against the other development writers"
    if results["replication"].nunique() > 1:
        caption += " (medians of the replications)"
    remark = (
        "A rejection says that the two distributions of kDN differ. The first comparison measures "
        "kDN among all other writers' pairs and draws an equal sample. Because kDN depends on how "
        "dense a set is, the second measures it among as many writers as were studied."
    )
    return Table(pd.DataFrame(rows), caption, True, remark + paper)


def _rejections(rejected: pd.Series) -> str | bool:
    return f"{rejected.sum():.0f} of {len(rejected)}" if len(rejected) > 1 else bool(rejected.any())


def _histograms(scores: pd.DataFrame, neighbours: int, title: str) -> Figure:
    scenarios = scores.groupby("model", sort=False)
    figure, panels = new_figure(columns=len(scenarios), height=3.5, sharey=True)
    levels = np.arange(neighbours + 1) / neighbours
    for axes, (scenario, own) in zip(panels, scenarios, strict=True):
        kinds = [kind for kind in _KINDS if (own["kind"] == kind).any()]
        width = 0.84 / neighbours / len(kinds)
        for place, kind in enumerate(kinds):
            disagreeing = np.rint(own["kdn"][own["kind"] == kind] * neighbours).astype(int)
            shares = 100 * np.bincount(disagreeing, minlength=len(levels)) / len(disagreeing)
            middles = levels + (place - (len(kinds) - 1) / 2) * width
            axes.bar(middles, shares, width, color=_KINDS[kind], label=kind)
        axes.set_title(_TITLES[str(scenario)], fontsize=10)
        axes.set_xlabel("kDN")
        if neighbours < 10:
            axes.set_xticks(
                levels, ["0", *(f"{n}/{neighbours}" for n in range(1, neighbours)), "1"]
            )
        axes.grid(visible=False, axis="x")
    panels[0].set_ylabel("Pairs of that kind (%)")
    panels[0].legend(frameon=False, fontsize=8)
    figure.suptitle(title)
    caption = "The paper's Figs. 3 to 5. A pair at 1 lies wholly among the other class."
    return Figure("kdn_histograms", figure, caption)


def _feature_map(points: pd.DataFrame, title: str) -> Figure:
    figure, (axes,) = new_figure(height=6, width=8)
    for kind, own in points.groupby("kind", sort=False):
        colour = _KINDS[str(kind)]
        axes.scatter(own["x"], own["y"], s=11, color=colour, alpha=0.75, linewidths=0, label=kind)
    axes.set(xticks=[], yticks=[], title=title)
    axes.spines[:].set_visible(False)
    figure.legend(frameon=False, loc="outside lower center", ncols=2, markerscale=2)
    caption = "The paper's Fig. 2: t-SNE of the writers' genuine signatures and skilled forgeries."
    return Figure("tsne", figure, caption)
