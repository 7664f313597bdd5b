"""The learning curves of a trained extractor."""

from matplotlib.ticker import MaxNLocator

from sigjax.reports.page import Figure, Report, Section, Table, Terms
from sigjax.reports.style import new_figure
from sigjax.reports.summaries import headings
from sigjax.studies.tables import Tables

_HEADINGS = {
    "model": "Network",
    "train_writers": "Writers",
    "train_images": "Images",
    "epochs": "Epochs",
    "loss": "Loss",
    **headings("eer_user", "eer_global", "eer_random"),
}
_PANELS = {
    "Training loss": ["loss"],
    "Training accuracy (%)": ["train_accuracy"],
    "Error on validation writers (%)": ["eer_user", "eer_global", "eer_random"],
}


def report(tables: Tables) -> Report:
    """The last epoch's figures, the curves, and how to use the network."""
    curve = tables.extra["curve"]
    panels = {title: names for title, names in _PANELS.items() if names[0] in curve}
    figure, axes = new_figure(columns=len(panels))
    for panel, (title, names) in zip(axes, panels.items(), strict=True):
        for name in names:
            panel.plot(curve["epoch"], curve[name], marker=".", label=_HEADINGS.get(name))
        panel.set(xlabel="Epoch", ylabel=title, ylim=(0, None))
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if len(names) > 1:
            panel.legend(edgecolor="none", fontsize=9)

    summary = tables.results.filter(items=list(_HEADINGS)).rename(columns=_HEADINGS)
    remark = (
        "Error rates are in percent, on writers that the network never trained on; the score is "
        "the cosine to the mean of a writer's references."
    )
    table = Table(summary, "After the last epoch", printed=True, remark=remark)
    curves = "Loss and accuracy are measured on the augmented training images."
    use = {"Feature space": tables.facts["feature_space"]}
    if folder := tables.facts["folder"]:
        use["To use it"] = f"--extractor={folder} in an experiment, or in sigjax extract"
    return Report(
        "Training an extractor",
        "A network learns from some writers to describe the signatures of others.",
        [
            Section("The network", [table, Terms(use)]),
            Section("Learning curves", [Figure("learning_curves", figure, curves)]),
        ],
        tables,
    )
