"""Context-dependent gating, XdG (Masse, Grant and Freedman, 2018)."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from avalanche.core import SupervisedPlugin
from pydantic import Field
from torch import nn

from dendsom_avalanche.registry import Method, Problem, Unsuitable, hookimpl, installed
from dendsom_avalanche.strategies import GradientParameters, GradientStrategy, gradient_method


class XdGParameters(GradientParameters):
    silenced: float = Field(default=0.9, ge=0, lt=1)

    def check(self, problem: Problem) -> None:
        super().check(problem)
        layers = installed().networks[self.network].build(problem).modules()
        if any(getattr(layer, "track_running_stats", False) for layer in layers):
            raise Unsuitable(f"the batch norm of {self.network} cannot serve every task's gates")


class Gating(SupervisedPlugin):
    """Silences a fixed random share of each hidden layer's units or channels in each task."""

    def __init__(self, backbone: nn.Module, tasks: int, silenced: float) -> None:
        super().__init__()
        self.gates = []
        for layer in backbone.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                units, *_ = layer.weight.shape
                ranks = torch.rand(tasks, units).argsort(dim=1)
                self.gates.append(
                    (ranks >= min(round(silenced * units), units - 1)).to(layer.weight)
                )
                layer.register_forward_hook(partial(self._gate, self.gates[-1]))

    def before_forward(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        self._tasks = strategy.mb_task_id

    before_eval_forward = before_forward

    def _gate(
        self, gates: torch.Tensor, layer: nn.Module, inputs: object, output: torch.Tensor
    ) -> torch.Tensor:
        return output * gates[self._tasks].view(*output.shape[:2], *[1] * (output.ndim - 2))


class XdG(GradientStrategy):
    hparams: XdGParameters
    stored_samples = 0

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [Gating(self.model.backbone, self.context.tasks, self.hparams.silenced)]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="xdg",
        summary="A random part of the network for each task",
        strategy=XdG,
        parameters=XdGParameters,
        grid={"silenced": [0.6, 0.8, 0.9]},
        scenarios=("task",),
        citation="Masse, Grant and Freedman, 2018",
        on_request=True,
    )
