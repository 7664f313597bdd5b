"""The report of a refit of the shipped constants."""

from sigjax.reports.page import Report, Section, Table
from sigjax.reports.summaries import headings, mean_and_deviation
from sigjax.studies.tables import Tables

_LEAD = "The verifier's weights and thresholds, fitted anew: see defaults.json beside this page."
_SHIPPING = " To ship them, copy that file over sigjax/verification/defaults.json."
_CAVEAT = "Decisions are at the default threshold. Rates flatter where the writers set it."
_MODELS = {
    "images": "Images",
    "images_other_sets": "Images, with constants fitted to the other data sets alone",
    "vectors": "Feature vectors, trained without forgeries",
    "vectors_forged": "Feature vectors, trained with forgeries",
    "vectors_critic": "Feature vectors, trained with forgeries and the critic",
}
_COLUMNS = headings(
    "eer_global", "eer_random", "default_frr", "default_far_skilled", "default_far_random"
)


def report(tables: Tables) -> Report:
    blocks = [
        Table(
            mean_and_deviation(own, ["dataset", "references"], _COLUMNS),
            f"{_MODELS[str(model)]}: errors in %",
            printed=True,
        )
        for model, own in tables.results.groupby("model", sort=False)
    ]
    lead = _LEAD + _SHIPPING * (not tables.synthetic)
    return Report("Calibration", lead, [Section("Fit", [_CAVEAT, *blocks])], tables)
