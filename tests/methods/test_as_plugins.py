"""A built-in method uses nothing that a plugin cannot."""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest

from dendsom_avalanche import methods
from dendsom_avalanche.builtin import networks
from dendsom_avalanche.registry import PluginFile, installed, plugin_files
from tests.factories import run_here

FILES = sorted(Path(methods.__path__[0]).glob("[!_]*.py"))
NAMES = {installed().methods.module_of(name): name for name in installed().methods}
MANUAL = (Path(__file__).parents[2] / "docs/api.md").read_text()
QUICK = {"batch_size": 64, "epochs": 2, "hidden": 8, "latent": 2, "map_shape": 4}


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_renamed_copy_gives_the_same_accuracies(file, tmp_path, monkeypatch):
    monkeypatch.setattr(networks, "HIDDEN", 32)
    name = NAMES[f"{methods.__name__}.{file.stem}"]
    copy = tmp_path / "mine.py"
    copy.write_text(file.read_text().replace(f'"{name}"', '"mine"'))
    method = installed().methods[name]
    suite = {"scenarios": method.scenarios[-1], "protocol": {"tasks": 2}, "device": "cpu"}
    quick = {key: QUICK[key] for key in QUICK.keys() & method.parameters.model_fields}
    [(run, expected)] = run_here(methods=[{"name": name, "parameters": quick}], **suite)
    choice = {"name": str(copy), "parameters": run.entry.parameters}
    with plugin_files([PluginFile.read(str(copy))]):
        [(copied, result)] = run_here(methods=[choice], **suite)
    assert copied.entry.method == "mine"
    assert result.accuracy_matrix == expected.accuracy_matrix
    assert result.costs["stored_samples"] == expected.costs["stored_samples"]


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_it_imports_only_public_and_documented_names(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("dendsom_avalanche"):
            for alias in node.names:
                assert re.search(f"`{alias.name}[`(]", MANUAL), alias.name
                assert node.module in NAMES or alias.name in import_module(node.module).__all__
