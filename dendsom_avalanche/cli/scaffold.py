"""`dendsom new-plugin`: a package to start from."""

import re
from importlib.resources import files
from pathlib import Path
from string import Template

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.registry import installed
from dendsom_avalanche.runner.entries import EVERY_METHOD


def write_plugin(name: str, parent: Path) -> Path:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError(f"a plugin's name is letters, digits and hyphens, as in my-som: {name!r}")
    package, folder = "dendsom_" + name.lower().replace("-", "_"), parent / name
    if name in installed().methods or name == EVERY_METHOD or package == "dendsom_avalanche":
        raise InputError(f"the name {name!r} is taken")
    if folder.exists():
        raise InputError(f"{folder} exists already")
    for place in (
        "README.md",
        "pyproject.toml",
        f"{package}/__init__.py",
        f"{package}/classifier.py",
        "tests/test_method.py",
    ):
        path = folder / place
        template = files(__package__).joinpath("template", f"{path.name}.template").read_text()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Template(template).substitute(name=name, package=package))
    return folder
