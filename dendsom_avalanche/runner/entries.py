"""Resolves a suite's methods and parameters into the entries of records."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

from dendsom_avalanche.errors import InputError, Unsuitable, unknown
from dendsom_avalanche.records import ONE_PASS, Entry, Search
from dendsom_avalanche.registry import (
    BUDGET_BATCH,
    BaseMethod,
    Method,
    PluginFile,
    Problem,
    Protocol,
    Stream,
    installed,
)
from dendsom_avalanche.registry.loading import Catalogue
from dendsom_avalanche.runner.suite import EVERY_METHOD, MethodChoice, Suite, is_plugin_file

_MAX_SWEEP = 10_000


def resolve_choices(
    suite: Suite, methods: Catalogue[Any], overrides: Mapping[str, Any]
) -> list[MethodChoice]:
    """`overrides` maps "parameter" or "method.parameter" to a value that replaces the suite's."""
    listings = methods.listings
    presets = {preset for listing in listings.values() for preset in listing.presets}
    if suite.preset is not None and suite.preset not in presets:
        raise unknown("preset", suite.preset, presets)
    default = [MethodChoice(name=name) for name in listings if not listings[name].on_request]
    choices, known = [], set[str]()
    named = {choice.name for choice in suite.methods}
    for choice in suite.methods or default:
        if choice.name not in methods and choice.name in installed().clusterers:
            raise InputError(f"{choice.name} is a clusterer; add a scenario such as regular")
        for method in _named(choice.name, methods):
            if choice.name == EVERY_METHOD and method.name in named:
                continue
            aliases = {
                alias: name
                for name in method.parameters.model_fields
                for alias in (name, f"{method.name}.{name}")
            }
            known |= aliases.keys()
            fixed = {name: overrides[s] for s, name in aliases.items() if s in overrides}
            swept = {name: suite.sweep[s] for s, name in aliases.items() if s in suite.sweep}
            swept = {name: values for name, values in swept.items() if name not in fixed}
            grid = {
                name: values for name, values in choice.grid.items() if name not in fixed | swept
            }
            own = grid.keys() | choice.defaults
            shared = {k: v for k, v in _training_of(method, suite).items() if k not in own}
            parameters = shared | choice.parameters | fixed
            if math.prod(map(len, swept.values())) > _MAX_SWEEP:
                raise InputError(f"a sweep may give a method at most {_MAX_SWEEP:,} settings")
            for values in product(*swept.values()):
                chosen = parameters | dict(zip(swept, values, strict=True))
                changes = {"name": method.name, "parameters": chosen, "grid": grid}
                choices.append(choice.model_copy(update=changes))
    for alias in [*overrides, *suite.sweep]:
        if alias not in known:
            raise unknown("parameter", alias, [k for k in known if ("." in k) == ("." in alias)])
    return choices


def _training_of(method: BaseMethod, suite: Suite) -> dict[str, Any]:
    """The suite's [training], as far as it applies. A map's `learning_rate` is another thing."""
    fields = method.parameters.model_fields
    names = fields if "optimizer" in fields else fields.keys() & {"memory", "network"}
    return {name: value for name, value in suite.training.items() if name in names}


def _named(name: str, methods: Catalogue[Any]) -> list[BaseMethod]:
    if not is_plugin_file(name):
        return list(methods.values()) if name == EVERY_METHOD else [methods[name]]
    module = PluginFile.read(name).module
    if not (
        declared_here := [methods[each] for each in methods if methods.module_of(each) == module]
    ):
        raise InputError(f"{name} declares no {methods.kind}; name it with --plugin")
    return declared_here


def with_declared_grid(choice: MethodChoice, method: BaseMethod, problem: Problem) -> MethodChoice:
    """The choice's own grid, or else the method's, less the parameters that the choice fixes."""
    method = method.variant(choice.defaults | choice.parameters) or method
    declared = method.grid_for(method.within_budget(problem)).items()
    free = {name: list(values) for name, values in declared if name not in choice.parameters}
    return choice.model_copy(update={"grid": choice.grid or free})


def check_suitable(
    method: BaseMethod, protocol: Protocol, problem: Problem, stream: Stream
) -> None:
    if problem.scenario not in method.scenarios:
        raise Unsuitable(f"its scenarios are {', '.join(method.scenarios)}")
    if isinstance(method, Method):
        if problem.scenario != "class" and _has_task_of_one_class(stream, protocol):
            raise Unsuitable(
                "a task has one class, so there is nothing to predict; choose fewer --tasks"
            )
        too_few = problem.steps and problem.steps * BUDGET_BATCH < max(map(len, stream.train))
        if too_few and not method.follows_steps:
            raise Unsuitable("it learns in one pass, and the budget's steps do not cover one")
        if protocol.task_free and method.needs_boundaries:
            raise Unsuitable("it needs task boundaries, and this stream has none")


def _has_task_of_one_class(stream: Stream, protocol: Protocol) -> bool:
    tasks = stream.test if protocol.task_free else stream.train
    return any(part.y.min() == part.y.max() for part in tasks)


def make_entry(
    method: BaseMethod,
    problem: Problem,
    suite: Suite,
    values: dict[str, Any],
    search: Search | None = None,
    candidate: bool = False,
) -> Entry:
    budget_traits = [] if method.within_budget(problem) == problem else [ONE_PASS]
    problem = method.within_budget(problem)
    preset, defaults = suite.preset, method.defaults_for(problem)
    variant = method.variant(values)
    from_preset = method.presets[preset](problem) if preset and preset in method.presets else {}
    base = variant.defaults(problem) if variant else defaults
    parameters = method.parameters.parse({**base, **from_preset, **values}, method.name)
    if method.check:
        try:
            method.check(parameters, problem)
        except Unsuitable:
            raise
        except InputError as error:
            raise InputError(f"{method.name} on {problem.dataset}: {error}") from error
    resolved = parameters.model_dump(mode="json")
    fields = method.parameters.model_fields
    required = {name: resolved[name] for name in fields if fields[name].is_required()}
    by_default = method.parameters.parse(required | defaults, method.name).model_dump(mode="json")
    given = {*from_preset, *values}
    tuned = {} if variant else method.tuned_for(problem)
    return Entry(
        method=method.name,
        version=method.version,
        parameters=resolved,
        changed=[name for name in resolved if resolved[name] != by_default[name]],
        tuned_defaults=[name for name in tuned if name not in given],
        shared=list(_training_of(method, suite)),
        bound=method.bound,
        traits=method.traits(parameters) + budget_traits,
        search=search,
        candidate=candidate,
    )
