"""Resolves a suite into runs. Every fault in it is found here, before any training."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from dendsom_avalanche.errors import InputError, Unsuitable, unknown
from dendsom_avalanche.kernels.devices import choose_device
from dendsom_avalanche.records import SCORING, Entry, Run, Search, Setting
from dendsom_avalanche.registry import Dataset, Protocol, installed
from dendsom_avalanche.runner.datasets import Datasets, public_name
from dendsom_avalanche.runner.entries import (
    check_suitable,
    make_entry,
    resolve_choices,
    with_declared_grid,
)
from dendsom_avalanche.runner.gpus import usable_gpus
from dendsom_avalanche.runner.keys import Versions
from dendsom_avalanche.runner.problems import describe, make_stream
from dendsom_avalanche.runner.suite import MethodChoice, Suite
from dendsom_avalanche.runner.tuning import Contest, Place, Winners

MOST_RUNS = 1_000_000
STANDARD_METRICS = [
    "accuracy",
    "balanced_accuracy",
    "average_accuracy",
    "forgetting",
    "backward_transfer",
]


class Entrant(NamedTuple):
    method: str
    dataset: str
    scenario: str


@dataclass
class Plan:
    runs: list[Run] = field(default_factory=list)
    skipped: dict[Entrant, str] = field(default_factory=dict)
    """What was asked for and cannot be run, with the reason."""
    remarks: list[str] = field(default_factory=list)
    contests: dict[Place, Contest] = field(default_factory=dict)
    """If it is a search, what the runs are to decide."""
    datasets: dict[str, Dataset] = field(default_factory=dict)
    """By fingerprint."""
    versions: Versions = field(default_factory=Versions)

    def omissions(self) -> list[str]:
        """What is skipped, in one line for all the methods that share a benchmark and a reason."""
        methods = defaultdict(list)
        for who, why in self.skipped.items():
            methods[f"{who.dataset}, {who.scenario}: {why}"].append(who.method)
        return [f"{', '.join(names)} on {rest}" for rest, names in methods.items()]


def make_plan(
    suite: Suite,
    overrides: Mapping[str, Any],
    datasets: Datasets,
    threads: int = 1,
    remote: bool = False,
    winners: Winners | None = None,
) -> Plan:
    """The runs of a suite. If it tunes, those of its search, until its `winners` are given.

    `overrides` maps "parameter" or "method.parameter" to a value that beats the suite's.
    `remote` runs are for other machines, whose devices cannot be seen from here.
    """
    searching = suite.tune and winners is None
    if searching:  # The test samples are not even part of a search's dataset.
        suite = suite.model_copy(update={"scored_on": "validation", "seeds": suite.tuning_seeds})
    registry = installed()
    protocol, scenarios = _protocol_and_scenarios(suite)
    contenders = registry.contenders(protocol.name)
    choices = resolve_choices(suite, contenders, overrides)
    device, remarks = _device(suite.device, remote, needs_torch=not protocol.clustering)
    metrics = _metrics(suite, protocol)
    most = suite.tuning_settings if searching else None
    if searching:  # Only the first score decides, and it spares all tests but the last.
        metrics = metrics[:1]
    names = {name: public_name(name) for name in suite.datasets}
    _check_count(len(names) * len(scenarios) * sum(_size(c, most) for c in choices) * suite.seeds)

    plan = Plan(remarks=remarks)
    for name, dataset, setting in _settings(suite, protocol, names, scenarios, datasets):
        if setting.scenario == scenarios[0]:
            plan.datasets[setting.fingerprint] = dataset
            summary = [dataset.summary()] if dataset.preprocessing else []
            plan.remarks += [f"{setting.dataset}: {said}" for said in (*summary, *dataset.remarks)]
        stream = make_stream(setting, 0, dataset)
        problem = describe(setting, stream)
        rows: dict[str, tuple[Entry, str]] = {}
        for number, choice in enumerate(choices):
            method, place = contenders[choice.name], Place(name, problem.scenario, number)
            try:
                check_suitable(method, protocol, problem, stream)
                with contenders.calling(method.name):
                    if searching:
                        choice = with_declared_grid(choice, method, problem)
                        planned = len(rows) + _size(choice, most)
                        _check_count(len(plan.runs) + planned * suite.seeds)
                    entry_of = partial(make_entry, method, problem, suite.preset)
                    candidates = [
                        (values, entry_of(values, search, candidate=searching))
                        for values, search in _settings_to_run(choice, place, winners, most)
                    ]
            except Unsuitable as reason:
                plan.skipped[Entrant(method.name, setting.dataset, setting.scenario)] = str(reason)
                continue
            if searching:
                plan.contests[place] = Contest(setting, choice, suite.seeds, candidates)
            used = device if device in method.devices else "cpu"
            for _, entry in candidates:
                rows[plan.versions.row_key(setting, entry, metrics, used)] = entry, used
        shared: dict[str, Any] = {
            "planned_seeds": suite.seeds,
            "metrics": metrics,
            "threads": threads,
            "remarks": dataset.remarks,
        }
        # Seed by seed, so that one stream serves many runs.
        plan.runs += [
            Run(key=f"{key}-{seed}", setting=setting, entry=entry, seed=seed, device=used, **shared)
            for seed in range(suite.seeds)
            for key, (entry, used) in rows.items()
        ]
    if not plan.runs and winners is None:
        raise InputError(f"nothing to run; skipped {plan.omissions()[0]}")
    return plan


def _settings_to_run(
    choice: MethodChoice, place: Place, winners: Winners | None, most: int | None
) -> list[tuple[dict[str, Any], Search | None]]:
    if winners is None:
        return [(values, None) for values in choice.combinations(most)]
    if place not in winners:  # None of its settings finished the search.
        return [(next(choice.combinations()), None)]  # So that the table shows what became of it.
    return [(winners[place].values, winners[place].search)]


def _size(choice: MethodChoice, most: int | None) -> int:
    return min(choice.size, most or choice.size)


def _check_count(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"the suite has {runs:,} runs, beyond the limit of {MOST_RUNS:,}")


def _metrics(suite: Suite, protocol: Protocol) -> list[str]:
    if protocol.clustering and suite.metrics:
        raise InputError("metrics are functions of an accuracy matrix, and clustering has none")
    return [] if protocol.clustering else list(dict.fromkeys(STANDARD_METRICS + suite.metrics))


def _device(wanted: str, remote: bool, needs_torch: bool) -> tuple[str, list[str]]:
    """The device to use, and a remark if "auto" has to settle for the CPU."""
    if remote and wanted in ("auto", "cuda"):
        remark = "Using the cluster's CPUs; --device cuda would use its GPUs."
        return ("cpu", [remark]) if wanted == "auto" else ("cuda", [])
    obstacle = usable_gpus(needs_torch).obstacle if wanted in ("auto", "cuda") else None
    return choose_device(wanted, obstacle), [f"Using the CPU: {obstacle}."] if obstacle else []


def _protocol_and_scenarios(suite: Suite) -> tuple[Protocol, list[str]]:
    protocols = installed().protocols
    candidates = [protocols[suite.protocol.name]] if suite.protocol.name else protocols.values()
    known = {scenario for protocol in candidates for scenario in protocol.scenarios}
    for scenario in suite.scenarios:
        if scenario not in known:
            raise unknown("scenario", scenario, known)
    for protocol in candidates:
        if set(suite.scenarios) <= set(protocol.scenarios):
            if suite.budget and (protocol.clustering or protocol.task_free):
                raise InputError(f"the {protocol.name} protocol has no tasks to budget steps for")
            return protocol, list(dict.fromkeys(suite.scenarios or protocol.scenarios))
    raise InputError(f"no protocol has all of the scenarios {', '.join(suite.scenarios)}")


def _settings(
    suite: Suite,
    protocol: Protocol,
    names: dict[str, str],
    scenarios: list[str],
    datasets: Datasets,
) -> Iterator[tuple[str, Dataset, Setting]]:
    for name, public in names.items():
        dataset = datasets.load(name, suite.scored_on, suite.read_options)
        options = {**protocol.defaults(dataset), **suite.protocol.model_dump(exclude={"name"})}
        for scenario in scenarios:
            setting = Setting(
                dataset=public,
                fingerprint=dataset.fingerprint,
                scored_on=suite.scored_on,
                scenario=scenario,
                protocol=protocol.name,
                options=protocol.parameters.parse(options, protocol.name).model_dump(mode="json"),
                steps=suite.budget,
                scoring=1 if protocol.clustering else SCORING,
                scaling=dataset.scaling,
            )
            yield name, dataset, setting
