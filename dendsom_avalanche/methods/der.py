"""Dark experience replay, DER++ (Buzzega et al., 2020)."""

from collections.abc import Iterator

import torch
from pydantic import NonNegativeFloat
from torch.nn.functional import cross_entropy, mse_loss

from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import RehearsalParameters, RehearsalStrategy, gradient_method


class DERParameters(RehearsalParameters):
    alpha: NonNegativeFloat = 0.1
    """The weight of the loss on stored logits."""
    beta: NonNegativeFloat = 1
    """The weight of the loss on stored labels."""


class DER(RehearsalStrategy):
    """Logits are stored and compared before masking, so it also works in Task-IL."""

    hparams: DERParameters

    def fields_to_store(self) -> list[torch.Tensor]:
        return [*super().fields_to_store(), self.mb_logits]

    def training_loss(self) -> torch.Tensor:
        loss = super().training_loss()
        if self.buffer:
            x, _, _, logits = self.sample_buffer()
            on_logits = mse_loss(self.model.logits(x), logits)
            x, y, tasks, _ = self.sample_buffer()
            on_labels = cross_entropy(self.model(x, tasks), y)
            loss += self.hparams.alpha * on_logits + self.hparams.beta * on_labels
        return loss


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="der++",
        summary="Rehearsal of stored samples and their old logits",
        strategy=DER,
        parameters=DERParameters,
        grid={"alpha": [0.01, 0.1, 0.5]},
        version=2,
        needs_boundaries=False,
        citation="Buzzega et al., 2020",
        on_request=True,
    )
