"""Finds the installed plugins. One that fails is set aside whole, and the rest go on working."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Generic, NamedTuple, TypeVar

import pluggy

from dendsom_avalanche.errors import InputError, one_line, unknown
from dendsom_avalanche.registry import hooks
from dendsom_avalanche.registry.declarations import (
    Clusterer,
    DatasetSource,
    Declaration,
    Method,
    Metric,
    Protocol,
)
from dendsom_avalanche.registry.files import PluginFile

Kind = TypeVar("Kind", bound=Declaration)
_OWN_PACKAGE = "dendsom-avalanche"
_files: ContextVar[tuple[PluginFile, ...]] = ContextVar("plugin_files", default=())


class Origin(NamedTuple):
    package: str
    module: str


class Catalogue(dict[str, Kind], Generic[Kind]):
    """The declarations of one kind by name, and where each came from."""

    def __init__(self, kind: str, declaration: type[Kind]) -> None:
        self.kind, self.declaration = kind, declaration
        self.origins: dict[str, Origin] = {}

    def __missing__(self, name: str) -> Kind:
        raise self.unknown(name)

    def unknown(self, name: str) -> InputError:
        return unknown(self.kind, name, self)

    def origin(self, name: str) -> Origin:
        return self.origins[self[name].name]

    @contextmanager
    def calling(self, name: str) -> Iterator[None]:
        """Tell in one line whose fault it is if a declaration's own code raises."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            owner = f"the {self.kind} {name} of {self.origin(name).package}"
            raise InputError(f"{owner} failed: {one_line(error)}") from error

    def vet(self, offers: list[Any], origin: Origin) -> None:
        origins = dict(self.origins)
        for offer in offers:
            if not isinstance(offer, self.declaration):
                raise InputError(f"it offers {offer!r}, not a {self.declaration.__name__}")
            if offer.name in origins:
                owner = origins[offer.name].package
                raise InputError(f"the {self.kind} name {offer.name!r} is taken by {owner}")
            origins[offer.name] = origin


class Registry:
    def __init__(self, plugins: list[EntryPoint], files: tuple[PluginFile, ...] = ()) -> None:
        self.files = files
        self.methods = Catalogue("method", Method)
        self.clusterers = Catalogue("clusterer", Clusterer)
        self.datasets = Catalogue("dataset", DatasetSource)
        self.protocols = Catalogue("protocol", Protocol)
        self.metrics = Catalogue("metric", Metric)
        self.failures: list[str] = []
        for plugin in plugins:
            origin = _origin(plugin)
            try:
                self._add(plugin.load(), origin)
            except (Exception, SystemExit) as error:
                self.failures.append(
                    f"plugin {plugin.name!r} of {origin.package} was not loaded: {one_line(error)}"
                )
        # These were asked for by name, so there is no going on without them.
        for file in {file.module: file for file in files}.values():
            try:
                if not self._add(file.load(), Origin(file.path, file.module)):
                    raise InputError("it offers nothing; is a hook missing its @hookimpl?")
            except (Exception, SystemExit) as error:
                raise InputError(
                    f"cannot load the plugin {file.path}: {one_line(error)}"
                ) from error

    @property
    def catalogues(self) -> list[Catalogue[Any]]:
        return [self.methods, self.clusterers, self.datasets, self.protocols, self.metrics]

    def contenders(self, protocol: str) -> Catalogue[Any]:
        """The methods or the clusterers: whichever a protocol is for."""
        return self.clusterers if self.protocols[protocol].clustering else self.methods

    def _add(self, plugin: object, origin: Origin) -> bool:
        """Return whether it offered anything."""
        # A manager of its own, so that a failure leaves nothing half registered.
        manager = pluggy.PluginManager(hooks.PROJECT)
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        manager.check_pending()
        offered = []
        for catalogue in self.catalogues:
            results = getattr(manager.hook, f"dendsom_{catalogue.kind}s")()
            offered.append([offer for result in results for offer in result])
            catalogue.vet(offered[-1], origin)
        for catalogue, offers in zip(self.catalogues, offered, strict=True):
            for offer in offers:
                catalogue[offer.name], catalogue.origins[offer.name] = offer, origin
        return any(offered)


def installed() -> Registry:
    """Everything in the entry-point group, and in the plugin files that are in use."""
    return _registry(_files.get())


@contextmanager
def plugin_files(files: Sequence[PluginFile]) -> Iterator[None]:
    """Count some files as installed for a while."""
    token = _files.set(tuple(files))
    try:
        yield
    finally:
        _files.reset(token)


@lru_cache(maxsize=8)
def _registry(files: tuple[PluginFile, ...]) -> Registry:
    """Built-in names come first, and so cannot be taken."""

    def precedence(plugin: EntryPoint) -> tuple[bool, Origin]:
        return _origin(plugin).package != _OWN_PACKAGE, _origin(plugin)

    return Registry(sorted(entry_points(group=hooks.PROJECT), key=precedence), files)


def _origin(plugin: EntryPoint) -> Origin:
    return Origin(plugin.dist.name if plugin.dist else plugin.module, plugin.module)
