from pathlib import Path
from unittest.mock import patch

from benchmarks.leaderboard import shared_generators
from dendsom_avalanche import run_suite
from dendsom_avalanche.runner.store import read_records
from dendsom_avalanche.strategies.baselines.dgr import Generator


def test_sharing_generators_changes_no_accuracy(tmp_path, monkeypatch):
    suite = tmp_path / "suite.toml"
    suite.write_text(
        "budget = 12\nscenarios = ['domain', 'class']\nprotocol.tasks = 3\nmethods = ["
        "{name = 'dgr', parameters.hidden = 16}, {name = 'dgr-distill', parameters.hidden = 16}]"
    )
    monkeypatch.setattr(shared_generators, "SUITE", suite)
    with patch.object(Generator, "learn", autospec=True, side_effect=Generator.learn) as learn:
        shared_generators.main(0, Path(), tmp_path / "shared")
    assert learn.call_count == 3 * 12
    run_suite(suite, out=tmp_path / "plain")
    shared, plain = (
        {r.run.key: r.result.accuracy_matrix for r in read_records([tmp_path / out])}
        for out in ("shared", "plain")
    )
    assert len(shared) == 4
    assert shared == plain
