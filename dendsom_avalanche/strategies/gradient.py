"""The training set-up that the gradient baselines share."""

from collections.abc import Sequence
from typing import Any

import torch

from dendsom_avalanche.strategies.feeding import ArrayFedTemplate


def adam_strategy(
    model: torch.nn.Module,
    plugins: Sequence[Any],
    *,
    learning_rate: float,
    batch_size: int,
    epochs: int,
    device: str = "cpu",
) -> ArrayFedTemplate:
    """Avalanche's plain supervised loop, which with no plugins is its `Naive` strategy."""
    model.to(device)
    return ArrayFedTemplate(
        model=model,
        optimizer=torch.optim.Adam(model.parameters(), lr=learning_rate, fused=True),
        train_mb_size=batch_size,
        train_epochs=epochs,
        eval_mb_size=1024,
        device=device,
        plugins=plugins,
        evaluator=None,
    )
