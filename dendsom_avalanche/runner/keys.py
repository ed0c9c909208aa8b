"""A run's key: if it is the same, running again would give the same result."""

import hashlib
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from dendsom_avalanche.experiments.kinds import experiment_kind
from dendsom_avalanche.records import Entry, Setting, canonical
from dendsom_avalanche.registry import installed

LIBRARIES = ("avalanche-lib", "numba", "numpy", "scikit-learn", "scipy", "torch")

_PACKAGE = __name__.partition(".")[0]
_NO_EFFECT_ON_RESULTS = ("api", "cli", "report")


class Versions(dict[str, str]):
    """Each library's version, and a digest of each package's source when first asked for."""

    def __init__(self) -> None:
        super().__init__(library_versions())

    def __missing__(self, package: str) -> str:
        return self.setdefault(package, _source_digest(package))

    def used_by(self, setting: Setting, entry: Entry, metrics: Iterable[str]) -> dict[str, str]:
        """Return the versions of the libraries and packages that compute a row."""
        registry = installed()
        modules = [
            registry.protocols.module_of(setting.protocol),
            experiment_kind(setting.protocol).methods.module_of(entry.method),
            *map(registry.metrics.module_of, metrics),
        ]
        if (network := str(entry.parameters.get("network"))) in registry.networks:
            modules.append(registry.networks.module_of(network))
        packages = (module.partition(".")[0] for module in modules)
        return {name: self[name] for name in (*LIBRARIES, _PACKAGE, *packages)}

    def row_key(
        self, setting: Setting, entry: Entry, metrics: list[str], device: str, features_key: str
    ) -> str:
        """What the keys of a row's seeds have in common."""
        row = [setting.identity, entry.identity, entry.search and entry.search.model_dump()]
        parts = [row, sorted(metrics), device, features_key, self.used_by(setting, entry, metrics)]
        return hashlib.sha256(canonical(parts).encode()).hexdigest()[:24]


@cache
def library_versions() -> dict[str, str]:
    return {library: version(library) for library in LIBRARIES}


def _source_digest(package: str) -> str:
    module = sys.modules[package]
    if module.__spec__ is None:  # A plugin file, whose module is named after its source.
        return package
    files = [
        file
        for folder in map(Path, getattr(module, "__path__", []))
        for file in sorted(folder.rglob("*"))
        if file.suffix in (".py", ".cu", ".cuh")
        if package != _PACKAGE or file.relative_to(folder).parts[0] not in _NO_EFFECT_ON_RESULTS
    ] or [Path(str(module.__file__))]
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, files))).hexdigest()[:16]
