"""The two references, and the baselines that add a penalty to the loss."""

from dataclasses import replace
from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat

from dendsom_avalanche.builtin.baselines.training import Training, baseline
from dendsom_avalanche.registry import Context


class Joint(Training):
    def strategy(self, context: Context) -> Any:
        """Its one experience gets the steps of all tasks."""
        return super().strategy(
            replace(context, steps=context.steps and context.steps * context.tasks)
        )


class EWC(Training):
    strength: NonNegativeFloat = 1e5

    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.ewc import PerSampleEWC

        return [PerSampleEWC(self.strength)]


class OnlineEWC(EWC):
    decay: float = Field(default=0.8, ge=0, le=1)

    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.ewc import PerSampleEWC

        return [PerSampleEWC(self.strength, self.decay)]


class SI(Training):
    strength: NonNegativeFloat = 1000
    damping: PositiveFloat = 0.1

    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.si import CorrectedSI

        return [CorrectedSI(self.strength, self.damping)]


class LwF(Training):
    strength: NonNegativeFloat = 1
    temperature: PositiveFloat = 2

    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.lwf import BalancedLwF

        return [BalancedLwF(self.strength, self.temperature)]


METHODS = [
    baseline("naive", "Fine-tuning: a reference", Training, bound=True, needs_boundaries=False),
    baseline(
        "joint",
        "All tasks at once: a reference",
        Joint,
        bound=True,
        joint=True,
        needs_boundaries=False,
    ),
    baseline(
        "ewc",
        "Elastic weight consolidation",
        EWC,
        grid={"strength": [1e3, 1e5, 1e7]},
        under_steps={"strength": (1e7, 1e6, 1e8)},
        rereads=True,
        citation="Kirkpatrick et al., 2017",
    ),
    baseline(
        "online-ewc",
        "EWC with one running penalty",
        OnlineEWC,
        grid={"strength": [1e3, 1e5, 1e7]},
        under_steps={"strength": (1e8, 1e5, 1e9), "decay": (0.8, 0.7, 0.8)},
        rereads=True,
        citation="Schwarz et al., 2018",
    ),
    baseline(
        "si",
        "Synaptic intelligence",
        SI,
        grid={"strength": [30, 1000, 30_000]},
        under_steps={"strength": (100, 1000, 0.2)},  # Twice their c, whose penalty has no half.
        citation="Zenke, Poole and Ganguli, 2017",
    ),
    baseline(
        "lwf",
        "Learning without forgetting",
        LwF,
        grid={"strength": [0.3, 1, 3]},
        version=3,
        citation="Li and Hoiem, 2016",
    ),
]
