"""A plugin that is one .py file. Workers are sent its source."""

import hashlib
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.registry.hooks import PROJECT
from dendsom_avalanche.source import Summary, summarize


class PluginFile(NamedTuple):
    path: str
    source: bytes
    module: str
    """A digest of its code and its local imports, so that an edit changes its runs' keys."""
    summary: Summary
    """Of all that code. Its imports are those from elsewhere."""
    neighbours: tuple[str, ...]
    """The files of the modules beside it that it imports."""

    @classmethod
    def read(cls, path: str) -> PluginFile:
        file, sources = Path(path).expanduser(), dict[Path, bytes]()
        try:
            _gather(file, file.parent, sources)
        except OSError as error:
            raise InputError(f"cannot read the plugin {path}: {error.strerror}") from error
        digests, imports, dynamic = zip(*map(summarize, sources.values()), strict=True)
        digest = hashlib.sha256(" ".join(digests).encode()).hexdigest()
        local = {
            "",
            *(each.relative_to(file.parent).parts[0].removesuffix(".py") for each in sources),
        }
        others = tuple(
            i for each in imports for i in each if i.module.partition(".")[0] not in local
        )
        neighbours = tuple(str(each.absolute()) for each in sources if each != file)
        summary = Summary(digest, others, any(dynamic))
        return cls(str(file), sources[file], f"plugin_{digest[:16]}", summary, neighbours)

    def load(self) -> ModuleType:
        if (folder := str(Path(self.path).absolute().parent)) not in sys.path:
            sys.path.append(folder)
        for name, loaded in list(sys.modules.items()) if self.neighbours else ():
            if (
                name != "__main__"
                and getattr(loaded, "__dict__", {}).get("__file__") in self.neighbours
            ):
                del sys.modules[name]  # It may have been edited since a notebook imported it.
        module = sys.modules[self.module] = ModuleType(self.module)
        module.__file__ = self.path
        exec(compile(self.source, self.path, "exec"), vars(module))
        return module


def _gather(file: Path, folder: Path, sources: dict[Path, bytes]) -> None:
    """Add a file's source, and that of the modules and packages in `folder` that it imports."""
    sources[file] = file.read_bytes()
    names = [each.module for each in summarize(sources[file]).imports]
    for name in sorted({name.partition(".")[0] for name in names} - {PROJECT, ""}):
        for neighbour in [*folder.glob(f"{name}.py"), *sorted(folder.glob(f"{name}/**/*.py"))]:
            if neighbour not in sources:
                _gather(neighbour, folder, sources)
