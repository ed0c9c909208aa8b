from importlib.metadata import EntryPoint, entry_points

import pytest

from dendsom_avalanche import builtin, methods
from dendsom_avalanche.registry import Registry
from dendsom_avalanche.registry.index import make_index, read_index

HEAD = """
from dendsom_avalanche.registry import *
@hookimpl
def dendsom_methods():
    yield Method(name="mine", build=print)
"""


@pytest.fixture
def registry_with(tmp_path, monkeypatch):
    def make(source):
        module = f"plugin_{abs(hash(source))}"
        (tmp_path / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        installed = entry_points(group="dendsom_avalanche")
        return Registry([*installed, EntryPoint("guest", module, "dendsom_avalanche")])

    return make


def test_a_plugin_adds_its_declarations(registry_with):
    registry = registry_with(HEAD)
    assert registry.failures == []
    assert {"mine", "dendsom", "ewc"} <= set(registry.methods)


def test_without_entry_points_there_are_no_built_ins():
    assert list(map(len, Registry([]).catalogues.values())) == [0] * 7


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        ("import no_such_library", "No module named 'no_such_library'"),
        ("raise SystemExit(3)", "SystemExit"),
        ("    yield Method(name='ewc', build=print)", "'ewc' is taken by dendsom-avalanche"),
        ("@hookimpl\ndef dendsom_metrics(): 1 / 0", "ZeroDivisionError"),
        ("@hookimpl\ndef dendsom_metrics(): return ['x']", "not a Metric"),
        ("@hookimpl\ndef dendsom_metric(): return []", "unknown hook 'dendsom_metric'"),
    ],
)
def test_a_broken_plugin_is_named_and_leaves_nothing_behind(registry_with, tail, cause):
    registry = registry_with(HEAD + tail)
    [failure] = registry.failures
    assert "'guest'" in failure
    assert cause in failure
    assert "mine" not in registry.methods
    assert {"dendsom", "ewc"} <= set(registry.methods)


@pytest.mark.parametrize("package", [builtin, methods])
def test_the_index_is_up_to_date(package):
    assert read_index(package) == make_index(package), "run `make index`"
