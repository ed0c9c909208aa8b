"""The examples in the manual run as written."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from dendsom_avalanche.data import Dataset
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.suite import Suite

ROOT = Path(__file__).parents[1]


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


@pytest.mark.parametrize("page", ["README.md", "docs/pooled-som.md"])
def test_estimators(page, capsys):
    exec(example(page, "python"), {})
    assert float(capsys.readouterr().out) > 0.85


def test_a_papers_table_and_plot(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(example("docs/paper.md", "python"), {})
    assert "| slda† | **9" in capsys.readouterr().out
    assert (tmp_path / "curve.pdf").exists()


def test_measuring_a_map(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(example("docs/learners.md", "python"), {})
    assert 1 < float(capsys.readouterr().out.split()[0]) < 1.5
    assert (tmp_path / "u-matrix.png").exists()


def test_an_encoder_of_ones_own(dendsom):
    source = re.search(
        "```python\n(# histogram.py.*?)```", (ROOT / "docs/features.md").read_text(), re.S
    )
    (dendsom.folder / "histogram.py").write_text(source[1])
    dendsom("run --plugin histogram.py --features histogram --method ncm --scenario task")
    assert dendsom.accuracies()["ncm", "task"] > 55


def test_the_readmes_table_is_the_leaderboards():
    rows = re.findall(r"^(\| \d+ \| \S+ \| \S+ ± \S+ \|)", (ROOT / "README.md").read_text(), re.M)
    page = (ROOT / "leaderboard/README.md").read_text().replace("\N{NO-BREAK SPACE}", " ")
    assert rows
    assert all(row in page for row in rows)


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), ROOT / "leaderboard/README.md"]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_suite_file():
    suite = Suite.parse(tomllib.loads(example("docs/running.md", "toml")), "suite")
    assert len(make_plan(suite, {}, Datasets(), 1).runs) == 2 * 3 * 3


def test_the_suite_with_shared_training(monkeypatch):
    labels = np.arange(300) % 100
    images = Dataset.from_samples(np.zeros((300, 3, 8, 8), np.uint8), labels)
    monkeypatch.setattr(Datasets, "_read", lambda *_: images)
    suite = Suite.parse(tomllib.loads(example("docs/suites.md", "toml")), "suite")
    runs = make_plan(suite, {}, Datasets(), 1).runs
    assert [(run.seed, run.entry.parameters["momentum"]) for run in runs] == [(1993, 0.9)] * 2
