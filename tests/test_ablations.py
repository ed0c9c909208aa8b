from pathlib import Path

from dendsom_avalanche.registry import PluginFile, plugin_files
from tests.factories import run_here

FILE = str(Path(__file__).parents[1] / "benchmarks/pooled/ablations.py")


def test_each_ablation_learns_and_is_another_model():
    with plugin_files([PluginFile.read(FILE)]):
        ends = run_here(methods=["pooled-som", FILE], scenarios="class", protocol={"tasks": 2})
    assert [result.scores["accuracy"] > 85 for _, result in ends] == [True] * 4
    assert len({str(result.accuracy_matrix) for _, result in ends}) == 4
