"""`dendsom new-plugin`: a package to start from."""

import re
from importlib.resources import files
from pathlib import Path
from string import Template

from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.registry import installed
from dendsom_avalanche.runner.entries import EVERY_METHOD

# For each kind of method, the template of each module. The last has the code to replace.
_MODULES = {
    "classifier": {"__init__.py": "declare_classifier.py", "classifier.py": "classifier.py"},
    "gradient": {"__init__.py": "gradient.py"},
}
_OTHER_FILES = "README.md", "pyproject.toml", "tests/test_method.py"


def write_plugin(name: str, parent: Path, kind: str = "classifier") -> Path:
    if kind not in _MODULES:
        raise unknown("kind", kind, _MODULES)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError(f"a plugin's name is letters, digits and hyphens, as in my-som: {name!r}")
    package, folder = "dendsom_" + name.lower().replace("-", "_"), parent / name
    if name in installed().methods or name == EVERY_METHOD or package == "dendsom_avalanche":
        raise InputError(f"the name {name!r} is taken")
    if folder.exists():
        raise InputError(f"{folder} exists already")
    templates = {f"{package}/{module}": template for module, template in _MODULES[kind].items()}
    templates |= {path: Path(path).name for path in _OTHER_FILES}
    fields = {"name": name, "package": package, "module": list(_MODULES[kind])[-1]}
    for path, template in templates.items():
        text = files(__package__).joinpath("template", f"{template}.template").read_text()
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(Template(text).substitute(fields))
    return folder
