"""Experience replay with asymmetric cross-entropy, ER-ACE (Caccia et al., 2022)."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch.nn.functional import cross_entropy

from dendsom_avalanche.networks import MASK_VALUE
from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import RehearsalParameters, RehearsalStrategy, gradient_method


class ERACEParameters(RehearsalParameters):
    alpha: float = Field(default=0.5, gt=0, lt=1)
    """The weight of the loss on new samples. That on stored samples has the rest."""


class ERACE(RehearsalStrategy):
    """New samples compete only among their batch's classes, so they do not push old ones away."""

    hparams: ERACEParameters

    def training_loss(self) -> torch.Tensor:
        absent = torch.ones_like(self.mb_output[0], dtype=torch.bool)
        absent[self.mb_y] = False
        loss = cross_entropy(self.mb_output.masked_fill(absent, MASK_VALUE), self.mb_y)
        if not self.buffer:
            return loss
        x, y, tasks = self.sample_buffer()
        return torch.lerp(cross_entropy(self.model(x, tasks), y), loss, self.hparams.alpha)


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="er-ace",
        summary="Replay in which new samples compete only among their own classes",
        strategy=ERACE,
        parameters=ERACEParameters,
        grid={"alpha": [0.3, 0.5, 0.7]},
        needs_boundaries=False,
        citation="Caccia et al., 2022",
        on_request=True,
    )
