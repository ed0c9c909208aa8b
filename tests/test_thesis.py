from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.thesis import page, reconstruction, tables
from benchmarks.thesis.findings import REPORTED
from dendsom_avalanche.runner.store import Store


@pytest.fixture(scope="module")
def findings():
    return page.findings()


def test_the_committed_page_is_what_the_records_give(findings):
    committed = (page.FOLDER / "README.md").read_text()
    assert page.text(*findings) == committed, "python -m benchmarks.thesis.page"


def test_every_dendsom_accuracy_is_near_the_thesis_or_its_program(findings):
    rows = tables.joint(findings[0]) + tables.split(findings[0])
    gaps = [(data, float(row[-1])) for learner, data, *row in rows if "dendsom" in learner]
    assert len(gaps) == 2 * len(REPORTED["joint"]) + 4
    assert all(abs(gap) <= (1.5 if "JPEG" in data else 1) for data, gap in gaps)


def test_reconstruction_scores_by_hand():
    dataset = SimpleNamespace(test_x=np.zeros((3, 2)), test_y=np.array([0, 1, 1]))
    judge = SimpleNamespace(predict=lambda rows: np.array([0, 0, 1]))
    assert reconstruction.scores(np.array([[3.0, 4], [0, 1], [3, 0]]), dataset, judge) == {
        **{"error": 3.5, "error 0": 5, "error 1": 2},
        **{"ann": 75, "ann 0": 100, "ann 1": 50},
    }


def test_the_reconstruction_study_runs_once(digits, tmp_path):
    suite = {"seeds": 1, "shared": {}, "learners": [{"name": "SOM", "map_shape": 3}]}
    for _ in range(2):
        reconstruction.study(suite, digits, Store(tmp_path))
    originals, som = (each.result.scores for each in Store(tmp_path).records())
    assert originals["error"] == 0 < som["error"]
    assert (tmp_path / "visual-test.png").exists()
