"""Declares a gradient method, with the defaults and the search grid that all of them get."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

from dendsom_avalanche.registry import SCENARIOS, Grid, Method, Problem
from dendsom_avalanche.strategies.gradient import GradientStrategy
from dendsom_avalanche.strategies.parameters import GradientParameters, OptimizerParameters


def gradient_method(
    *,
    name: str,
    strategy: type[GradientStrategy],
    parameters: type[OptimizerParameters] = GradientParameters,
    grid: Grid | Callable[[Problem], Grid] | None = None,
    step_budget_defaults: Mapping[str, Any] | None = None,
    **fields: Any,
) -> Method:
    """Declare a method that trains a `GradientStrategy`.

    Parameters
    ----------
    name : str
    strategy : subclass of GradientStrategy
    parameters : subclass of OptimizerParameters, default=GradientParameters
    grid : dict or callable, optional
        Three values of the method's main parameter, or a function of the problem that gives them.
        In one pass, `--tune` tries them with two learning rates and two batch sizes. Without a
        grid it tries four learning rates and three batch sizes: twelve settings either way.
    step_budget_defaults : dict, optional
        Defaults under a budget of steps. A tuple has the values for Task-IL, Domain-IL and
        Class-IL. A parameter of `grid` that is named here is searched around that value.
    **fields
        Other fields of `Method`, such as `summary` and `needs_boundaries`.

    Returns
    -------
    Method
    """

    def budget_defaults(problem: Problem) -> dict[str, Any]:
        return {
            key: value[SCENARIOS.index(problem.scenario)] if isinstance(value, tuple) else value
            for key, value in (step_budget_defaults or {}).items()
            if problem.steps
        }

    def full_grid(problem: Problem) -> Grid:
        own = grid(problem) if callable(grid) else grid or {}
        if problem.steps:  # The budget fixes the batch size.
            around = {
                key: [value * factor for factor in (0.01, 0.1, 1, 10, 100)]
                for key, value in budget_defaults(problem).items()
                if key in own
            }
            return {**own, **around} or {"learning_rate": [3e-4, 1e-3, 3e-3]}
        default = parameters.defaults(problem)["batch_size"]
        size = 4 if default == 1 else max(default, 16)
        if own:
            return {"learning_rate": [3e-4, 1e-3], "batch_size": [size // 4, size], **own}
        sizes = [size // 4, size // 2, size]
        return {"learning_rate": [1e-4, 3e-4, 1e-3, 3e-3], "batch_size": sizes}

    return Method(
        name=name,
        parameters=parameters,
        build=lambda hparams, context: strategy(hparams=hparams, context=context),
        check=parameters.check,
        defaults=lambda problem: parameters.defaults(problem) | budget_defaults(problem),
        grid=full_grid,
        follows_steps=True,
        devices=("cpu", "cuda"),
        stored_samples=attrgetter("stored_samples"),
        **fields,
    )
