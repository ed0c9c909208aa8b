"""The network that the gradient baselines share."""

from typing import Any

import torch
from avalanche.models import MultiTaskModule
from torch import nn

from dendsom_avalanche.strategies.classifier_module import RULED_OUT


class MLP(MultiTaskModule):
    """Two hidden layers of ReLUs, and one output for each possible answer.

    A sample's outputs are limited to the answers trained so far under its task label. That makes
    one head per task in Task-IL, and one head over the classes seen so far otherwise. Unlike
    Avalanche's growing heads, nothing changes during evaluation.
    """

    trained: torch.Tensor

    def __init__(self, inputs: int, outputs: int, tasks: int, hidden: int = 400) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Flatten(),
            nn.Linear(inputs, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, outputs),
        )
        self.register_buffer("trained", torch.zeros(tasks, outputs, dtype=torch.bool))

    def adaptation(self, experience: Any) -> None:
        if self.training:
            super().adaptation(experience)
            dataset = experience.dataset
            self.trained[list(dataset.targets_task_labels), list(dataset.targets)] = True

    def forward(self, x: torch.Tensor, task_labels: torch.Tensor | int | None) -> Any:
        outputs = self.layers(x)
        if task_labels is None:
            return {task: self._limit(outputs, task) for task in self.known_train_tasks_labels}
        return self._limit(outputs, task_labels)

    def _limit(self, outputs: torch.Tensor, tasks: torch.Tensor | int) -> torch.Tensor:
        return outputs.masked_fill(~self.trained[tasks], RULED_OUT)
