"""Tables of means over replications, under the headings that all reports share."""

from collections.abc import Mapping, Sequence

import pandas as pd

HEADINGS = {
    "eer_user": "User EER",
    "eer_global": "Global EER",
    "eer_random": "Random EER",
    "default_frr": "Genuine rejected",
    "default_far_skilled": "Skilled accepted",
    "default_far_random": "Random accepted",
}
EER_MEANING = (
    "EER is the equal error rate. The user EER gives each writer the best threshold in hindsight, "
    "which no deployment has. The global EER has one threshold for all."
)
RANDOM_MEANING = "The random EER is against other writers' genuine signatures."


def headings(*columns: str) -> dict[str, str]:
    """These columns of results.csv, with their usual headings."""
    return {name: HEADINGS[name] for name in columns}


def basis(results: pd.DataFrame, unit: str = "replication") -> str:
    """What the cells of `mean_and_deviation` are, for a caption."""
    count = results["replication"].nunique()
    return f"mean (deviation) of {count} {unit}s" if count > 1 else f"one {unit}"


def spread(mean: float, deviation: float, digits: int = 2) -> str:
    """A mean with its deviation in brackets, as the papers print it."""
    if pd.isna(mean):
        return ""
    return f"{mean:,.{digits}f}" + ("" if pd.isna(deviation) else f" ({deviation:,.{digits}f})")


def mean_and_deviation(
    results: pd.DataFrame, by: Sequence[str], columns: Mapping[str, str], digits: int = 2
) -> pd.DataFrame:
    """A row for each group, with `spread` of each column under its heading."""
    groups = results.groupby(list(by), sort=False)[list(columns)]
    means, deviations = groups.mean(), groups.std()
    cells = {
        heading: [spread(*pair, digits) for pair in zip(means[name], deviations[name], strict=True)]
        for name, heading in columns.items()
    }
    return pd.DataFrame(cells, index=means.index).reset_index()
