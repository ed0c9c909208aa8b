"""Finds the installed plugins. One that fails is set aside whole, and the rest go on working."""

from functools import cache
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

Kind = TypeVar("Kind", bound=Declaration)
_OWN_PACKAGE = "dendsom-avalanche"


class Origin(NamedTuple):
    package: str
    module: str


class Catalogue(dict[str, Kind], Generic[Kind]):
    """The declarations of one kind by name, and where each came from."""

    def __init__(self, kind: str, declaration: type[Kind]) -> None:
        self.kind, self.declaration = kind, declaration
        self.origins: dict[str, Origin] = {}

    def __missing__(self, name: str) -> Kind:
        raise unknown(self.kind, name, self)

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
    def __init__(self, plugins: list[EntryPoint]) -> None:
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

    @property
    def catalogues(self) -> list[Catalogue[Any]]:
        return [self.methods, self.clusterers, self.datasets, self.protocols, self.metrics]

    def contenders(self, protocol: str) -> Catalogue[Any]:
        """The methods or the clusterers: whichever a protocol is for."""
        return self.clusterers if self.protocols[protocol].clustering else self.methods

    def module_of(self, declaration: Declaration) -> str:
        """The plugin module that offered a declaration."""
        catalogue = next(c for c in self.catalogues if isinstance(declaration, c.declaration))
        return catalogue.origins[declaration.name].module

    def _add(self, plugin: object, origin: Origin) -> None:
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


@cache
def installed() -> Registry:
    """Everything in the entry-point group. Built-in names come first, and so cannot be taken."""

    def precedence(plugin: EntryPoint) -> tuple[bool, Origin]:
        return _origin(plugin).package != _OWN_PACKAGE, _origin(plugin)

    return Registry(sorted(entry_points(group=hooks.PROJECT), key=precedence))


def _origin(plugin: EntryPoint) -> Origin:
    return Origin(plugin.dist.name if plugin.dist else plugin.module, plugin.module)
