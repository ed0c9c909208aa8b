"""Measures of a run. In the accuracy matrix, `matrix[i, j]` is task j's accuracy after part i.

A measure that needs a row for each task is None for joint training, and one about earlier tasks is
None where there is only one.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Evaluation:
    """What the tests of a run found."""

    matrix: np.ndarray
    """The accuracies in percent."""
    labels: list[np.ndarray]
    """For each task, those of its test samples."""
    predictions: list[np.ndarray]
    """For each task, those at the end of the stream."""

    @property
    def sizes(self) -> list[int]:
        return list(map(len, self.labels))

    def by_class(self) -> tuple[np.ndarray, np.ndarray]:
        """For each class of each task: its test samples, and those predicted right at the end."""
        samples, right = [], []
        for labels, predictions in zip(self.labels, self.predictions, strict=True):
            _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
            samples.append(counts)
            right.append(np.bincount(classes, predictions == labels))
        return np.concatenate(samples), np.concatenate(right)


def final_accuracy(evaluation: Evaluation) -> float:
    """The share of all test samples that are predicted right at the end."""
    samples, right = evaluation.by_class()
    return float(100 * right.sum() / samples.sum())


def balanced_accuracy(evaluation: Evaluation) -> float:
    """The mean of the classes' accuracies at the end."""
    samples, right = evaluation.by_class()
    return float(100 * np.mean(right / samples))


def average_accuracy(evaluation: Evaluation) -> float | None:
    """The accuracy on the samples of the tasks seen so far, averaged over the ends of all tasks.

    A task-free stream has one column, which is averaged over the scoring points.
    """
    matrix = evaluation.matrix
    if matrix.shape[1] > 1 and not _has_row_per_task(matrix):
        return None
    return float(accuracy_so_far(matrix, evaluation.sizes).mean())


def accuracy_so_far(matrix: np.ndarray, sizes: list[int]) -> np.ndarray:
    """After each part, on the tasks up to it. Without their `sizes`, tasks weigh alike."""
    weights = np.tri(*matrix.shape) * (sizes or 1)
    return np.average(matrix, axis=1, weights=weights)


def forgetting(matrix: np.ndarray) -> float | None:
    """An earlier task's best accuracy from its training to the last task but one, less its last."""
    if not _has_earlier_tasks(matrix):
        return None
    earlier = range(len(matrix) - 1)
    return float(np.mean([matrix[task:-1, task].max() - matrix[-1, task] for task in earlier]))


def backward_transfer(matrix: np.ndarray) -> float | None:
    """An earlier task's last accuracy, less its accuracy just after it was learnt."""
    if not _has_earlier_tasks(matrix):
        return None
    return float((matrix[-1] - matrix.diagonal())[:-1].mean())


def _has_row_per_task(matrix: np.ndarray) -> bool:
    return matrix.shape[0] == matrix.shape[1]


def _has_earlier_tasks(matrix: np.ndarray) -> bool:
    return _has_row_per_task(matrix) and len(matrix) > 1
