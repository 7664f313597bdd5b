"""The report of the verification study."""

import pandas as pd

from sigjax.reports.error_rates import plot_det
from sigjax.reports.page import Block, Figure, Report, Section, Table, Terms
from sigjax.reports.style import new_figure
from sigjax.reports.summaries import (
    EER_MEANING,
    RANDOM_MEANING,
    basis,
    headings,
    mean_and_deviation,
)
from sigjax.studies.tables import Tables

_LEAD = "How well is a forgery told from a genuine signature? All models face the same trials."
_MODELS = {
    "verifier": "sigjax's own, untrained or trained without forgeries",
    "verifier_forgeries": "The same, trained with forgeries",
    "wi_svm": "The writer-independent SVM of Souza et al.",
    "wd_svm": "An SVM for each writer, as in Hafemann et al.",
}
_RATES = headings("eer_user", "eer_global", "eer_random")
_DECISIONS = headings("default_frr", "default_far_skilled", "default_far_random")


def report(tables: Tables) -> Report:
    results, keys = tables.results, ["model", "references"]
    forgeries = results["forgeries"].iloc[0]
    summary = mean_and_deviation(results, keys, _RATES)
    bounds = summary[keys].merge(tables.extra["intervals"], on=keys)
    for place, kind in ((3, "user"), (5, "global")):
        pairs = bounds[[f"eer_{kind}_low", f"eer_{kind}_high"]].to_numpy()
        intervals = [f"{low:.2f} to {high:.2f}" for low, high in pairs]
        summary.insert(place, f"{kind.capitalize()}, 95%", intervals)
    caption = f"Equal error rate in %, {forgeries} forgeries: {basis(results)}"
    errors: list[Block] = [
        Terms({name: text for name, text in _MODELS.items() if name in set(results["model"])}),
        Table(summary, caption, printed=True),
        f"{EER_MEANING} {RANDOM_MEANING} The 95% intervals come from resampling writers.",
        _by_references(results, bounds),
        _det_curves(tables.extra["scores"], results["references"].max()),
    ]
    sections = [Section("Error rates", errors)]
    if "default_frr" in results:
        decided = mean_and_deviation(results.dropna(subset="default_frr"), keys, _DECISIONS)
        caption = f"Errors in percent at a target false-accept rate of {tables.facts['far']:g}%"
        text = "These thresholds were fixed before any tested writer was seen."
        if tables.synthetic:
            text += " Those for images were set on real signatures, and do not suit generated ones."
        sections.append(Section("Decisions", [text, Table(decided, caption, printed=True)]))
    if "ablation" in tables.extra:
        ablated = mean_and_deviation(tables.extra["ablation"], keys, _RATES)
        text = "Each row's fusion is refitted on training writers, with their skilled forgeries."
        table = Table(ablated.rename(columns={"model": "Evidence"}), "Ablation", printed=True)
        sections.append(Section("What each kind of evidence adds", [text, table]))
    return Report("Verification", _LEAD, sections, tables)


def _by_references(results: pd.DataFrame, bounds: pd.DataFrame) -> Figure:
    figure, panels = new_figure(columns=2, sharey=True)
    models = results.groupby("model", sort=False)
    nudge = 0.012 * results["references"].max()  # keeps the models' intervals apart
    for axes, kind in zip(panels, ("user", "global"), strict=True):
        for place, (model, own) in enumerate(models):
            means, ends = own.groupby("references")[f"eer_{kind}"].mean(), bounds["model"] == model
            places = means.index + nudge * (place - (models.ngroups - 1) / 2)
            (line,) = axes.plot(places, means, "o-", markersize=4, label=model)
            low, high = (bounds.loc[ends, f"eer_{kind}_{end}"] for end in ("low", "high"))
            axes.vlines(places, low, high, color=line.get_color(), alpha=0.5, linewidth=1)
        axes.set_xticks(results["references"].unique())
        axes.set(xlabel="References", ylabel=f"{kind.capitalize()} EER (%)")
    panels[0].set_ylim(bottom=0)
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, frameon=False, fontsize=9, loc="outside upper right", ncols=4)
    return Figure("references", figure, "Error against the number of references, with intervals.")


def _det_curves(scores: pd.DataFrame, count: int) -> Figure:
    models = {name: name.partition("@")[0] for name in scores if name.endswith(f"@{count}")}
    long = scores.rename(columns=models).melt(
        ["writer", "kind"], list(models.values()), "model", "score"
    )
    kinds = [kind for kind in ("skilled", "simple", "random") if (scores["kind"] == kind).any()]
    figure, panels = new_figure(columns=len(kinds), height=4)
    for axes, kind in zip(panels, kinds, strict=True):
        plot_det(axes, long, kind)
    return Figure(
        "det", figure, f"The trade-off with {count} references and one threshold for all."
    )
