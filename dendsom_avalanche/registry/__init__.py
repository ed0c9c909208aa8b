"""The plugin API: everything that a plugin needs is imported from here."""

from dendsom_avalanche.data import Dataset, Part, Stream
from dendsom_avalanche.errors import InputError, Unsuitable
from dendsom_avalanche.metrics.continual import Evaluation
from dendsom_avalanche.registry.declarations import (
    BUDGET_BATCH,
    SCENARIOS,
    Clusterer,
    Contender,
    Context,
    DatasetSource,
    Method,
    Metric,
    Parameters,
    Problem,
    Protocol,
)
from dendsom_avalanche.registry.files import PluginFile
from dendsom_avalanche.registry.hooks import hookimpl
from dendsom_avalanche.registry.loading import Registry, installed, plugin_files

__all__ = [
    "BUDGET_BATCH",
    "SCENARIOS",
    "Clusterer",
    "Contender",
    "Context",
    "Dataset",
    "DatasetSource",
    "Evaluation",
    "InputError",
    "Method",
    "Metric",
    "Parameters",
    "Part",
    "PluginFile",
    "Problem",
    "Protocol",
    "Registry",
    "Stream",
    "Unsuitable",
    "hookimpl",
    "installed",
    "plugin_files",
]
