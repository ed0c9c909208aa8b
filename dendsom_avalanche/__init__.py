"""Continual-learning benchmarks on Avalanche, with fast self-organising learners."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dendsom_avalanche.api import (
        check_method,
        extract_features,
        load_predictions,
        paper_table,
        plot_confusion,
        plot_curve,
        plot_prototypes,
        plot_sweep,
        plot_u_matrix,
        run_suite,
    )
    from dendsom_avalanche.learners import (
        KLDA,
        RSOM,
        SOM,
        BatchSOM,
        DendSOM,
        DynamicCompetitive,
        DynamicGNG,
        DynamicSOM,
        FeCAM,
        NearestClassMean,
        PMIClassifier,
        PooledSOMClassifier,
        RanPAC,
        StreamingLDA,
        load_model,
    )

__all__ = [
    "KLDA",
    "RSOM",
    "SOM",
    "BatchSOM",
    "DendSOM",
    "DynamicCompetitive",
    "DynamicGNG",
    "DynamicSOM",
    "FeCAM",
    "NearestClassMean",
    "PMIClassifier",
    "PooledSOMClassifier",
    "RanPAC",
    "StreamingLDA",
    "check_method",
    "extract_features",
    "load_model",
    "load_predictions",
    "paper_table",
    "plot_confusion",
    "plot_curve",
    "plot_prototypes",
    "plot_sweep",
    "plot_u_matrix",
    "run_suite",
]


def __getattr__(name: str) -> Any:
    # Everything loads on first use, so that the command line starts without Numba.
    if name in __all__:
        package = "api" if name.islower() and name != "load_model" else "learners"
        return getattr(import_module(f"{__name__}.{package}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
