from types import SimpleNamespace

import numpy as np
import pytest

from dendsom_avalanche import StreamingLDA
from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.experiments.anytime import PeriodicTests
from dendsom_avalanche.metrics.continual import Evaluation, anytime_accuracy, worst_case_accuracy
from dendsom_avalanche.runner.problems import make_stream
from tests.factories import run_here

SUITE = {"scenarios": "class", "protocol": {"tasks": 2}, "device": "cpu"}


def test_the_measures_by_hand():
    rows = [[10], [90], [30, 50], [70, 80], [60, 20, 40], [50, 60, 10]]
    labels = [np.zeros(size) for size in (1, 1, 2)]
    evaluation = Evaluation(np.empty(0), labels, labels, rows)
    assert anytime_accuracy(evaluation) == pytest.approx((10 + 90 + 40 + 75 + 40 + 32.5) / 6)
    assert worst_case_accuracy(evaluation) == pytest.approx((30 + 20 + 10) / 3)


@pytest.mark.parametrize(
    ("batch", "learnt"), [(10, [20, 40, 60, 80]), (15, [15, 30, 60, 75]), (70, [0, 0, 0, 70])]
)
def test_no_point_has_a_model_that_has_learnt_more(batch, learnt):
    tests = PeriodicTests(100, 20, lambda: min(start + batch, 100), lambda: start)
    for start in np.arange(0, 100, batch).repeat(2):  # noqa: B007
        tests.before_training_iteration(SimpleNamespace())
    assert tests.accuracies == learnt


@pytest.mark.parametrize("name", ["dendsom", "replay", "der++", "scr", "a-gem", "ewc"])
def test_testing_during_tasks_changes_no_training(name):
    suite = SUITE | {"methods": name, "training": {"batch_size": 50, "updates": 2}}
    [(_, plain)], [(_, tested)] = run_here(**suite), run_here(**suite, test_every=300)
    assert tested.accuracy_matrix == plain.accuracy_matrix
    assert tested.costs["passes"] == plain.costs["passes"]
    assert list(map(len, tested.anytime_accuracies)) == [1, 1, 1, 2, 2, 2]
    assert tested.scores["worst_case_accuracy"] <= np.mean(plain.accuracy_matrix[-1])


def test_each_test_is_of_a_model_that_has_learnt_just_so_many_samples(digits):
    [(run, result)] = run_here(**SUITE, methods="slda", test_every=20)
    stream = make_stream(run.setting, 0, digits)
    train, test = stream.train[0], stream.test[0]
    for point in (1, 2, 3):
        model, part = StreamingLDA(**run.entry.parameters), train[: 20 * point]
        model.partial_fit(as_floats(part.x).reshape(len(part), -1), part.y)
        expected = 100 * model.score(test.x.reshape(len(test), -1), test.y)
        assert result.anytime_accuracies[point - 1] == pytest.approx([expected])


@pytest.mark.parametrize(
    "method", ["joint", "cwr+", "icarl", {"name": "gdumb", "parameters": {"epochs": 1}}]
)
def test_a_method_that_cannot_predict_during_a_task_has_no_such_measures(method):
    [(_, result)] = run_here(**SUITE, methods=[method], test_every=300)
    assert result.scores["anytime_accuracy"] is result.scores["worst_case_accuracy"] is None
