"""Experience replay from a reservoir (Chaudhry et al., 2019). It needs no task boundaries."""

from collections.abc import Iterator

import torch
from torch.nn.functional import cross_entropy

from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import RehearsalParameters, RehearsalStrategy, gradient_method


class OnlineReplay(RehearsalStrategy):
    def training_loss(self) -> torch.Tensor:
        loss = super().training_loss()
        if self.buffer:
            x, y, tasks = self.sample_buffer()
            loss += cross_entropy(self.model(x, tasks), y)
        return loss


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="online-replay",
        summary="Rehearsal from a reservoir that is updated at every step",
        strategy=OnlineReplay,
        parameters=RehearsalParameters,
        needs_boundaries=False,
        citation="Chaudhry et al., 2019b",
        on_request=True,
    )
