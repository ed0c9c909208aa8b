"""Finds the installed plugins. One that fails to load is left out, and the others still work."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from types import ModuleType
from typing import Any

from dendsom_avalanche.errors import InputError, one_line, unknown
from dendsom_avalanche.registry.declarations import (
    Clusterer,
    DatasetSource,
    Encoder,
    Method,
    Metric,
    Network,
    Protocol,
)
from dendsom_avalanche.registry.files import PluginFile
from dendsom_avalanche.registry.hooks import PROJECT, declarations_of
from dendsom_avalanche.registry.index import Listing, read_index

_OWN_PACKAGE = "dendsom-avalanche"
_files: ContextVar[tuple[PluginFile, ...]] = ContextVar("plugin_files", default=())


class Catalogue[T](Mapping[str, T]):
    """The declarations of one kind, by name. Those of an index are imported on first use."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.listings: dict[str, Listing] = {}
        self.packages: dict[str, str] = {}
        self._loaded: dict[str, Any] = {}

    def __getitem__(self, name: str) -> T:
        if name not in self._loaded:
            module = self.module_of(name)
            with self.wrap_errors(name):
                declarations = declarations_of(import_module(module))
                self._loaded[name] = {(k, d.name): d for k, d in declarations}[self.kind, name]
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self.listings

    def __iter__(self) -> Iterator[str]:
        return iter(self.listings)

    def __len__(self) -> int:
        return len(self.listings)

    def add(self, listing: Listing, package: str, declaration: T | None) -> None:
        self.listings[listing.name], self.packages[listing.name] = listing, package
        if declaration is not None:
            self._loaded[listing.name] = declaration

    def module_of(self, name: str) -> str:
        if name not in self:
            raise self.unknown(name)
        return self.listings[name].module

    def unknown(self, name: str) -> InputError:
        return unknown(self.kind, name, self)

    @contextmanager
    def wrap_errors(self, name: str) -> Iterator[None]:
        """Turn an exception from a declaration's code into one line that names its package."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            owner = f"the {self.kind} {name} of {self.packages[name]}"
            raise InputError(f"{owner} failed: {one_line(error)}") from error


class Registry:
    """What some entry points and plugin files declare."""

    def __init__(self, plugins: list[EntryPoint], files: tuple[PluginFile, ...] = ()) -> None:
        self.files = files
        self.methods = Catalogue[Method]("method")
        self.clusterers = Catalogue[Clusterer]("clusterer")
        self.networks = Catalogue[Network]("network")
        self.encoders = Catalogue[Encoder]("encoder")
        self.datasets = Catalogue[DatasetSource]("dataset")
        self.protocols = Catalogue[Protocol]("protocol")
        self.metrics = Catalogue[Metric]("metric")
        self.catalogues: dict[str, Catalogue[Any]] = {
            each.kind: each for each in vars(self).values() if isinstance(each, Catalogue)
        }
        self.failures: list[str] = []
        for plugin in plugins:
            package = _package_of(plugin)
            try:
                self._add(plugin.load(), plugin.module, package)
            except (Exception, SystemExit) as error:
                self.failures.append(
                    f"plugin {plugin.name!r} of {package} was not loaded: {one_line(error)}"
                )
        # The user named these files, so an error in one stops the command.
        for file in {file.module: file for file in files}.values():
            try:
                if not self._add(file.load(), file.module, file.path):
                    raise InputError("it declares nothing; is a hook missing its @hookimpl?")
            except (Exception, SystemExit) as error:
                raise InputError(
                    f"cannot load the plugin {file.path}: {one_line(error)}"
                ) from error

    def _add(self, plugin: ModuleType, module: str, package: str) -> bool:
        """Add all of a plugin's declarations, or none. Return whether it has any."""
        if (listings := read_index(plugin)) is not None:
            entries: list[tuple[Listing, Any]] = [(listing, None) for listing in listings]
        else:
            entries = [(Listing.of(k, each, module), each) for k, each in declarations_of(plugin)]
        owners = {kind: dict(catalogue.packages) for kind, catalogue in self.catalogues.items()}
        for (kind, name, *_), _ in entries:
            if name in owners[kind]:
                raise InputError(f"the {kind} name {name!r} is taken by {owners[kind][name]}")
            owners[kind][name] = package
        for listing, declaration in entries:
            self.catalogues[listing.kind].add(listing, package, declaration)
        return bool(entries)


def installed() -> Registry:
    """Everything in the entry-point group, and in the plugin files that are in use."""
    return _registry(_files.get())


@contextmanager
def plugin_files(files: Sequence[PluginFile]) -> Iterator[None]:
    """Treat some files as installed, inside the block."""
    token = _files.set(tuple(files))
    try:
        yield
    finally:
        _files.reset(token)


@lru_cache(maxsize=8)
def _registry(files: tuple[PluginFile, ...]) -> Registry:
    """Built-in names come first, and so cannot be taken."""

    def precedence(plugin: EntryPoint) -> tuple[bool, str, str]:
        return _package_of(plugin) != _OWN_PACKAGE, _package_of(plugin), plugin.module

    return Registry(sorted(entry_points(group=PROJECT), key=precedence), files)


def _package_of(plugin: EntryPoint) -> str:
    return plugin.dist.name if plugin.dist else plugin.module
