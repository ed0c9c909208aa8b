"""SOMLP (Bashivan et al., 2019): a map of the inputs decides which hidden units take part."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from avalanche.core import SupervisedPlugin
from pydantic import PositiveFloat
from torch import nn

from dendsom_avalanche import SOM
from dendsom_avalanche.methods.base import Pair, default_time_constant
from dendsom_avalanche.networks import Dense, MaskedClassifier
from dendsom_avalanche.registry import Method, Problem, hookimpl
from dendsom_avalanche.strategies import GradientStrategy, OptimizerParameters, gradient_method


class SOMLPParameters(OptimizerParameters):
    map_shape: Pair = (20, 20)
    width: PositiveFloat = 0.1
    time_constant: PositiveFloat

    @classmethod
    def defaults(cls, problem: Problem) -> dict[str, Any]:
        return super().defaults(problem) | {"time_constant": default_time_constant(problem)}

    def check(self, problem: Problem) -> None:
        super().check(problem)
        self.make_som(0).check_settings(problem.sample_shape)

    def make_som(self, seed: int) -> SOM:
        return SOM(
            map_shape=self.map_shape,
            metric="euclidean",
            time_constant=self.time_constant,
            random_state=seed,
            n_jobs=1,
        )


class GatedLayer(nn.Module):
    """One layer of ReLUs, each scaled by how near the sample is to its own unit of a map.

    A gate is exp(-excess / (`width` x mean excess)), where a unit's excess is its distance less
    the winner's. So the winner's is 1, and `width` does not depend on the scale of the data.
    """

    prototypes: torch.Tensor

    def __init__(self, inputs: int, units: int, width: float) -> None:
        super().__init__()
        self.linear, self._width = Dense(inputs, units), width
        self.register_buffer("prototypes", torch.zeros(units, inputs))

    def gates(self, x: torch.Tensor) -> torch.Tensor:
        distances = torch.cdist(x, self.prototypes)
        excess = distances - distances.amin(dim=1, keepdim=True)
        return torch.exp(-excess / (self._width * excess.mean(dim=1, keepdim=True) + 1e-12))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x.flatten(1)
        return self.linear(x).relu() * self.gates(x)


class MapTraining(SupervisedPlugin):
    """Trains the map of a `GatedLayer` on each minibatch, without labels."""

    def __init__(self, som: SOM) -> None:
        super().__init__()
        self._som = som

    def before_forward(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        self._som.partial_fit(strategy.mb_x.flatten(1).numpy(force=True))
        strategy.model.backbone.get_buffer("prototypes").copy_(torch.from_numpy(self._som.weights_))


class SOMLP(GradientStrategy):
    hparams: SOMLPParameters
    stored_samples = 0

    def make_plugins(self) -> list[SupervisedPlugin]:
        # This loads the kernels before the timing starts.
        self.hparams.make_som(0).partial_fit(np.zeros((1, 1), np.float32))
        return [MapTraining(self.hparams.make_som(self.context.seed))]

    def make_model(self) -> MaskedClassifier:
        shape, units = self.context.sample_shape, math.prod(self.hparams.map_shape)
        backbone = GatedLayer(math.prod(shape), units, self.hparams.width)
        return MaskedClassifier(backbone, shape, self.context.outputs, self.context.tasks)


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="somlp",
        summary="A hidden layer gated by a self-organising map",
        strategy=SOMLP,
        parameters=SOMLPParameters,
        grid={"width": [0.03, 0.1, 0.3]},
        needs_boundaries=False,
        citation="Bashivan et al., 2019",
        on_request=True,
    )
