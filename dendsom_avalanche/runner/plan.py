"""Resolves a suite into runs. Every fault in it is found here, before any training."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.kernels import resolve_device
from dendsom_avalanche.records import Entry, Run, Setting
from dendsom_avalanche.registry import Method, Problem, installed
from dendsom_avalanche.runner.keys import row_key
from dendsom_avalanche.runner.problems import describe, load_dataset, make_stream
from dendsom_avalanche.runner.suite import MethodChoice, Suite

MOST_RUNS = 1_000_000
STANDARD_METRICS = ("accuracy", "average_accuracy", "forgetting", "backward_transfer")


@dataclass
class Plan:
    runs: list[Run] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """What was asked for and cannot be run, with the reason."""


def make_plan(suite: Suite, overrides: Mapping[str, Any], data_dir: Path, threads: int) -> Plan:
    """`overrides` maps "parameter" or "method.parameter" to a value that beats the suite's."""
    registry = installed()
    choices = _choices(suite, overrides)
    scenarios = _scenarios(suite)
    device = resolve_device(suite.device)
    metrics = list(dict.fromkeys([*STANDARD_METRICS, *suite.metrics]))
    modules = [registry.module_of(registry.protocols[suite.protocol.name])]
    modules += [registry.module_of(registry.metrics[name]) for name in metrics]
    datasets = [registry.datasets[name].name for name in suite.datasets]
    total = len(datasets) * len(scenarios) * sum(choice.size for choice in choices) * suite.seeds
    if total > MOST_RUNS:
        raise InputError(f"the suite has {total:,} runs, beyond the limit of {MOST_RUNS:,}")

    plan, rows = Plan(), {}
    for setting in _settings(suite, datasets, scenarios, data_dir):
        problem = describe(setting, make_stream(setting, 0, data_dir))
        for choice in choices:
            method = registry.methods[choice.name]
            if setting.scenario not in method.scenarios:
                supported = ", ".join(method.scenarios)
                plan.skipped.append(f"{method.name} in {setting.scenario}: it runs in {supported}")
                continue
            for values in choice.combinations():
                entry = _entry(method, problem, suite.preset, values)
                key = row_key(
                    setting, entry, metrics, device, [*modules, registry.module_of(method)]
                )
                rows[key] = setting, entry
    plan.runs = [
        Run(
            key=f"{key}-{seed}",
            setting=setting,
            entry=entry,
            seed=seed,
            planned_seeds=suite.seeds,
            metrics=metrics,
            device=device,
            threads=threads,
        )
        for key, (setting, entry) in rows.items()
        for seed in range(suite.seeds)
    ]
    if not plan.runs:
        raise InputError(f"nothing to run; skipped {plan.skipped[0]}")
    return plan


def _scenarios(suite: Suite) -> list[str]:
    supported = installed().protocols[suite.protocol.name].scenarios
    for scenario in suite.scenarios:
        if scenario not in supported:
            raise unknown("scenario", scenario, supported)
    return suite.scenarios or list(supported)


def _choices(suite: Suite, overrides: Mapping[str, Any]) -> list[MethodChoice]:
    methods = installed().methods
    presets = {preset for method in methods.values() for preset in method.presets}
    if suite.preset is not None and suite.preset not in presets:
        raise unknown("preset", suite.preset, presets)
    choices, known = [], set()
    for choice in suite.methods or [MethodChoice(name=name) for name in methods]:
        method, fixed = methods[choice.name], {}
        for name in method.parameters.model_fields:
            for spelling in (name, f"{method.name}.{name}"):
                known.add(spelling)
                if spelling in overrides:
                    fixed[name] = overrides[spelling]
        parameters = choice.parameters | fixed
        declared = {k: list(v) for k, v in method.grid.items() if k not in parameters}
        grid = choice.grid or (declared if suite.declared_grids else {})
        grid = {name: values for name, values in grid.items() if name not in fixed}
        choices.append(MethodChoice(name=choice.name, parameters=parameters, grid=grid))
    for spelling in overrides:
        if spelling not in known:
            raise unknown(
                "parameter", spelling, [k for k in known if ("." in k) == ("." in spelling)]
            )
    return choices


def _settings(
    suite: Suite, datasets: list[str], scenarios: list[str], data_dir: Path
) -> Iterator[Setting]:
    protocol = installed().protocols[suite.protocol.name]
    for name in datasets:
        dataset = load_dataset(name, suite.scored_on, data_dir)
        options = {**protocol.defaults(dataset), **suite.protocol.model_dump(exclude={"name"})}
        for scenario in scenarios:
            yield Setting(
                dataset=name,
                fingerprint=dataset.fingerprint,
                scored_on=suite.scored_on,
                scenario=scenario,
                protocol=protocol.name,
                options=protocol.parameters.parse(options, protocol.name).model_dump(mode="json"),
            )


def _entry(method: Method, problem: Problem, preset: str | None, values: dict[str, Any]) -> Entry:
    defaults = dict(method.defaults(problem))
    from_preset = method.presets[preset](problem) if preset and preset in method.presets else {}
    parameters = method.parameters.parse({**defaults, **from_preset, **values}, method.name)
    if method.check:
        try:
            method.check(parameters, problem)
        except InputError as error:
            raise InputError(f"{method.name} on {problem.dataset}: {error}") from error
    resolved = parameters.model_dump(mode="json")
    usual = method.parameters.parse(defaults, method.name).model_dump(mode="json")
    return Entry(
        method=method.name,
        version=method.version,
        parameters=resolved,
        changed=[name for name in resolved if resolved[name] != usual[name]],
        bound=method.bound,
    )
