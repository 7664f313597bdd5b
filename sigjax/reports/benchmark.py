"""The report of the benchmark."""

import numpy as np
import pandas as pd

from sigjax.reports.page import Figure, Report, Section, Table
from sigjax.reports.style import new_figure
from sigjax.studies.tables import Tables

_SECONDS = {"cold_s": "Cold (s)", "warm_s": "Warm (s)", "floor_s": "Floor (s)"}


def report(tables: Tables) -> Report:
    """Times, ratios and agreement. Jobs that sigjax loses stay in."""
    results, rates = tables.results, tables.facts["throughput"]
    over = results["peer_stopped"].map({True: ">", False: ""})
    times = pd.DataFrame(
        {"Job": results["job"]}
        | {title: results[column].map(_figures) for column, title in _SECONDS.items()}
        | {
            "Peer": results["peer"],
            "Peer (s)": over + results["peer_s"].map(_figures),
            "Cold ratio": over + results["ratio_cold"].map(_figures),
            "Warm ratio": over + results["ratio_warm"].map(_figures),
            "Peak MB": results["peak_mb"].map(_figures),
        }
    )
    remark = (
        "Cold is the first call in a new process with no compilation cache, imports aside. A ratio "
        "is the peer's best time over ours. The floor is a job's plain matrix products, some of "
        "which sigjax avoids, at the float32 "
        f"rate measured here, {rates['float32'] / 1e9:,.0f} GFLOP/s (bfloat16: "
        f"{rates['bfloat16'] / 1e9:,.0f}). Peak memory is the whole process's, input included."
    )
    answers = results[["job", "size", "agrees", "detail"]]
    blocks: list[str | Table | Figure] = [
        Table(times, "Times", True, remark),
        Table(answers, "Answers", True),
    ]
    scaled = results["pairs"].notna()
    blocks += [_dots(results[~scaled])] if not scaled.all() else []
    blocks += [_scaling(results[scaled])] if scaled.any() else []
    lead = "sigjax beside the peers that are installed, each in a process of its own."
    return Report("Benchmark", lead, [Section("Results", blocks)], tables)


def _figures(value: float | None) -> str:
    if value is None or np.isnan(value):
        return ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _dots(results: pd.DataFrame) -> Figure:
    figure, (axes,) = new_figure(height=1.2 + 0.3 * len(results), width=8)
    places = np.arange(len(results))
    series = {"cold_s": "sigjax, cold", "warm_s": "sigjax, warm", "peer_s": "peer"}
    for (column, label), marker in zip(series.items(), "o.D", strict=True):
        axes.plot(
            results[column], places, marker, label=label, markersize=8, zorder=2 + (marker != "D")
        )
    axes.set(xscale="log", xlabel="Seconds", yticks=places, yticklabels=results["job"])
    axes.set_ylim(len(results) - 0.5, -0.5)
    figure.legend(frameon=False, loc="outside lower center", ncols=3)
    return Figure("times", figure, "Further left is faster. The scale is logarithmic.")


def _scaling(results: pd.DataFrame) -> Figure:
    figure, (time, memory) = new_figure(columns=2, sharex=True)
    results = results.sort_values("pairs", kind="stable")
    svm, hart = (results[results["job"].str.startswith(kind)] for kind in ("svm", "hart"))
    lines = [("SVM fit", svm, "cold_s", "peak_mb"), ("Hart, one pass", hart, "cold_s", "peak_mb")]
    for peer, own in svm[svm["peer_s"].notna()].groupby("peer"):
        lines.append((f"SVM fit, {peer}", own, "peer_s", "peer_peak_mb"))
    for label, own, seconds, megabytes in lines:
        time.plot(own["pairs"], own[seconds], "o-", label=label)
        memory.plot(own["pairs"], own[megabytes] / 1024, "o-")
    time.set(xscale="log", yscale="log", xlabel="Pairs", ylabel="Seconds, first call")
    memory.set(xlabel="Pairs", ylabel="Peak memory (GB)", ylim=(0, None))
    time.legend(frameon=False)
    return Figure("scaling", figure, "A peer needs the dense matrix, so it stops at 130,000 pairs.")
