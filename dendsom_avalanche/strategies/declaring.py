"""Declares a gradient method, with the defaults and the search grid that all of them get."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

from dendsom_avalanche.registry import BUDGET_BATCH, SCENARIOS, Grid, InputError, Method, Problem
from dendsom_avalanche.registry.training import (
    GradientParameters,
    OptimizerParameters,
    RehearsalParameters,
)
from dendsom_avalanche.strategies.gradient import GradientStrategy
from dendsom_avalanche.strategies.rehearsal import RehearsalStrategy

_SEARCHED_RATES = {"adam": [1e-4, 3e-4, 1e-3, 3e-3], "sgd": [0.01, 0.03, 0.1, 0.3]}


def gradient_method(
    *,
    name: str,
    strategy: type[GradientStrategy],
    parameters: type[OptimizerParameters] | None = None,
    grid: Grid | Callable[[Problem], Grid] | None = None,
    step_budget_defaults: Mapping[str, Any] | None = None,
    **fields: Any,
) -> Method:
    """Declare a method that trains a `GradientStrategy`.

    Parameters
    ----------
    name : str
    strategy : subclass of GradientStrategy
    parameters : subclass of OptimizerParameters, optional
        By default `RehearsalParameters` for a `RehearsalStrategy`, and else `GradientParameters`.
        A default that the subclass sets replaces the one that follows from the problem.
    grid : dict or callable, optional
        Three values of the method's main parameter, or a function of the problem that gives them.
        In one pass, `--tune` tries them with two learning rates and two batch sizes, or for SGD
        four learning rates. Without a grid it tries four learning rates and three batch sizes.
    step_budget_defaults : dict, optional
        Defaults under a budget of steps. A tuple has the values for Task-IL, Domain-IL and
        Class-IL. A parameter of `grid` that is named here is searched around that value.
    **fields
        Other fields of `Method`, such as `summary` and `needs_boundaries`.

    Returns
    -------
    Method
    """
    has_buffer = issubclass(strategy, RehearsalStrategy)
    model = parameters or (RehearsalParameters if has_buffer else GradientParameters)

    shared_fields = RehearsalParameters.model_fields
    default_optimizer = model.model_fields["optimizer"].default

    def budget_defaults(problem: Problem) -> dict[str, Any]:
        return {"batch_size": BUDGET_BATCH} | {
            key: value[SCENARIOS.index(problem.scenario)] if isinstance(value, tuple) else value
            for key, value in (step_budget_defaults or {}).items()
        }

    def defaults(problem: Problem) -> dict[str, Any]:
        fixed = {
            key: f.get_default(call_default_factory=True)
            for key, f in model.model_fields.items()
            if not f.is_required() and not f.default_factory_takes_validated_data
            if key not in shared_fields or f.default != shared_fields[key].default
        }
        return model.defaults(problem) | fixed | (budget_defaults(problem) if problem.steps else {})

    def is_valid(problem: Problem, key: str, value: float) -> bool:
        try:
            return bool(model.parse(defaults(problem) | {key: value}, name))
        except InputError:
            return False

    def full_grid(problem: Problem, optimizer: str = default_optimizer) -> Grid:
        rates = _SEARCHED_RATES[optimizer]
        own = dict(grid(problem) if callable(grid) else grid or {})
        if problem.steps:  # The budget fixes the batch size.
            for key, value in budget_defaults(problem).items():
                if key in own and isinstance(value, int | float):
                    around = [value * factor for factor in (0.01, 0.1, 1, 10, 100)]
                    own[key] = [each for each in around if is_valid(problem, key, each)]
            return own or {"learning_rate": rates[1:]}
        default = model.defaults(problem)["batch_size"]
        size = 4 if default == 1 else max(default, 16)
        if own and optimizer == "sgd":  # Its best rates vary more than Adam's.
            return {"learning_rate": rates, **own}
        if own:
            return {"learning_rate": rates[1:3], "batch_size": [size // 4, size], **own}
        sizes = [size // 4, size // 2, size]
        return {"learning_rate": rates, "batch_size": sizes}

    def variant(values: Mapping[str, Any]) -> Method | None:
        optimizer = values.get("optimizer", default_optimizer)
        if optimizer == default_optimizer or optimizer not in list(_SEARCHED_RATES):
            return None
        return replace(method, grid=partial(full_grid, optimizer=optimizer))

    shared: dict[str, Any] = {
        "build": lambda hparams, context: strategy(hparams=hparams, context=context),
        "check": model.check,
        "defaults": defaults,
        "variant": variant,
        "follows_steps": True,
        "follows_epochs": True,
        "devices": ("cpu", "cuda"),
        "stored_samples": attrgetter("stored_samples"),
    }
    method = Method(name=name, parameters=model, grid=full_grid, **shared | fields)
    return method
