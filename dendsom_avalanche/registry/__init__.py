"""The plugin API: everything that a plugin needs is imported from here."""

from dendsom_avalanche.data import Dataset, Part, Stream
from dendsom_avalanche.errors import InputError, Unsuitable
from dendsom_avalanche.metrics.continual import Evaluation
from dendsom_avalanche.registry.declarations import (
    BaseMethod,
    Clusterer,
    DatasetSource,
    Encoder,
    Grid,
    Method,
    Metric,
    Network,
    Protocol,
)
from dendsom_avalanche.registry.files import PluginFile
from dendsom_avalanche.registry.hooks import hookimpl
from dendsom_avalanche.registry.loading import Registry, installed, plugin_files
from dendsom_avalanche.registry.parameters import Parameters
from dendsom_avalanche.registry.problem import BUDGET_BATCH, SCENARIOS, Context, Problem

__all__ = [
    "BUDGET_BATCH",
    "SCENARIOS",
    "BaseMethod",
    "Clusterer",
    "Context",
    "Dataset",
    "DatasetSource",
    "Encoder",
    "Evaluation",
    "Grid",
    "InputError",
    "Method",
    "Metric",
    "Network",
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
