"""Continual-learning metrics. `matrix[i, j]` is the accuracy on task j after experience i.

A metric that needs one row per task is None for joint training. A metric of earlier tasks is None
if there is only one task.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Evaluation:
    """The test results of one run, from which a `Metric` computes its score.

    Attributes
    ----------
    matrix : ndarray of shape (n_experiences, n_tasks)
        `matrix[i, j]` is the accuracy on task j after training on experience i, in percent.
    labels : list of ndarray of int
        The targets of each task's test samples.
    predictions : list of ndarray of int
        The predictions for each task's test samples, at the end of the stream.
    anytime : list of list of float
        With `--test-every`, a row for each test during a task or at its end. It has the accuracies
        on the tasks so far, the current one last.
    sizes : list of int
        The number of test samples of each task.
    """

    matrix: np.ndarray
    labels: list[np.ndarray]
    predictions: list[np.ndarray]
    anytime: Sequence[list[float]] = ()

    @property
    def sizes(self) -> list[int]:
        return list(map(len, self.labels))

    def by_class(self) -> tuple[np.ndarray, np.ndarray]:
        """Count the test samples of each class of each task.

        Returns
        -------
        support : ndarray
            The number of test samples.
        correct : ndarray
            How many of them are predicted correctly at the end of the stream.
        """
        support, correct = [], []
        for labels, predictions in zip(self.labels, self.predictions, strict=True):
            _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
            support.append(counts)
            correct.append(np.bincount(classes, predictions == labels))
        return np.concatenate(support), np.concatenate(correct)


def final_accuracy(evaluation: Evaluation) -> float:
    """The share of all test samples that are predicted correctly at the end."""
    support, correct = evaluation.by_class()
    return float(100 * correct.sum() / support.sum())


def balanced_accuracy(evaluation: Evaluation) -> float:
    """The mean of the classes' accuracies at the end."""
    support, correct = evaluation.by_class()
    return float(100 * np.mean(correct / support))


def average_accuracy(evaluation: Evaluation) -> float | None:
    """The accuracy on the samples of the tasks seen so far, averaged over the ends of all tasks.

    A task-free stream has one column, which is averaged over the scoring points.
    """
    matrix = evaluation.matrix
    if matrix.shape[1] > 1 and not _has_row_per_task(matrix):
        return None
    return float(accuracy_so_far(matrix, evaluation.sizes).mean())


def anytime_accuracy(evaluation: Evaluation) -> float | None:
    """The accuracy on the samples of the tasks so far, averaged over all tests along the stream."""
    sizes = evaluation.sizes
    accuracies = [np.average(row, weights=sizes[: len(row)]) for row in evaluation.anytime]
    return float(np.mean(accuracies)) if accuracies else None


def worst_case_accuracy(evaluation: Evaluation) -> float | None:
    """The mean over tasks of the lowest accuracy after the task. The last task has its final one.

    See De Lange, van de Ven and Tuytelaars, "Continual Evaluation for Lifelong Learning", 2023.
    """
    if not (rows := evaluation.anytime):
        return None
    earlier = range(len(rows[-1]) - 1)
    lowest = [min(row[task] for row in rows if len(row) > task + 1) for task in earlier]
    return float(np.mean([*lowest, rows[-1][-1]]))


def accuracy_so_far(matrix: np.ndarray, sizes: list[int]) -> np.ndarray:
    """The accuracy on tasks 0 to i after each experience i. Empty `sizes` give equal weights."""
    weights = np.tri(*matrix.shape) * (sizes or 1)
    return np.average(matrix, axis=1, weights=weights)


def forgetting(matrix: np.ndarray) -> float | None:
    """The mean over earlier tasks of the best accuracy before the last task, minus the final."""
    if not _has_earlier_tasks(matrix):
        return None
    earlier = range(len(matrix) - 1)
    return float(np.mean([matrix[task:-1, task].max() - matrix[-1, task] for task in earlier]))


def backward_transfer(matrix: np.ndarray) -> float | None:
    """The mean over earlier tasks of the final accuracy, minus that just after training."""
    if not _has_earlier_tasks(matrix):
        return None
    return float((matrix[-1] - matrix.diagonal())[:-1].mean())


def _has_row_per_task(matrix: np.ndarray) -> bool:
    return matrix.shape[0] == matrix.shape[1]


def _has_earlier_tasks(matrix: np.ndarray) -> bool:
    return _has_row_per_task(matrix) and len(matrix) > 1
