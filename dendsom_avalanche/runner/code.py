"""Hashes the code that a module can run: its own, and that of the modules that it imports.

Libraries count by their versions. Nothing is imported here.
"""

import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec, resolve_name
from pathlib import Path

from dendsom_avalanche.registry import PluginFile
from dendsom_avalanche.source import Import, Summary, summarize

LIBRARIES = ("avalanche-lib", "numba", "numpy", "scikit-learn", "scipy", "torch")
"""Those that every run's key covers."""

_OWN = __name__.partition(".")[0]
_THEIR_MODULES = {"avalanche", "numba", "numpy", "pydantic", "scipy", "sklearn", "torch"}
_NO_EFFECT_ON_RESULTS = tuple(
    f"{_OWN}.{name}." for name in ("api", "cli", "report", "learners.loading")
)
_DATA_SUFFIXES = {".c", ".cpp", ".cu", ".cuh", ".json", ".pyx", ".so", ".toml", ".yaml", ".yml"}
_NOT_DATA = {"index.json", "tuned.json"}  # The parameters that they give are in the key anyway.


class Code:
    """Reads each file once, so that one command sees one state of the code."""

    def __init__(self) -> None:
        self._summary, self._data = cache(_read_summary), cache(_data_digest)
        self._file = cache(_file_of)

    def digest(self, module: str, plugin_file: PluginFile | None = None) -> str:
        parts: dict[str, str] = {}
        if plugin_file:  # Its module is named after its code, and that of the modules beside it.
            parts[module], pending = "", [*self._imported(plugin_file.summary, module)]
            pending += self._whole(_OWN) if plugin_file.summary.is_dynamic else []
        else:
            pending = [module]
        own_packages = {module.partition(".")[0], _OWN}
        while pending:
            if (name := pending.pop()) in parts or f"{name}.".startswith(_NO_EFFECT_ON_RESULTS):
                continue
            package = name.partition(".")[0]
            if not (file := self._file(name)):
                parts[name] = ""
            elif package not in own_packages and "site-packages" in file.parts:
                parts[name] = _library_version(package)
            else:
                parts[name] = self._summary(file).digest
                if name != package or file.stem == "__init__":
                    parts[name] += self._data(file.parent)
                pending += self._dependencies(name, file)
        return hashlib.sha256(repr(sorted(parts.items())).encode()).hexdigest()[:16]

    def _dependencies(self, name: str, file: Path) -> Iterator[str]:
        summary, package = self._summary(file), name.partition(".")[0]
        parent = name.rpartition(".")[0]
        imported = self._imported(summary, name if file.stem == "__init__" else parent)
        if package == _OWN:
            yield from (each for each in imported if each.partition(".")[0] == _OWN)
            return
        yield from imported
        yield from [parent] if parent else []  # Its `__init__.py` runs too, and may patch things.
        if summary.is_dynamic:
            yield from [*self._whole(package), *self._whole(_OWN)]

    def _imported(self, summary: Summary, package: str) -> Iterator[str]:
        for module, name in summary.imports:
            try:
                module = resolve_name(module, package)
            except ImportError:  # It has too many dots, so it never runs.
                continue
            top = module.partition(".")[0]
            if top not in sys.stdlib_module_names and top not in _THEIR_MODULES:
                yield self._source_of(Import(module, name))

    def _source_of(self, imported: Import) -> str:
        """Follow a name through our `__init__.py` files, which import more than it needs."""
        module, name = imported
        if name and self._file(submodule := f"{module}.{name}"):
            return submodule
        file = self._file(module) if module.partition(".")[0] == _OWN else None
        for other in self._summary(file).imports if file and file.stem == "__init__" else ():
            if name and other.name == name:
                return self._source_of(other)
        return module

    def _whole(self, package: str) -> list[str]:
        if not (file := self._file(package)) or file.stem != "__init__":
            return []
        paths = (path.relative_to(file.parents[1]) for path in file.parent.rglob("*.py"))
        return [".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths]


def _file_of(module: str) -> Path | None:
    top, *rest = module.split(".")
    try:
        spec = find_spec(top)
    except ValueError:  # It is in `sys.modules`, but came from no file.
        return None
    if not spec:
        return None
    if not rest:
        return Path(spec.origin) if spec.origin and spec.has_location else None
    for folder in spec.submodule_search_locations or []:
        for file in Path(folder, *rest, "__init__.py"), Path(folder, *rest[:-1], f"{rest[-1]}.py"):
            if file.is_file():
                return file
    return None


def _read_summary(file: Path) -> Summary:
    return summarize(file.read_bytes())


def _data_digest(folder: Path) -> str:
    """Hash a package's files of settings and of other languages."""
    files = (f for f in folder.iterdir() if f.suffix in _DATA_SUFFIXES and f.name not in _NOT_DATA)
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, sorted(files)))).hexdigest()


@cache
def _library_version(package: str) -> str:
    return " ".join(map(version, sorted(_distributions().get(package, []))))


_distributions = cache(packages_distributions)
