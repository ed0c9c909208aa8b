import numpy as np
import pytest

from dendsom_avalanche.metrics import continual


def measures(matrix, sizes):
    labels = [np.zeros(size, int) for size in sizes]
    wrong = [
        1 * (np.arange(n) >= n * last / 100) for n, last in zip(sizes, matrix[-1], strict=True)
    ]
    evaluation = continual.Evaluation(np.array(matrix), labels, wrong)
    return [
        continual.final_accuracy(evaluation),
        continual.average_accuracy(evaluation),
        continual.forgetting(evaluation.matrix),
        continual.backward_transfer(evaluation.matrix),
    ]


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ([[90]], [90, 90, None, None]),
        ([[90, 5], [60, 80]], [70, 80, 30, -30]),
        ([[50, 0], [70, 80]], [75, 62.5, -20, 20]),
        ([[80, 1, 99], [90, 70, 2], [60, 50, 100]], [70, 230 / 3, 25, -20]),
        ([[80, 90, 100]], [90, None, None, None]),
        ([[20], [50], [80]], [80, 50, None, None]),
    ],
    ids=[
        "one task",
        "two",
        "an earlier task improves",
        "three, best after training",
        "joint",
        "blurry",
    ],
)
def test_by_hand(matrix, expected):
    assert measures(matrix, [100] * len(matrix[0])) == pytest.approx(expected)


def test_accuracies_are_over_samples_and_forgetting_over_tasks():
    assert measures([[90, 0], [10, 100]], [900, 100]) == pytest.approx([19, 54.5, 80, -80])


def test_balanced_accuracy_takes_a_label_of_two_tasks_as_two_classes():
    labels, predictions = [np.array([0, 0, 0, 1]), np.array([0])], [np.zeros(4), np.ones(1)]
    evaluation = continual.Evaluation(np.array([[75, 0]]), labels, predictions)
    assert continual.balanced_accuracy(evaluation) == pytest.approx(100 / 3)
