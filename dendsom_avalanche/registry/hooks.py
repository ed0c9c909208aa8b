"""The pluggy hooks. A plugin implements any of them, and returns or yields its declarations."""

from collections.abc import Iterable

import pluggy

from dendsom_avalanche.registry.declarations import (
    Clusterer,
    DatasetSource,
    Method,
    Metric,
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
def dendsom_datasets() -> Iterable[DatasetSource]:
    raise NotImplementedError


@_hookspec
def dendsom_protocols() -> Iterable[Protocol]:
    raise NotImplementedError


@_hookspec
def dendsom_metrics() -> Iterable[Metric]:
    raise NotImplementedError
