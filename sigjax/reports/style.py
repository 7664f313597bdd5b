"""The look that all figures share."""

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#555555")
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa3ad",
    "axes.axisbelow": True,
    "axes.grid": True,
}


def new_figure(
    columns: int = 1, rows: int = 1, height: float = 3.4, width: float = 9.5, **sharing: bool
) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the page, with its axes row by row. `height` is one row's, in inches."""
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(width, height * rows), layout="constrained")
        axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)  # type: ignore[call-overload]
    figure.get_layout_engine().set(wspace=0.05, hspace=0.05)  # type: ignore[union-attr, call-arg]
    for panel in axes:
        panel.set_prop_cycle(color=COLOURS)
        panel.tick_params(color="#9aa3ad", labelcolor="#333b44", labelsize=9, grid_color="#e8ebef")
    return figure, axes


def plain(text: str) -> str:
    """A user's text for a figure, where dollar signs would otherwise start a formula."""
    return text.replace("$", r"\$")
