"""The report of the invariance study."""

from sigjax.reports.page import Report, Section, Table, Terms
from sigjax.reports.summaries import (
    EER_MEANING,
    basis,
    headings,
    mean_and_deviation,
)
from sigjax.studies.tables import Tables

_LEAD = "The default verifier on the same trials, with the images scanned or saved otherwise."
_CHANGES = {
    "original": "The images as they are",
    "tone": "Each has a paper and an ink grey of its own",
    "margins": "Up to 200 pixels are added on each side",
    "jpeg": "Saved at quality 75",
    "double": "Twice the resolution",
    "half": "Half the resolution",
}
_COLUMNS = headings("eer_user", "eer_global", "default_frr", "default_far_skilled")


def report(tables: Tables) -> Report:
    summary = mean_and_deviation(tables.results, ["model"], _COLUMNS)
    changes = Terms({name: _meaning(name) for name in summary["model"]})
    caption = f"Errors in %: {basis(tables.results)}"
    table = Table(summary.rename(columns={"model": "Change"}), caption, printed=True)
    remark = f"{EER_MEANING} The last two columns are at the default threshold."
    return Report("Invariance", _LEAD, [Section("Error rates", [changes, table, remark])], tables)


def _meaning(change: str) -> str:
    alone = ", for the questioned signatures alone" * change.startswith("questioned_")
    return _CHANGES[change.removeprefix("questioned_")] + alone
