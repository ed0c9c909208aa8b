"""Resolves a suite into runs. Every fault in it is found here, before any training."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dendsom_avalanche.errors import InputError, Unsuitable, unknown
from dendsom_avalanche.kernels.devices import resolve_device, why_no_gpu
from dendsom_avalanche.records import Entry, Run, Setting
from dendsom_avalanche.registry import Contender, Problem, Protocol, installed
from dendsom_avalanche.runner.keys import row_key
from dendsom_avalanche.runner.problems import describe, load_dataset, make_stream
from dendsom_avalanche.runner.suite import MethodChoice, Suite

MOST_RUNS = 1_000_000
STANDARD_METRICS = ["accuracy", "average_accuracy", "forgetting", "backward_transfer"]


@dataclass
class Plan:
    runs: list[Run] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """What was asked for and cannot be run, with the reason."""
    remarks: list[str] = field(default_factory=list)


def make_plan(suite: Suite, overrides: Mapping[str, Any], data_dir: Path, threads: int) -> Plan:
    """`overrides` maps "parameter" or "method.parameter" to a value that beats the suite's."""
    registry = installed()
    protocol, scenarios = _protocol_and_scenarios(suite)
    contenders = registry.contenders(protocol.name)
    choices = _choices(suite, contenders, overrides)
    device, remarks = _device(suite.device, needs_torch=not protocol.clustering)
    if protocol.clustering and suite.metrics:
        raise InputError("metrics are functions of an accuracy matrix, and clustering has none")
    metrics = [] if protocol.clustering else list(dict.fromkeys(STANDARD_METRICS + suite.metrics))
    modules = [
        registry.module_of(used) for used in (protocol, *(registry.metrics[m] for m in metrics))
    ]
    datasets = [registry.datasets[name].name for name in dict.fromkeys(suite.datasets)]
    total = len(datasets) * len(scenarios) * sum(choice.size for choice in choices) * suite.seeds
    if total > MOST_RUNS:
        raise InputError(f"the suite has {total:,} runs, beyond the limit of {MOST_RUNS:,}")

    plan = Plan(remarks=remarks)
    for setting in _settings(suite, protocol, datasets, scenarios, data_dir):
        problem, rows = describe(setting, make_stream(setting, 0, data_dir)), {}
        for choice in choices:
            method = contenders[choice.name]
            sources = [*modules, registry.module_of(method)]
            used = device if device in method.devices else "cpu"
            try:
                for values in choice.combinations():
                    entry = _entry(method, problem, suite.preset, values)
                    rows[row_key(setting, entry, metrics, used, sources)] = entry, used
            except Unsuitable as reason:
                plan.skipped.append(
                    f"{method.name} on {setting.dataset}, {setting.scenario}: {reason}"
                )
        shared: dict[str, Any] = {
            "planned_seeds": suite.seeds,
            "metrics": metrics,
            "threads": threads,
        }
        # Seed by seed, so that one stream serves many runs.
        plan.runs += [
            Run(key=f"{key}-{seed}", setting=setting, entry=entry, seed=seed, device=used, **shared)
            for seed in range(suite.seeds)
            for key, (entry, used) in rows.items()
        ]
    if not plan.runs:
        raise InputError(f"nothing to run; skipped {plan.skipped[0]}")
    return plan


def _device(wanted: str, needs_torch: bool) -> tuple[str, list[str]]:
    """The device to use, and a remark if "auto" has to settle for the CPU."""
    device = resolve_device(wanted)
    obstacle = why_no_gpu() if wanted == "auto" else None
    if device == "cuda" and needs_torch:
        import torch

        if not torch.cuda.is_available():
            device, obstacle = "cpu", "this build of torch cannot use the GPU"
            if wanted == "cuda":
                raise InputError(f"cannot use the device 'cuda': {obstacle}; install a CUDA build")
    return device, [f"Using the CPU: {obstacle}."] if obstacle else []


def _protocol_and_scenarios(suite: Suite) -> tuple[Protocol, list[str]]:
    protocols = installed().protocols
    candidates = [protocols[suite.protocol.name]] if suite.protocol.name else protocols.values()
    known = {scenario for protocol in candidates for scenario in protocol.scenarios}
    for scenario in suite.scenarios:
        if scenario not in known:
            raise unknown("scenario", scenario, known)
    for protocol in candidates:
        if set(suite.scenarios) <= set(protocol.scenarios):
            return protocol, list(dict.fromkeys(suite.scenarios or protocol.scenarios))
    raise InputError(f"no protocol has all of the scenarios {', '.join(suite.scenarios)}")


def _choices(
    suite: Suite, methods: Mapping[str, Contender], overrides: Mapping[str, Any]
) -> list[MethodChoice]:
    presets = {preset for method in methods.values() for preset in method.presets}
    if suite.preset is not None and suite.preset not in presets:
        raise unknown("preset", suite.preset, presets)
    choices, known = [], set()
    for choice in suite.methods or [MethodChoice(name=name) for name in methods]:
        if choice.name not in methods and choice.name in installed().clusterers:
            raise InputError(f"{choice.name} is a clusterer; add a scenario such as regular")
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
    suite: Suite, protocol: Protocol, datasets: list[str], scenarios: list[str], data_dir: Path
) -> Iterator[Setting]:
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


def _entry(
    method: Contender, problem: Problem, preset: str | None, values: dict[str, Any]
) -> Entry:
    if problem.scenario not in method.scenarios:
        raise Unsuitable(f"its scenarios are {', '.join(method.scenarios)}")
    defaults = dict(method.defaults(problem))
    from_preset = method.presets[preset](problem) if preset and preset in method.presets else {}
    parameters = method.parameters.parse({**defaults, **from_preset, **values}, method.name)
    if method.check:
        try:
            method.check(parameters, problem)
        except Unsuitable:
            raise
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
