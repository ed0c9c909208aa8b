"""The baselines that keep tasks apart in different weights."""

import math
from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from dendsom_avalanche.builtin.baselines.training import Adam, Training, baseline
from dendsom_avalanche.builtin.read_out import Pair, usual_time_constant
from dendsom_avalanche.registry import Context, Problem


class XdG(Training):
    silenced: float = Field(default=0.9, ge=0, lt=1)

    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.xdg import Gating

        return [Gating(model.body, context.tasks, self.silenced)]


class CWR(Training):
    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.cwr import CopyWeights

        return [CopyWeights(centring=None, freeze=True)]


class CWRPlus(Training):
    centring: Literal["task", "seen"] = "task"
    """Whose mean is taken off a task's rows: their own, or that of all rows so far."""

    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.cwr import CopyWeights

        return [CopyWeights(centring=self.centring, freeze=True)]


class CWRStar(Training):
    def model(self, context: Context, bias: bool = False) -> Any:
        """Avalanche's plugin neither resets nor keeps a bias, which would favour new classes."""
        return super().model(context, bias)

    def plugins(self, model: Any, context: Context) -> list[Any]:
        from avalanche.training.plugins import CWRStarPlugin

        return [CWRStarPlugin(model, "head")]


class AR1(CWRPlus):
    strength: NonNegativeFloat = 20
    damping: PositiveFloat = 0.1
    cap: PositiveFloat = 0.01

    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.cwr import CopyWeights
        from dendsom_avalanche.strategies.baselines.si import CorrectedSI

        si = CorrectedSI(self.strength, self.damping, self.cap, excluded=["head"])
        return [CopyWeights(centring=self.centring, freeze=False), si]


class SOMLP(Adam):
    map_shape: Pair = (20, 20)
    width: PositiveFloat = 0.1
    time_constant: PositiveFloat

    @classmethod
    def usual(cls, problem: Problem) -> dict[str, Any]:
        return super().usual(problem) | {"time_constant": usual_time_constant(problem)}

    def check(self, problem: Problem) -> None:
        super().check(problem)
        self._map(0).check_settings(problem.sample_shape)

    def model(self, context: Context) -> Any:
        from dendsom_avalanche.strategies.baselines.models import Network
        from dendsom_avalanche.strategies.baselines.somlp import GatedLayer

        units = math.prod(self.map_shape)
        body = GatedLayer(math.prod(context.sample_shape), units, self.width)
        return Network(body, units, context.outputs, context.tasks)

    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.somlp import MapTraining

        self._map(0).partial_fit(np.zeros((1, 1), np.float32))  # Loads kernels off the clock.
        return [MapTraining(self._map(context.seed))]

    def _map(self, seed: int) -> Any:
        from dendsom_avalanche import SOM

        return SOM(
            map_shape=self.map_shape,
            metric="euclidean",
            time_constant=self.time_constant,
            random_state=seed,
            device="cpu",
            n_jobs=1,
        )


_CLASS_IL = ("class",)
METHODS = [
    baseline(
        "xdg",
        "A random part of the network for each task",
        XdG,
        grid={"silenced": [0.6, 0.8, 0.9]},
        scenarios=("task",),
        citation="Masse, Grant and Freedman, 2018",
    ),
    baseline(
        "cwr",
        "Each task's rows of the head, on a frozen body",
        CWR,
        scenarios=_CLASS_IL,
        citation="Lomonaco and Maltoni, 2017",
    ),
    baseline(
        "cwr+",
        "CWR with centred rows that start from 0",
        CWRPlus,
        under_steps={"centring": "seen"},
        version=2,
        scenarios=_CLASS_IL,
        citation="Maltoni and Lomonaco, 2019",
    ),
    baseline(
        "cwr-star",
        "CWR+ for classes that come again",
        CWRStar,
        scenarios=("domain", "class"),
        citation="Lomonaco, Maltoni and Pellegrini, 2020",
    ),
    baseline(
        "ar1",
        "CWR+ with synaptic intelligence on the body",
        AR1,
        grid={"strength": [20, 2000, 200_000]},
        under_steps={"centring": "seen"},
        version=2,
        scenarios=_CLASS_IL,
        citation="Maltoni and Lomonaco, 2019",
    ),
    baseline(
        "somlp",
        "A hidden layer gated by a self-organising map",
        SOMLP,
        grid={"width": [0.03, 0.1, 0.3]},
        needs_boundaries=False,
        citation="Bashivan et al., 2019",
    ),
]
