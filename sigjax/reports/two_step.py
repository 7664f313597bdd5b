"""The page of the two-step experiment."""

import pandas as pd

from sigjax.reports.page import Figure, Report, Section, Table, Terms
from sigjax.reports.style import COLOURS, new_figure
from sigjax.reports.summaries import (
    basis,
    mean_and_deviation,
)
from sigjax.studies.tables import Tables

_PAPER_COLUMNS = {
    "recall": "Recall",
    "precision": "Precision",
    "frr": "FRR",
    "far": "FAR",
    "train_accuracy": "Train acc.",
    "test_accuracy": "Test acc.",
    "f1": "F1",
}
_STEP_COLUMNS = {
    "identification_accuracy": "Identified",
    "generic_accuracy": "Generic",
    "chosen_accuracy": "Chosen",
    "specific_share": "On specific",
    "end_to_end_accuracy": "End to end",
}
_STEP_TERMS = Terms(
    {
        "Identified": "Signatures for which the first step finds the right writer",
        "Generic": "Accuracy of the classifier that all writers share, given the true writer",
        "Chosen": "The same for whichever is chosen, the generic or the writer's specific one",
        "On specific": "Writers for whom their own classifier is chosen",
        "End to end": "Signatures whose writer is found, and which are then judged rightly",
    }
)


def report(tables: Tables) -> Report:
    results = tables.results
    sections = [_given_the_writer(results)]
    if "ratios" in tables.extra:
        both = results.dropna(subset="end_to_end_accuracy")
        sections += [_both_steps(both), _ratios(tables.extra["ratios"], tables.facts["ratio"])]
    if "ranking" in tables.extra:
        setting = f"{results['model'].iloc[0]}, {results['writers'].max()} writers"
        sections += [_ranking(tables.extra["ranking"], setting), _mdf(tables.extra["mdf"], setting)]
    lead = (
        "The method of Ribeiro et al. 2011: identify the writer, then look for a forgery. Their "
        "GPDS images are licensed, so figures on other data do not reproduce their Table 1."
    )
    return Report("Two-step identification and verification", lead, sections, tables)


def _summary(results: pd.DataFrame, columns: dict[str, str], title: str) -> Table:
    by = ["model", "writers"] if results["model"].nunique() > 1 else ["writers"]
    summary = mean_and_deviation(results.sort_values(by), by, columns)
    return Table(summary, f"{title}: {basis(results, 'run')}, in %", printed=True)


def _given_the_writer(results: pd.DataFrame) -> Section:
    text = (
        "As in the paper's Table 1, each signature goes to its true writer's specific classifier, "
        "which trained on five sixths of that writer's genuine and forged signatures. The forgery "
        "is the positive class. From writer to writer, test accuracy deviates by "
        f"{results['test_accuracy_writer_sd'].mean():.1f} points."
    )
    table = _summary(results, _PAPER_COLUMNS, "As the paper's Table 1")
    return Section("Given the true writer", [text, table])


def _both_steps(results: pd.DataFrame) -> Section:
    figure, (axes,) = new_figure()
    lines = {
        "identification_accuracy": ("identified", ":"),
        "test_accuracy": ("given the writer", "--"),
        "end_to_end_accuracy": ("end to end", "-"),
    }
    for (model, rows), colour in zip(results.groupby("model", sort=False), COLOURS, strict=False):
        means = rows.groupby("writers")[list(lines)].mean()
        for column, (label, style) in lines.items():
            axes.plot(means[column], style, marker="o", color=colour, label=f"{model}, {label}")
    axes.set(xlabel="Writers", ylabel="Accuracy (%)")
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    figure.legend(loc="outside right upper", frameon=False)
    caption = "Mean accuracy against the number of writers. The axis does not start at zero."
    table = _summary(results, _STEP_COLUMNS, "Both steps")
    return Section("End to end", [_STEP_TERMS, table, Figure("accuracy", figure, caption)])


def _ratios(ratios: pd.DataFrame, chosen: float) -> Section:
    model, writers = ratios["model"].iloc[0], ratios["writers"].max()
    rows = ratios[(ratios["model"] == model) & (ratios["writers"] == writers)]
    means = rows.groupby("ratio").mean(numeric_only=True)
    figure, (rates, share) = new_figure(2)
    for column in ("chosen_accuracy", "sensitivity", "specificity"):
        rates.plot(means[column], marker="o", label=column.removeprefix("chosen_"))
    rates.set(ylabel="Given the true writer (%)")
    rates.legend(frameon=False)
    share.plot(means["specific_share"], marker="o")
    share.set(ylabel="Writers on their specific classifier (%)", ylim=(-3, 103))
    for axes in (rates, share):
        axes.axvline(chosen, color=COLOURS[-1], linewidth=0.8, linestyle=":")
        axes.set(xlabel="Prevalence ratio")
    caption = (
        f"As the paper's Fig. 5 ({model}, {writers} writers). A higher ratio favours a writer's "
        "own classifier; the dotted line is this run's. Sensitivity is the share of forgeries that "
        "are caught, and specificity the share of genuine signatures that are accepted."
    )
    return Section("Specific or generic", [Figure("ratio", figure, caption)])


def _ranking(ranking: pd.DataFrame, setting: str) -> Section:
    groups = ranking.groupby(["features", "values"])["test_accuracy"]
    accuracy = groups.agg(["mean", "std"]).sort_values("mean")
    figure, (axes,) = new_figure(height=4.4)
    bars = axes.barh(
        [f"{name} ({values})" for name, values in accuracy.index],
        100 - accuracy["mean"],
        0.7,
        xerr=accuracy["std"].fillna(0),
        color=[COLOURS["+" in name or name == "all"] for name, _ in accuracy.index],
        error_kw={"linewidth": 1},
    )
    axes.bar_label(bars, fmt="%.1f", padding=4, fontsize=9)
    axes.margins(x=0.08)
    axes.set(xlabel="Test error, given the true writer (%)", xlim=(0, None))
    axes.yaxis.grid(False)
    caption = (
        f"As the paper's Fig. 3 ({setting}, {ranking['replication'].nunique()} runs). "
        "Each feature alone with its number of values, and in orange the paper's best set and all "
        "twelve. Shorter is better, and guessing errs half the time."
    )
    return Section("Which features tell", [Figure("feature_ranking", figure, caption)])


def _mdf(sweep: pd.DataFrame, setting: str) -> Section:
    errors = 100 - sweep.pivot_table("test_accuracy", index="transitions", columns="bands")
    figure, panels = new_figure(2, sharey=True)
    views = (errors, "Transitions T", "R"), (errors.T, "Bands R", "T")
    for axes, (view, label, other) in zip(panels, views, strict=True):
        for value, line in view.items():
            axes.plot(line, marker="o", label=f"{other} = {value}")
        axes.set(xlabel=label, xticks=view.index)
        axes.legend(frameon=False, ncols=3, fontsize=9, loc="lower center", bbox_to_anchor=(0.5, 1))
    panels[0].set(ylabel="Test error (%)")
    transitions, bands = errors.stack().idxmin()
    caption = (
        f"As the paper's Fig. 4 ({setting}, {sweep['replication'].nunique()} runs), with the "
        "modified direction feature alone. It notes T strokes on a scan line, and averages the "
        f"lines into R bands. The error is least at T = {transitions}, R = {bands}; the paper "
        "chose T = 4, R = 5."
    )
    return Section("MDF's transitions and bands", [Figure("mdf_sweep", figure, caption)])
