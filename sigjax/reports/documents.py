"""The report of the documents study."""

from sigjax.reports.page import Report, Section, Table
from sigjax.reports.summaries import basis, headings, mean_and_deviation
from sigjax.studies.tables import Tables

_LEAD = "The default verifier on forms, on cropped signatures and on whole pages."
_RATES = headings("eer_global", "default_frr") | {"default_far": "Forged accepted"}
_NAMES = {"dataset": "Data set", "model": "Paper", "reference_paper": "References' paper"}
_UNSIGNED = {"forms": "Unsigned forms", "claimed": "Signature claimed", "accepted": "Accepted"}
_DETECTION = {
    "pages": "Pages",
    "ap50": "AP50",
    "unsigned_pages": "Unsigned pages",
    "claimed": "Signature claimed on them, %",
}


def report(tables: Tables) -> Report:
    """A section for each part that was measured."""
    parts = dict(iter(tables.results.groupby("part"))) if len(tables.results) else {}
    caption = f"Errors in %: {basis(tables.results)}" if parts else ""
    sections = []
    if "forms" in parts:
        summary = mean_and_deviation(parts["forms"], ["model", "reference_paper"], _RATES)
        table = Table(summary.rename(columns=_NAMES), caption, printed=True)
        remark = "The forms are synthetic, in fonts and layouts that the networks never saw."
        sections.append(Section("Signatures on forms", [table, remark]))
    if "unsigned" in tables.extra:
        counts = tables.extra["unsigned"].rename(columns=_UNSIGNED)
        sections.append(Section("Unsigned forms", [Table(counts, "Synthetic forms", printed=True)]))
    if "crops" in parts:
        columns = _RATES | {"unsigned": "Called unsigned", "split": "Split"}
        summary = mean_and_deviation(parts["crops"], ["dataset", "model"], columns)
        summary = summary.rename(columns=_NAMES | {"model": "Signatures"})
        sections.append(Section("Cropped signatures", [Table(summary, caption, printed=True)]))
    if "detection" in tables.extra:
        found = tables.extra["detection"].round(1).rename(columns=_DETECTION)
        blocks = [Table(found, "Finding signatures", printed=True)]
        if "pages" in parts:
            columns = _RATES | {"default_far": "Other signers accepted"}
            summary = mean_and_deviation(parts["pages"], ["dataset"], columns)
            blocks.append(Table(summary.rename(columns=_NAMES), caption, printed=True))
        sections.append(Section("Whole pages", [*blocks]))
    return Report("Documents", _LEAD, sections, tables)
