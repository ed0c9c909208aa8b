"""Distillation from an earlier copy of the network."""

import torch
from torch.nn.functional import cross_entropy

from dendsom_avalanche.networks import MaskedClassifier


def distillation_loss(
    student: MaskedClassifier,
    logits: torch.Tensor,
    teacher: MaskedClassifier,
    x: torch.Tensor,
    temperature: float | None,
    mean_over_classes: bool = False,
) -> torch.Tensor:
    """Return the cross-entropy with the teacher's predictions, averaged over its tasks.

    Parameters
    ----------
    student, teacher : MaskedClassifier
    logits : Tensor
        The student's for `x`, before masking.
    x : Tensor
    temperature : float or None
        With None, the targets are hard labels. Classes that the teacher has not seen get 0.
    mean_over_classes : bool, default=False
        Whether a task's loss is divided by its number of classes.
    """
    with torch.no_grad():
        teacher_logits = teacher.logits(x)
    losses, divisor = [], temperature or 1
    for task in teacher.mask.tasks:
        outputs = student.mask(logits / divisor, task)
        scores = teacher.mask(teacher_logits / divisor, task)
        targets = scores.softmax(dim=1) if temperature else scores.argmax(dim=1)
        classes = student.mask.seen[task].sum() if mean_over_classes else 1
        losses.append(cross_entropy(outputs, targets) / classes)
    return divisor**2 * torch.stack(losses).mean()


def balance_tasks(new: torch.Tensor, old: torch.Tensor, earlier_tasks: int) -> torch.Tensor:
    """Combine the new task's loss with the earlier tasks', so that every task weighs the same."""
    return (new + earlier_tasks * old) / (earlier_tasks + 1)
