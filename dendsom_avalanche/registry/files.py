"""A plugin that is one .py file. It travels to workers as text."""

import hashlib
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from dendsom_avalanche.errors import InputError


class PluginFile(NamedTuple):
    path: str
    source: bytes

    @classmethod
    def read(cls, path: str) -> "PluginFile":
        try:
            return cls(path, Path(path).expanduser().read_bytes())
        except OSError as error:
            raise InputError(f"cannot read the plugin {path}: {error.strerror}") from error

    @property
    def module(self) -> str:
        """Named after the source, so that an edit makes another module, with other keys."""
        return f"plugin_{hashlib.sha256(self.source).hexdigest()[:16]}"

    def load(self) -> ModuleType:
        module = sys.modules[self.module] = ModuleType(self.module)
        module.__file__ = self.path
        exec(compile(self.source, self.path, "exec"), vars(module))
        return module
