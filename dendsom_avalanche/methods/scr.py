"""Supervised contrastive replay, SCR (Mai et al., 2021)."""

from collections.abc import Iterator
from typing import Any

import torch
from avalanche.core import SupervisedPlugin
from pydantic import PositiveFloat, PositiveInt
from torch import nn
from torch.nn.functional import normalize

from dendsom_avalanche.networks import MASK_VALUE, MaskedClassifier
from dendsom_avalanche.registry import Method, Problem, hookimpl
from dendsom_avalanche.strategies import RehearsalParameters, RehearsalStrategy, gradient_method


class SCRParameters(RehearsalParameters):
    temperature: PositiveFloat = 0.1
    embedding: PositiveInt = 128
    """The outputs of the projection."""

    @classmethod
    def defaults(cls, problem: Problem) -> dict[str, Any]:
        photos = problem.has_colour and problem.in_unit_range
        return super().defaults(problem) | {"augmentation": "simclr" if photos else "none"}


def contrastive_loss(embeddings: torch.Tensor, y: torch.Tensor, temperature: float) -> torch.Tensor:
    """The supervised contrastive loss (Khosla et al., 2020). Each label must occur twice."""
    embeddings, itself = normalize(embeddings), torch.eye(len(y), dtype=torch.bool, device=y.device)
    logits = (embeddings @ embeddings.T / temperature).masked_fill(itself, -torch.inf)
    positive = (y[:, None] == y) & ~itself
    return -(logits.log_softmax(dim=1).where(positive, 0).sum(dim=1) / positive.sum(dim=1)).mean()


class NearestMean(SupervisedPlugin):
    """Before an evaluation, sets the head's rows to the unit class means of the stored samples."""

    @torch.no_grad()
    def before_eval(self, strategy: RehearsalStrategy, **kwargs: Any) -> None:
        if not strategy.buffer:
            return
        head, features = strategy.model.head, normalize(strategy.features(strategy.buffer))
        labels = torch.tensor(strategy.buffer.labels, device=features.device)
        members = nn.functional.one_hot(labels, head.out_features).T.float()
        head.weight.copy_(normalize(members @ features))
        head.bias.copy_(torch.where(members.any(dim=1), 0, MASK_VALUE))


class SCR(RehearsalStrategy):
    """A sample's two views are the sample itself and its augmentation."""

    hparams: SCRParameters
    joins_batches = True

    def make_model(self) -> MaskedClassifier:
        model = super().make_model()
        features = model.head.in_features
        model.projection = nn.Sequential(
            nn.Linear(features, features), nn.ReLU(), nn.Linear(features, self.hparams.embedding)
        )
        return model

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [NearestMean()]

    def forward(self) -> torch.Tensor:
        if self.is_training:  # The loss needs no logits.
            return self.mb_x.new_zeros(len(self.mb_x), self.context.outputs)
        return super().forward()

    def training_loss(self) -> torch.Tensor:
        features = self.model.backbone(torch.cat([self.mb_original_x, self.mb_x]))
        embeddings = self.model.projection(features)
        return contrastive_loss(embeddings, self.mb_y.repeat(2), self.hparams.temperature)


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="scr",
        summary="Contrastive replay, and the nearest mean of the stored samples",
        strategy=SCR,
        parameters=SCRParameters,
        grid={"temperature": [0.05, 0.1, 0.2]},
        needs_boundaries=False,
        citation="Mai et al., 2021",
        on_request=True,
    )
