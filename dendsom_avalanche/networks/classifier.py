"""The model that gradient methods train: a backbone, a linear head and a label mask."""

import torch
from avalanche.benchmarks import CLExperience
from avalanche.models import MultiTaskModule
from torch import nn

from dendsom_avalanche.networks.modules import BATCH_NORMS, eval_mode

MASK_VALUE = -1000.0
"""The logit of a masked class, as in Avalanche's own heads."""


class LabelMask(nn.Module):
    """Masks the logits of labels that have not been trained under a sample's task label.

    That makes one head per task in Task-IL, and one head over the classes seen so far otherwise.
    Unlike Avalanche's growing heads, it does not change during evaluation.

    Parameters
    ----------
    tasks, outputs : int
        The numbers of task labels and of labels.

    Attributes
    ----------
    seen : Tensor of bool, of shape (tasks, outputs)
        Whether a label has been trained under a task label.
    """

    seen: torch.Tensor

    def __init__(self, tasks: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("seen", torch.zeros(tasks, outputs, dtype=torch.bool))

    @property
    def tasks(self) -> list[int]:
        """The task labels that have been trained."""
        return self.seen.any(dim=1).nonzero().flatten().tolist()

    @property
    def labels(self) -> list[int]:
        """The labels that have been trained, under any task label."""
        return self.seen.any(dim=0).nonzero().flatten().tolist()

    def update(self, tasks: torch.Tensor, labels: torch.Tensor) -> None:
        """Mark a batch's labels as seen."""
        self.seen[tasks, labels] = True

    def forward(
        self, logits: torch.Tensor, tasks: torch.Tensor | int, value: float = MASK_VALUE
    ) -> torch.Tensor:
        return logits.masked_fill(~self.seen[tasks], value)


class MaskedClassifier(MultiTaskModule):
    """A backbone with a linear head, whose logits are masked by task.

    Parameters
    ----------
    backbone : torch.nn.Module
        Maps a batch of samples to a batch of feature vectors.
    sample_shape : tuple of int
        The shape of one sample, from which the number of features is found.
    outputs, tasks : int
        The numbers of labels and of task labels.
    bias : bool, default=True
        Whether the head has a bias.

    Attributes
    ----------
    backbone : torch.nn.Module
    head : torch.nn.Linear
    mask : LabelMask
    """

    def __init__(
        self,
        backbone: nn.Module,
        sample_shape: tuple[int, ...],
        outputs: int,
        tasks: int,
        bias: bool = True,
    ) -> None:
        super().__init__()
        with torch.no_grad(), eval_mode(backbone.modules()):
            shape = backbone(torch.zeros(1, *sample_shape)).shape
        if len(shape) != 2:
            raise ValueError(f"a backbone must give (samples, features), not {tuple(shape)}")
        self.backbone, self.head = backbone, nn.Linear(shape[1], outputs, bias)
        self.mask = LabelMask(tasks, outputs)

    def logits(self, x: torch.Tensor) -> torch.Tensor:
        """Return the logits before masking."""
        if len(x) > 1:
            return self.head(self.backbone(x))
        # An experience may end in a batch of one, which has no batch statistics.
        with eval_mode(layer for layer in self.modules() if isinstance(layer, BATCH_NORMS)):
            return self.head(self.backbone(x))

    def forward(
        self, x: torch.Tensor, task_labels: torch.Tensor | int | None = 0
    ) -> torch.Tensor | dict[int, torch.Tensor]:
        """Return the masked logits. With None, those of each task, as any `MultiTaskModule`."""
        logits = self.logits(x)
        if task_labels is None:
            return {task: self.mask(logits, task) for task in self.mask.tasks}
        return self.mask(logits, task_labels)

    def adaptation(self, experience: CLExperience) -> None:
        """Do nothing: the mask is updated from each batch, so it never looks ahead."""
