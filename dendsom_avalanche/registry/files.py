"""A plugin that is one .py file. Workers are sent its source."""

import ast
import hashlib
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.registry.hooks import PROJECT


class PluginFile(NamedTuple):
    path: str
    source: bytes
    module: str
    """A digest of its source and its local imports, so that an edit changes its runs' keys."""

    @classmethod
    def read(cls, path: str) -> PluginFile:
        file, sources = Path(path).expanduser(), dict[Path, bytes]()
        try:
            _gather(file, file.parent, sources)
        except OSError as error:
            raise InputError(f"cannot read the plugin {path}: {error.strerror}") from error
        digest = hashlib.sha256(b"\0".join(sources.values())).hexdigest()
        return cls(str(file), sources[file], f"plugin_{digest[:16]}")

    def load(self) -> ModuleType:
        if (folder := str(Path(self.path).absolute().parent)) not in sys.path:
            sys.path.append(folder)
        module = sys.modules[self.module] = ModuleType(self.module)
        module.__file__ = self.path
        exec(compile(self.source, self.path, "exec"), vars(module))
        return module


def _gather(file: Path, folder: Path, sources: dict[Path, bytes]) -> None:
    """Add a file's source, and that of the modules and packages in `folder` that it imports."""
    sources[file], names = file.read_bytes(), []
    with suppress(SyntaxError, ValueError):  # Loading it will say so.
        for node in ast.walk(ast.parse(sources[file])):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module:
                names.append(node.module)
    for name in sorted({name.partition(".")[0] for name in names} - {PROJECT}):
        for neighbour in [*folder.glob(f"{name}.py"), *sorted(folder.glob(f"{name}/**/*.py"))]:
            if neighbour not in sources:
                _gather(neighbour, folder, sources)
