"""The pluggy hooks. A plugin implements any of them, and returns or yields its declarations."""

import sys
from collections.abc import Iterable
from types import ModuleType

import pluggy

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.registry.declarations import (
    Clusterer,
    DatasetSource,
    Declaration,
    Encoder,
    Method,
    Metric,
    Network,
    Protocol,
)

PROJECT = "dendsom_avalanche"

hookimpl = pluggy.HookimplMarker(PROJECT)
_hookspec = pluggy.HookspecMarker(PROJECT)


@_hookspec
def dendsom_methods() -> Iterable[Method]:
    raise NotImplementedError


@_hookspec
def dendsom_clusterers() -> Iterable[Clusterer]:
    raise NotImplementedError


@_hookspec
def dendsom_networks() -> Iterable[Network]:
    raise NotImplementedError


@_hookspec
def dendsom_encoders() -> Iterable[Encoder]:
    raise NotImplementedError


@_hookspec
def dendsom_datasets() -> Iterable[DatasetSource]:
    raise NotImplementedError


@_hookspec
def dendsom_protocols() -> Iterable[Protocol]:
    raise NotImplementedError


@_hookspec
def dendsom_metrics() -> Iterable[Metric]:
    raise NotImplementedError


KINDS: dict[str, type[Declaration]] = {
    "method": Method,
    "clusterer": Clusterer,
    "network": Network,
    "encoder": Encoder,
    "dataset": DatasetSource,
    "protocol": Protocol,
    "metric": Metric,
}


def declarations_of(plugin: ModuleType) -> list[tuple[str, Declaration]]:
    """Call a module's hooks, and return each declaration with its kind."""
    # Each plugin has its own manager, so that a failure leaves nothing half registered.
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(sys.modules[__name__])
    manager.register(plugin)
    manager.check_pending()
    declarations = [
        (kind, declaration)
        for kind in KINDS
        for result in getattr(manager.hook, f"dendsom_{kind}s")()
        for declaration in result
    ]
    for kind, declaration in declarations:
        if not isinstance(declaration, KINDS[kind]):
            raise InputError(f"it declares {declaration!r}, not a {KINDS[kind].__name__}")
    return declarations
