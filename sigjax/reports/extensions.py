"""The report of the study of Souza et al.'s future work."""

from sigjax.reports.page import Figure, Report, Section, Table
from sigjax.reports.style import new_figure
from sigjax.reports.summaries import (
    EER_MEANING,
    RANDOM_MEANING,
    basis,
    headings,
    mean_and_deviation,
)
from sigjax.studies.tables import Tables

_LEAD = "The three directions that Souza et al. leave open, each beside svm, their own classifier."
_RATES = headings("eer_user", "eer_global", "eer_random")
_PARTS = {
    "Writer-dependent thresholds": (
        ("writer_threshold",),
        "Each writer's threshold follows how well that writer's references score against each "
        "other. It needs no forgery, and can change only the global rates.",
    ),
    "Feature selection": (
        ("selected", "drawn"),
        "selected_N keeps the N% of features with the best Fisher ratio in the dissimilarity "
        "space. drawn_N keeps as many at random.",
    ),
    "Adaptation over time": (
        ("online",),
        "online_N is one Nystrom classifier after the Nth batch of training writers, each seen "
        "once. online_enrolled has then also learned from the tested writers' references.",
    ),
}


def report(tables: Tables) -> Report:
    summary = mean_and_deviation(tables.results, ["model"], _RATES)
    sections = [Section("All variants", [_figure(tables), f"{EER_MEANING} {RANDOM_MEANING}"])]
    for heading, (prefixes, text) in _PARTS.items():
        own = summary[summary["model"].str.startswith(("svm", *prefixes))]
        table = Table(own, f"{heading}: {basis(tables.results)}, in %", printed=True)
        sections.append(Section(heading, [text, table]))
    return Report("Extensions of the writer-independent SVM", _LEAD, sections, tables)


def _figure(tables: Tables) -> Figure:
    groups = tables.results.groupby("model", sort=False)
    figure, panels = new_figure(columns=2, height=1 + 0.25 * groups.ngroups, sharey=True)
    for axes, column in zip(panels, ("eer_user", "eer_global"), strict=True):
        means = groups[column].mean()
        axes.barh(means.index, means, 0.65, xerr=groups[column].std().fillna(0))
        axes.axvline(means["svm"], color="#555555", linewidth=0.8, linestyle="--")
        axes.set_xlabel(f"{_RATES[column]} (%)")
        axes.grid(visible=False, axis="y")
    panels[0].invert_yaxis()
    return Figure("extensions", figure, "Means and deviations over replications; dashed is svm.")
