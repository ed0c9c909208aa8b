"""The baselines that store samples."""

import math
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from dendsom_avalanche.builtin.baselines.training import Training, baseline
from dendsom_avalanche.registry import Context, InputError, Problem


class Rehearsal(Training):
    memory: PositiveInt
    """The most samples that are stored at any time."""

    @classmethod
    def usual(cls, problem: Problem) -> dict[str, Any]:
        memory = min(2000, math.ceil(problem.training_samples / 10))
        return super().usual(problem) | {"memory": max(memory, problem.outputs, problem.tasks)}

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.memory < (least := max(problem.outputs, problem.tasks)):
            raise InputError(f"memory must be at least {least}, to hold each class and each task")


class Replay(Rehearsal):
    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.replay import BatchedReplay

        return [BatchedReplay(self.memory)]


class AGEM(Rehearsal):
    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.agem import BatchedAGEM

        return [BatchedAGEM(self.memory, context.tasks)]


class GDumb(Rehearsal):
    epochs: PositiveInt = 128
    """Passes over the memory before each test, unless the budget is one of steps."""

    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.gdumb import InPlaceGDumb

        return [InPlaceGDumb(self.memory, self.epochs)]


class OnlineReplay(Rehearsal):
    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines import reservoir

        return [reservoir.OnlineReplay(*self.room(context))]

    def room(self, context: Context) -> tuple[int, bool]:
        """How many samples the reservoir holds, and whether as bytes."""
        return min(self.memory, context.training_samples), context.sample_type == "uint8"


class DER(OnlineReplay):
    alpha: NonNegativeFloat = 0.1
    beta: NonNegativeFloat = 1

    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.reservoir import DarkReplay

        return [DarkReplay(*self.room(context), self.alpha, self.beta)]


class ICaRL(Rehearsal):
    temperature: PositiveFloat = 2

    def plugins(self, model: Any, context: Context) -> list[Any]:
        from dendsom_avalanche.strategies.baselines.icarl import Exemplars

        return [Exemplars(self.memory)]

    def options(self, context: Context) -> dict[str, Any]:
        from dendsom_avalanche.strategies.baselines.icarl import SoftenedLoss

        return super().options(context) | {"criterion": SoftenedLoss(self.temperature)}


def _in_reservoir(strategy: Any) -> int:
    return len(strategy.plugins[0].reservoir)


METHODS = [
    baseline("replay", "Rehearsal of as many samples from each task", Replay, version=2),
    baseline(
        "online-replay",
        "Rehearsal from a reservoir that is kept up at every step",
        OnlineReplay,
        needs_boundaries=False,
        stored_samples=_in_reservoir,
        citation="Chaudhry et al., 2019b",
    ),
    baseline(
        "a-gem",
        "Steps that do not raise the loss on stored samples",
        AGEM,
        citation="Chaudhry et al., 2019a",
    ),
    baseline(
        "gdumb",
        "Learning afresh from a balanced store of samples",
        GDumb,
        grid={"epochs": [16, 64, 256]},
        version=2,
        needs_boundaries=False,
        citation="Prabhu, Torr and Dokania, 2020",
    ),
    baseline(
        "der++",
        "Rehearsal of stored samples and their old outputs",
        DER,
        grid={"alpha": [0.01, 0.1, 0.5]},
        version=2,
        needs_boundaries=False,
        stored_samples=_in_reservoir,
        citation="Buzzega et al., 2020",
    ),
    baseline(
        "icarl",
        "Distillation, chosen exemplars and their nearest mean",
        ICaRL,
        grid={"temperature": [1, 2, 4]},
        scenarios=("class",),
        rereads=True,
        stored_samples=lambda strategy: sum(map(len, strategy.plugins[0].by_class.values())),
        citation="Rebuffi et al., 2017",
    ),
]
