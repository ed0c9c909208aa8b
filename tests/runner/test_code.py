"""A run's key changes with the code that computes it, and with no other."""

import shutil
from importlib import invalidate_caches
from pathlib import Path

import pytest

import dendsom_avalanche
from dendsom_avalanche.registry import PluginFile
from dendsom_avalanche.runner import code
from dendsom_avalanche.runner.code import Code
from dendsom_avalanche.source import summarize

HARNESS = "runner.problems", "experiments.continual", "builtin.protocols"
METHODS = "ewc", "online_ewc", "replay", "dendsom", "pooled_som", "ranpac"


def test_comments_docstrings_and_layout_are_no_code():
    def digest(source):
        return summarize(source.encode()).digest

    plain = digest("def f(x):\n    return x + 1\n")
    assert digest('"""Doc."""\n\n# Why.\ndef f( x ):\n  "Doc."\n  return (x\n + 1)') == plain
    others = ["x + 1.0", "x + True", "x - 1", "1 + x", "x + '1'", "[x, 1]", "[[x], 1]", "[[x, 1]]"]
    assert len({plain, *(digest(f"def f(x):\n    return {each}\n") for each in others)}) == 9
    assert digest('"""a"""\nx = __doc__') != digest('"""b"""\nx = __doc__')


@pytest.fixture(scope="module")
def package_copy(tmp_path_factory):
    root = Path(dendsom_avalanche.__file__).parent
    copy = tmp_path_factory.mktemp("copy") / root.name
    return root, shutil.copytree(root, copy, ignore=shutil.ignore_patterns("__pycache__"))


@pytest.mark.parametrize(
    ("file", "redone"),
    [
        ("methods/replay.py", {"replay"}),
        ("methods/ewc.py", {"ewc", "online_ewc"}),
        ("strategies/gradient.py", {"ewc", "online_ewc", "replay"}),
        ("learners/random_features.py", {"ranpac"}),
        ("learners/discriminant.py", {"ranpac", "pooled_som"}),
        ("experiments/evaluation.py", set(METHODS)),
        ("data/split.py", set(METHODS)),
        ("report/cells.py", set()),
        ("runner/cluster.py", set()),
        ("data/own/delimited.py", set()),
    ],
)
def test_an_edit_redoes_the_methods_that_use_it(package_copy, monkeypatch, file, redone):
    def digests():
        reader = Code()
        shared = [reader.digest(f"dendsom_avalanche.{name}") for name in HARNESS]
        return {m: [*shared, reader.digest(f"dendsom_avalanche.methods.{m}")] for m in METHODS}

    root, copy = package_copy
    file_of = code._file_of
    monkeypatch.setattr(
        code,
        "_file_of",
        lambda m: (
            (f := file_of(m)) and copy / f.relative_to(root)
            if m.startswith(root.name)
            else file_of(m)
        ),
    )
    before, source = digests(), (copy / file).read_text()
    (copy / file).write_text(f"{source}\n# A comment.\n")
    assert digests() == before
    (copy / file).write_text(f"{source}\nEDITED = 1\n")
    assert {method for method, now in digests().items() if now != before[method]} == redone


def test_the_cuda_source_is_code_too(package_copy):
    folder = package_copy[1] / "kernels/cuda"
    before = code._data_digest(folder)
    (folder / "som.cu").write_text("")
    assert code._data_digest(folder) != before


FILES = {
    "lab/__init__.py": "from . import patches",
    "lab/patches.py": "",
    "lab/one.py": "def build():\n    from .deep.loss import loss\n    import lab_tools",
    "lab/two.py": "import importlib\nimportlib.import_module('lab.' + 'other')",
    "lab/other.py": "",
    "lab/settings.yaml": "",
    "lab/deep/__init__.py": "",
    "lab/deep/loss.py": "",
    "lab_tools.py": "",
    "study/mine.py": "import helper",
    "study/helper.py": "from lab.one import build",
    "study/unused.py": "",
}


@pytest.mark.parametrize(
    ("file", "redone"),
    [
        ("lab/other.py", {"two"}),
        ("lab/deep/loss.py", {"one", "two", "file"}),
        ("lab/deep/__init__.py", {"one", "two", "file"}),
        ("lab/patches.py", {"one", "two", "file"}),
        ("lab/settings.yaml", {"one", "two", "file"}),
        ("lab_tools.py", {"one", "two", "file"}),
        ("study/helper.py", {"file"}),
        ("study/unused.py", set()),
    ],
)
def test_a_plugins_code_is_all_that_it_can_reach(tmp_path, monkeypatch, file, redone):
    def digests():
        plugin = PluginFile.read(str(tmp_path / "study/mine.py"))
        modules = {name: Code().digest(f"lab.{name}") for name in ("one", "two")}
        return modules | {"file": Code().digest(plugin.module, plugin)}

    for name, source in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    invalidate_caches()
    before = digests()
    (tmp_path / file).write_text(f"{FILES[file]}\nEDITED = 1\n")
    assert {name for name, now in digests().items() if now != before[name]} == redone


def test_a_plugins_other_libraries_count_by_their_versions(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("import tqdm.auto")
    plugin = PluginFile.read(str(tmp_path / "mine.py"))
    before = Code().digest(plugin.module, plugin)
    monkeypatch.setattr(code, "_library_version", lambda _: "another")
    assert Code().digest(plugin.module, plugin) != before
