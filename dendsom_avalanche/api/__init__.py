"""What the command line does, as Python functions."""

from dendsom_avalanche.api.checking import check_method
from dendsom_avalanche.api.features import extract_features
from dendsom_avalanche.api.map_plots import plot_prototypes, plot_u_matrix
from dendsom_avalanche.api.paper import (
    load_predictions,
    paper_table,
    plot_confusion,
    plot_curve,
    plot_sweep,
)
from dendsom_avalanche.api.running import run_suite

__all__ = [
    "check_method",
    "extract_features",
    "load_predictions",
    "paper_table",
    "plot_confusion",
    "plot_curve",
    "plot_prototypes",
    "plot_sweep",
    "plot_u_matrix",
    "run_suite",
]
