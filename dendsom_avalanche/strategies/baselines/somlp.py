"""SOMLP (Bashivan et al., 2019): a map of the inputs decides which hidden units take part."""

from typing import Any

import torch
from avalanche.core import SupervisedPlugin
from torch import nn

from dendsom_avalanche.learners import SOM
from dendsom_avalanche.strategies.baselines.dense import Dense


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

    def before_forward(self, strategy: Any, **kwargs: Any) -> None:
        self._som.partial_fit(strategy.mb_x.flatten(1).numpy(force=True))
        strategy.model.body.prototypes.copy_(torch.from_numpy(self._som.weights_))
