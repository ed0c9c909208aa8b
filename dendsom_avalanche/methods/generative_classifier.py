"""The generative classifier (van de Ven, Li and Tolias, 2021): one VAE for each class."""

from collections.abc import Iterator
from typing import Any

import torch
from pydantic import PositiveInt
from torch import nn

from dendsom_avalanche.methods.dgr import VAEParameters
from dendsom_avalanche.networks import VAE, LabelMask
from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import GradientStrategy, gradient_method


class GenerativeClassifierParameters(VAEParameters):
    hidden: PositiveInt = 85
    latent: PositiveInt = 5
    draws: PositiveInt = 10
    """Importance samples for each estimate of a likelihood."""


class ClassDensities(nn.Module):
    """Predicts the class under whose VAE a sample is likeliest."""

    noises: torch.Tensor

    def __init__(self, vaes: list[VAE], tasks: int, draws: int) -> None:
        super().__init__()
        self.vaes, self.mask = nn.ModuleList(vaes), LabelMask(tasks, len(vaes))
        # Fixed, so that a sample's prediction depends on nothing else.
        self.register_buffer("noises", torch.randn(draws, vaes[0].latent))

    def forward(self, x: torch.Tensor, tasks: torch.Tensor) -> torch.Tensor:
        scores = x.new_zeros(len(x), len(self.vaes))
        for label in self.mask.seen[tasks].any(dim=0).nonzero().flatten().tolist():
            scores[:, label] = self.vaes[label].log_likelihood(x, self.noises)
        return self.mask(scores, tasks, value=-torch.inf)  # Scores are unbounded.

    def loss(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        """Only the VAEs of the classes in `y` take part, so the others stay as they are."""
        noise = torch.randn(len(x), self.noises.shape[1], device=x.device)
        losses = [self.vaes[c].losses(x[y == c], noise[y == c]).mean() for c in y.unique().tolist()]
        return torch.stack(losses).sum()


class GenerativeClassifier(GradientStrategy):
    hparams: GenerativeClassifierParameters
    model: Any  # `ClassDensities`, which has a mask but no head.
    stored_samples = 0

    def make_model(self) -> Any:
        hparams, context = self.hparams, self.context
        sizes = context.sample_shape, hparams.hidden, hparams.latent
        vaes = [VAE(*sizes) for _ in range(context.outputs)]
        return ClassDensities(vaes, context.tasks, hparams.draws)

    def forward(self) -> torch.Tensor:
        if self.is_training:  # Predictions are costly, and the loss does not need them.
            return self.mb_x.new_zeros(len(self.mb_x), self.context.outputs)
        return self.model(self.mb_x, self.mb_task_id)

    def training_loss(self) -> torch.Tensor:
        return self.model.loss(self.mb_x, self.mb_y)


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="generative-classifier",
        summary="The likeliest of one VAE for each class",
        strategy=GenerativeClassifier,
        parameters=GenerativeClassifierParameters,
        scenarios=("task", "class"),
        needs_boundaries=False,
        citation="van de Ven, Li and Tolias, 2021",
        on_request=True,
    )
