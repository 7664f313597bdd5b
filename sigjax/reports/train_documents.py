"""The learning curves of the document networks."""

from matplotlib.ticker import MaxNLocator

from sigjax.reports.page import Figure, Report, Section, Table, Terms
from sigjax.reports.style import new_figure
from sigjax.studies.tables import Tables

_HEADINGS = {"model": "Network", "epochs": "Epochs", "loss": "Loss", "seconds": "Seconds"}


def report(tables: Tables) -> Report:
    """The last epoch's loss, the curves, and where the weights are."""
    curves = tables.extra["curve"].groupby("model", sort=False)
    figure, axes = new_figure(columns=len(curves))
    for panel, (network, curve) in zip(axes, curves, strict=True):
        panel.plot(curve["epoch"], curve["loss"], marker=".")
        panel.set(xlabel="Epoch", ylabel=f"Loss of the {network}", ylim=(0, None))
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    summary = tables.results.filter(items=list(_HEADINGS)).rename(columns=_HEADINGS)
    use = {"To use them": "Copy the files in this run's model/ to sigjax/documents/weights/."}
    caption = "The loss is measured on synthetic training documents, and is no error rate."
    return Report(
        "Training the document networks",
        "One network learns to find signatures, and the other to separate pen from print.",
        [
            Section(
                "The networks", [Table(summary, "After the last epoch", printed=True), Terms(use)]
            ),
            Section("Learning curves", [Figure("learning_curves", figure, caption)]),
        ],
        tables,
    )
