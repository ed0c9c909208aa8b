"""A package's index.json, which lists what its modules declare without importing them.

A method's module imports torch, which takes seconds. With an index, it is imported only when one
of its declarations is used. `python -m dendsom_avalanche.registry PACKAGE` writes it.
"""

import json
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import NamedTuple

from dendsom_avalanche.registry.declarations import BaseMethod, Declaration
from dendsom_avalanche.registry.hooks import declarations_of


class Listing(NamedTuple):
    """What is known of a declaration before its module is imported."""

    kind: str
    name: str
    module: str
    description: list[str]
    on_request: bool
    presets: list[str]

    @classmethod
    def of(cls, kind: str, declaration: Declaration, module: str) -> Listing:
        on_request, presets = False, []
        if isinstance(declaration, BaseMethod):
            on_request, presets = declaration.on_request, list(declaration.presets)
        return cls(kind, declaration.name, module, declaration.description(), on_request, presets)


def read_index(plugin: ModuleType) -> list[Listing] | None:
    """Return None unless the plugin is a package with an index."""
    for folder in getattr(plugin, "__path__", []):
        if (file := Path(folder, "index.json")).exists() and not declarations_of(plugin):
            return [Listing(**entry) for entry in json.loads(file.read_text("utf-8"))]
    return None


def make_index(package: ModuleType) -> list[Listing]:
    """Import each module of a package, and list what it declares."""
    return [
        Listing.of(kind, declaration, module.name)
        for module in iter_modules(package.__path__, f"{package.__name__}.")
        for kind, declaration in declarations_of(import_module(module.name))
    ]


def write_index(package: ModuleType) -> None:
    lines = (json.dumps(listing._asdict(), ensure_ascii=False) for listing in make_index(package))
    Path(package.__path__[0], "index.json").write_text(f"[\n{',\n'.join(lines)}\n]\n", "utf-8")
