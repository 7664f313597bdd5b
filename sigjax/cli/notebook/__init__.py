"""What the notebooks in colab/ call: getting data in, running experiments, and quick plots."""

from sigjax.cli.notebook.inputs import choose_claim, choose_data
from sigjax.cli.notebook.runs import Results, run_experiment
from sigjax.reports.previews import plot_decisions, plot_found, plot_prototypes, plot_signatures

__all__ = [
    "Results",
    "choose_claim",
    "choose_data",
    "plot_decisions",
    "plot_found",
    "plot_prototypes",
    "plot_signatures",
    "run_experiment",
]
