"""The parts of a report that show how well writer-independent models verify."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import ndtri

from sigjax.evaluation.rates import det_curve
from sigjax.evaluation.significance import FEWEST_PAIRS
from sigjax.reports.page import Block, Figure, Section, Table, Terms
from sigjax.reports.published import caveat
from sigjax.reports.style import COLOURS, new_figure, plain
from sigjax.reports.summaries import (
    basis,
    mean_and_deviation,
    spread,
)
from sigjax.studies.tables import Tables

_KEYS = ["dataset", "model"]
_DET_TICKS = np.array([0.1, 0.5, 2, 5, 10, 20, 40])
_ESTIMATORS = (
    "A user threshold is fitted on each writer's own test forgeries, so no deployed system can "
    "reach that rate; the global rate has one threshold for all writers. sigver's estimator, which "
    "most papers use, looks only at the corners of the ROC curve and tends to be lower."
)


def _protocol_text(name: str, facts: dict[str, Any]) -> str:
    """A data set's protocol in a sentence."""
    if not facts["fixed"]:
        split = "5x2 folds of writers, one fold a replication"
    elif facts["fixed"][0]:
        split = "{:,} training and {:,} test writers".format(*facts["fixed"])
    else:
        split = f"{facts['fixed'][1]:,} test writers"
    return (
        f"{name}: the {facts['protocol']} protocol, with {split}, {facts['references']} "
        f"references a writer and {facts['fusion']} fusion."
    )


def shown(frame: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    """A table without its column of data sets, if there is only one."""
    return frame if len(tables.facts["datasets"]) > 1 else frame.drop(columns="dataset")


def error_rate_section(
    tables: Tables, models: Terms, published: pd.DataFrame, paper_table: str
) -> Section:
    """The EER table, with the paper's column if there is one, and a figure for each data set."""
    results = tables.results
    columns = {
        "eer_global": "Global threshold",
        "eer_user": "User thresholds",
        "eer_user_sigver": "User, as sigver",
    }
    summary = mean_and_deviation(results, _KEYS, columns)
    if not published.empty:
        paper = summary.merge(published, on=_KEYS, how="left")
        summary[f"Paper, Table {paper_table}"] = list(map(spread, paper["eer"], paper["eer_sd"]))
    caption = f"Equal error rate in %, {' or '.join(results['forgeries'].unique())} forgeries: "
    caption += basis(results)
    datasets = tables.facts["datasets"]
    blocks: list[Block] = [
        models,
        *(_protocol_text(name, facts) for name, facts in datasets.items()),
        Table(shown(summary, tables), caption, printed=True, remark=caveat(tables, published)),
        _ESTIMATORS,
    ]
    for number, name in enumerate(datasets, 1):
        stem = "error_rates" if len(datasets) == 1 else f"error_rates_{number}"
        blocks.append(_figure(stem, name, tables, published[published["dataset"] == name]))
    return Section("Error rates", blocks)


def operating_point_section(tables: Tables) -> Section:
    """FRR, the FAR of each kind of forgery, and the AUC."""
    columns = {
        "frr": "FRR",
        "far_skilled": "FAR, skilled",
        "far_simple": "FAR, simple",
        "far_random": "FAR, random",
        "auc_user": "AUC, a writer",
        "auc_global": "AUC, pooled",
    }
    columns = {name: text for name, text in columns.items() if tables.results[name].notna().any()}
    caption = "Errors at the global equal-error threshold, and area under the ROC curve, in %"
    remark = "FRR is the share of genuine signatures rejected, and FAR that of forgeries accepted."
    summary = shown(mean_and_deviation(tables.results, _KEYS, columns), tables)
    return Section("By kind of forgery", [Table(summary, caption, remark=remark)])


def significance_section(tables: Tables) -> Section:
    """Wilcoxon's tests between the models."""
    tests, title = tables.extra["wilcoxon"], "Do the models differ?"
    if tests.empty:
        return Section(title, ["No two of these models are compared."])
    if tests["replications"].max() < FEWEST_PAIRS:
        return Section(title, [f"Wilcoxon's test needs {FEWEST_PAIRS} replications or more."])
    direction = np.where(tests["difference"] < 0, "better", "worse")
    verdicts = tests[["dataset", "model", "baseline"]].assign(
        **{
            "EER difference": tests["difference"].map("{:+.2f}".format),
            "p-value": tests["p_value"].map("{:.3f}".format),
            "At the 5% level": np.where(tests["significant"], direction, "no difference shown"),
        }
    )
    remark = (
        "Replications reuse writers, so they are not independent, and the p-values are not "
        "corrected for the number of comparisons."
    )
    caption = "Wilcoxon's signed-rank test on the user-threshold EER, paired by replication"
    return Section(title, [Table(shown(verdicts, tables), caption, remark=remark)])


def _figure(stem: str, name: str, tables: Tables, published: pd.DataFrame) -> Figure:
    results, scores = (
        frame[frame["dataset"] == name] for frame in (tables.results, tables.extra["scores"])
    )
    figure, (rates, curves) = new_figure(columns=2, height=3.8)
    figure.suptitle(plain(name))
    _plot_rates(rates, results, published)
    # Each replication's model has its own offset, which would blur a pooled curve.
    keys = ["model", "replication"]
    scores = scores[[*keys, "writer", "kind", "score"]].merge(results[[*keys, "threshold"]])
    centred = scores.assign(score=scores["score"] - scores["threshold"])
    plot_det(curves, centred, results["forgeries"].iloc[0])
    caption = (
        f"{name}. Left: each replication's EER, with a bar at the mean. Right: the trade-off under "
        "one global threshold, with the replications pooled around their own thresholds."
    )
    return Figure(stem, figure, caption)


def _plot_rates(axes: Axes, results: pd.DataFrame, published: pd.DataFrame) -> None:
    models = list(results["model"].unique())
    place = results["model"].map(models.index)
    series = [("eer_global", "global", "#8a949e"), ("eer_user", "user", "#1d2630")]
    if not published.empty:  # the paper's figures compare with this estimator alone
        series.append(("eer_user_sigver", "user, as sigver", COLOURS[0]))
    step = 0.75 / len(series)
    shifts = step * (np.arange(len(series)) - (len(series) - 1) / 2)
    for (column, label, colour), shift in zip(series, shifts, strict=True):
        means = results.groupby(place)[column].mean()
        axes.scatter(
            place + shift,
            results[column],
            s=14,
            color=colour,
            alpha=0.55,
            linewidths=0,
            clip_on=False,
        )
        ends = means.index + shift - 0.4 * step, means.index + shift + 0.4 * step
        axes.hlines(means, *ends, color=colour, linewidth=2, label=label)
    if not published.empty:
        places = published["model"].map(models.index) + shifts[-1]
        axes.scatter(places, published["eer"], s=14, marker="D", color=COLOURS[4], label="paper")
    axes.set_xticks(range(len(models)), models)
    axes.set(ylabel="Equal error rate (%)", ylim=(0, max(1, axes.get_ylim()[1]) * 1.18))
    axes.grid(visible=False, axis="x")
    axes.legend(frameon=False, fontsize=8, ncols=4, loc="upper center", columnspacing=1)


def plot_det(axes: Axes, scores: pd.DataFrame, forgeries: str) -> None:
    """A DET curve for each `model` of the raw scores, against one kind of forgery."""
    separated = True
    forged = scores["writer"][scores["kind"] == forgeries]  # the writers who are in the EERs
    for model, own in scores[scores["writer"].isin(forged)].groupby("model", sort=False):
        far, frr, _ = det_curve(*(own["score"][own["kind"] == k] for k in ("genuine", forgeries)))
        separated &= not (far + frr).all()
        style = "--" if str(model).startswith("transfer_") else "-"
        axes.plot(_deviates(far), _deviates(frr), style, linewidth=1.4, label=model)
    if separated:  # every curve then lies on the axes
        text = "No error at the best threshold"
        axes.text(0.5, 0.5, text, ha="center", backgroundcolor="white", transform=axes.transAxes)
    ticks, labels = _deviates(_DET_TICKS), [f"{tick:g}" for tick in _DET_TICKS]
    limits = tuple(_deviates(np.array([0.07, 60])))
    axes.plot(limits, limits, color="#c5ccd3", linewidth=0.8, zorder=1)
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.set(xlim=limits, ylim=limits, ylabel="Genuine signatures rejected (%)")
    axes.set_xlabel(f"{forgeries.capitalize()} forgeries accepted (%)")
    axes.legend(fontsize=8, loc="best", edgecolor="none")


def _deviates(percent: np.ndarray) -> np.ndarray:
    """Rates on a DET plot's normal scale, with 0 drawn just inside its edge."""
    return ndtri(np.clip(percent / 100, 8.5e-4, 0.999))
