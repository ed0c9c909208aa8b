"""A run's key: if it is the same, running again would give the same result."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version

from dendsom_avalanche.experiments.kinds import experiment_kind
from dendsom_avalanche.records import Entry, Setting, canonical
from dendsom_avalanche.registry import installed
from dendsom_avalanche.runner import problems
from dendsom_avalanche.runner.code import LIBRARIES, Code


class Versions(dict[str, str]):
    """Each library's version, and a digest of each module's code when first asked for."""

    def __init__(self) -> None:
        super().__init__(library_versions())
        self._code = Code()

    def __missing__(self, module: str) -> str:
        file = next((file for file in installed().files if file.module == module), None)
        return self.setdefault(module, self._code.digest(module, file))

    def used_by(self, setting: Setting, entry: Entry) -> dict[str, str]:
        """Return the versions of the libraries and modules that train and test a row."""
        registry, kind = installed(), experiment_kind(setting.protocol)
        modules = [
            problems.__name__,
            kind.entry_point.partition(":")[0],
            registry.protocols.module_of(setting.protocol),
            kind.methods.module_of(entry.method),
        ]
        if (network := str(entry.parameters.get("network"))) in registry.networks:
            modules.append(registry.networks.module_of(network))
        return {name: self[name] for name in (*LIBRARIES, *modules)}

    def of_metrics(self, metrics: Iterable[str]) -> dict[str, str]:
        """Metrics are not in the key, since they can be computed again without training."""
        return {name: self[installed().metrics.module_of(name)] for name in metrics}

    def row_key(self, setting: Setting, entry: Entry, device: str, features_key: str) -> str:
        """What the keys of a row's seeds have in common."""
        row = [setting.identity, entry.identity, entry.search and entry.search.model_dump()]
        parts = [row, device, features_key, self.used_by(setting, entry)]
        return hashlib.sha256(canonical(parts).encode()).hexdigest()[:24]


@cache
def library_versions() -> dict[str, str]:
    return {library: version(library) for library in LIBRARIES}
