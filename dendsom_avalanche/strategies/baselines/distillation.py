"""Holding a network to the answers of an earlier copy of itself."""

import torch
from torch.nn.functional import cross_entropy

from dendsom_avalanche.strategies.baselines.models import Network


def imitation_loss(
    student: Network,
    logits: torch.Tensor,
    teacher: Network,
    x: torch.Tensor,
    temperature: float | None,
    mean_over_classes: bool = False,
) -> torch.Tensor:
    """How far the student's `logits` for `x` are from the teacher's, averaged over its heads.

    Without a temperature the target is the teacher's best answer. Classes that the teacher never
    learnt have a target of 0. A head's loss is the sum over its classes, or else their mean.
    """
    with torch.no_grad():
        taught = teacher.logits(x)
    losses, softening = [], temperature or 1
    for task in teacher.answers.tasks:
        outputs = student.answers(logits / softening, task)
        scores = teacher.answers(taught / softening, task)
        targets = scores.softmax(dim=1) if temperature else scores.argmax(dim=1)
        classes = student.answers.trained[task].sum() if mean_over_classes else 1
        losses.append(cross_entropy(outputs, targets) / classes)
    return softening**2 * torch.stack(losses).mean()


def with_equal_tasks(new: torch.Tensor, old: torch.Tensor, earlier_tasks: int) -> torch.Tensor:
    """The loss in which each earlier task counts as much as the new one."""
    return (new + earlier_tasks * old) / (earlier_tasks + 1)
