"""What the declarations of the gradient baselines share."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from pydantic import PositiveFloat, PositiveInt

from dendsom_avalanche.builtin.tuned import tuned
from dendsom_avalanche.registry import (
    BUDGET_BATCH,
    SCENARIOS,
    Context,
    InputError,
    Method,
    Parameters,
    Problem,
    Unsuitable,
)

_USUAL = ("naive", "joint", "ewc", "si", "lwf", "replay")  # So that a first run takes seconds.


class Adam(Parameters):
    """A baseline's parameters, which also say how it is put together."""

    learning_rate: PositiveFloat = 1e-3
    batch_size: PositiveInt

    @classmethod
    def usual(cls, problem: Problem) -> dict[str, Any]:
        """The defaults that follow from the problem, before any tuning."""
        # One pass must leave enough updates: about 90 a task, as batches of 128 do on Split MNIST.
        size = 2 ** round(math.log2(problem.training_samples / problem.tasks / 90))
        return {"batch_size": BUDGET_BATCH if problem.steps else min(max(size, 8), BUDGET_BATCH)}

    def check(self, problem: Problem) -> None:
        if problem.steps and self.batch_size != BUDGET_BATCH:
            raise InputError(f"a budget of steps fixes batch_size at {BUDGET_BATCH}")

    def model(self, context: Context) -> Any:
        raise NotImplementedError

    def plugins(self, model: Any, context: Context) -> list[Any]:
        return []

    def strategy(self, context: Context) -> Any:
        from dendsom_avalanche.strategies.baselines.training import AdamStrategy

        return AdamStrategy(**self.options(context))

    def options(self, context: Context) -> dict[str, Any]:
        model = self.model(context).to(context.device)
        return {
            "model": model,
            "plugins": self.plugins(model, context),
            "learning_rate": self.learning_rate,
            "batch_size": self.batch_size,
            "steps": context.steps,
            "seed": context.seed,
            "device": context.device,
        }


class Training(Adam):
    """The baselines that train one of the shared networks."""

    network: Literal["mlp", "conv"]

    @classmethod
    def usual(cls, problem: Problem) -> dict[str, Any]:
        colour = len(problem.sample_shape) == 3 and problem.sample_shape[0] > 1
        return super().usual(problem) | {"network": "conv" if colour else "mlp"}

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.network == "conv" and len(problem.sample_shape) == 1:
            raise Unsuitable("the convolutional network needs images, not rows of features")

    def model(self, context: Context, bias: bool = True) -> Any:
        from dendsom_avalanche.strategies.baselines import models

        if self.network == "conv":
            body = models.convolutional(context.sample_shape, models.HIDDEN)
        else:
            body = models.perceptron(math.prod(context.sample_shape), models.HIDDEN)
        return models.Network(body, models.HIDDEN, context.outputs, context.tasks, bias)


def baseline(
    name: str,
    summary: str,
    parameters: type[Adam],
    *,
    grid: Mapping[str, Sequence[Any]] | None = None,
    under_steps: Mapping[str, Any] | None = None,
    stored_samples: Callable[[Any], int] = lambda _: 0,
    **details: Any,
) -> Method:
    """Declare a gradient baseline.

    `grid` has three values of the method's own main parameter. `under_steps` has the settings for
    a budget of steps, where a tuple is the values in Task-IL, Domain-IL and Class-IL.
    """
    defaults = partial(_defaults, parameters, under_steps or {})
    return Method(
        name=name,
        summary=summary,
        parameters=parameters,
        build=parameters.strategy,
        check=parameters.check,
        defaults=defaults,
        tuned=lambda problem: {} if problem.steps else tuned(name, problem),
        grid=partial(_grid, parameters, grid or {}, defaults),
        follows_steps=True,
        devices=("cpu", "cuda"),
        on_request=name not in _USUAL,
        stored_samples=stored_samples,
        **details,
    )


def _defaults(
    parameters: type[Adam], under_steps: Mapping[str, Any], problem: Problem
) -> dict[str, Any]:
    if not problem.steps:
        return parameters.usual(problem)
    return parameters.usual(problem) | {
        key: value[SCENARIOS.index(problem.scenario)] if isinstance(value, tuple) else value
        for key, value in under_steps.items()
    }


def _grid(
    parameters: type[Adam], own: Mapping[str, Sequence[Any]], defaults: Any, problem: Problem
) -> Mapping[str, Sequence[Any]]:
    """Twelve settings for one pass. A budget of steps fixes the batch and the epochs."""
    if problem.steps and (strength := defaults(problem).get("strength")):
        return {"strength": [strength * factor for factor in (0.01, 0.1, 1, 10, 100)]}
    if problem.steps:
        own = {name: values for name, values in own.items() if name != "epochs"}
        return own or {"learning_rate": [3e-4, 1e-3, 3e-3]}
    size = max(parameters.usual(problem)["batch_size"], 16)
    if own:
        return {"learning_rate": [3e-4, 1e-3], "batch_size": [size // 4, size], **own}
    return {"learning_rate": [1e-4, 3e-4, 1e-3, 3e-3], "batch_size": [size // 4, size // 2, size]}
