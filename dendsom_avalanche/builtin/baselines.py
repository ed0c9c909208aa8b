"""Avalanche's gradient methods, on a perceptron with two hidden layers of 400 units."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from dendsom_avalanche.builtin.tuned import tuned
from dendsom_avalanche.registry import Context, Method, Parameters, Problem, hookimpl


class Training(Parameters):
    learning_rate: PositiveFloat = 1e-3
    batch_size: PositiveInt
    epochs: PositiveInt = 1

    def plugins(self) -> list[Any]:
        return []


class EWC(Training):
    strength: NonNegativeFloat = 1e5

    def plugins(self) -> list[Any]:
        from dendsom_avalanche.strategies.ewc import PerSampleEWC

        return [PerSampleEWC(ewc_lambda=self.strength / 2)]  # The paper's penalty has a half.


class SI(Training):
    strength: NonNegativeFloat = 1000
    damping: PositiveFloat = 0.1

    def plugins(self) -> list[Any]:
        from dendsom_avalanche.strategies.si import CorrectedSI

        return [CorrectedSI(si_lambda=self.strength, eps=self.damping)]


class LwF(Training):
    strength: NonNegativeFloat = 1
    temperature: PositiveFloat = 2

    def plugins(self) -> list[Any]:
        from dendsom_avalanche.strategies.lwf import ScaledLwF

        return [ScaledLwF(self.strength, self.temperature)]


class Replay(Training):
    memory: PositiveInt

    def plugins(self) -> list[Any]:
        from avalanche.training.plugins import ReplayPlugin

        return [ReplayPlugin(mem_size=self.memory)]


def _build(parameters: Training, context: Context) -> Any:
    from dendsom_avalanche.strategies.gradient import adam_strategy
    from dendsom_avalanche.strategies.models import MLP

    return adam_strategy(
        MLP(math.prod(context.sample_shape), context.outputs, context.tasks),
        parameters.plugins(),
        learning_rate=parameters.learning_rate,
        batch_size=parameters.batch_size,
        epochs=parameters.epochs,
        device=context.device,
    )


def _defaults(name: str, problem: Problem) -> dict[str, Any]:
    # One pass must leave enough updates: about 90 a task, as batches of 128 do on Split MNIST.
    defaults = {"batch_size": min(max(problem.training_samples // problem.tasks // 90, 8), 128)}
    if name == "replay":
        defaults["memory"] = min(2000, math.ceil(problem.training_samples / 10))
    return defaults | tuned(name, problem)


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    def baseline(name: str, summary: str, grid: dict[str, Any], **details: Any) -> Method:
        return Method(
            name=name,
            summary=summary,
            build=_build,
            devices=("cpu", "cuda"),
            defaults=partial(_defaults, name),
            grid={"learning_rate": [3e-4, 1e-3, 3e-3], **grid},
            **{"parameters": Training, **details},
        )

    batches = {"batch_size": [4, 8, 16, 32]}
    yield baseline("naive", "Fine-tuning: the lower bound", batches, bound=True)
    yield baseline("joint", "All tasks at once: the upper bound", batches, bound=True, joint=True)
    yield baseline(
        "ewc",
        "Elastic weight consolidation",
        {"strength": [1e2, 1e3, 1e4, 1e5]},
        parameters=EWC,
        citation="Kirkpatrick et al., 2017",
    )
    yield baseline(
        "si",
        "Synaptic intelligence",
        {"strength": [1, 10, 100, 1000]},
        parameters=SI,
        citation="Zenke, Poole and Ganguli, 2017",
    )
    yield baseline(
        "lwf",
        "Learning without forgetting",
        {"strength": [0.1, 0.3, 1, 3]},
        parameters=LwF,
        citation="Li and Hoiem, 2016",
    )
    yield baseline("replay", "Rehearsal of stored samples", batches, parameters=Replay)
