"""Resolves a suite into runs. All invalid input is detected here, before any training."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from dendsom_avalanche.errors import InputError, Unsuitable, unknown
from dendsom_avalanche.experiments.kinds import ExperimentKind, experiment_kind
from dendsom_avalanche.experiments.quiet import quiet_avalanche
from dendsom_avalanche.kernels.devices import choose_device
from dendsom_avalanche.records import Entry, Run, Search, Setting
from dendsom_avalanche.registry import Dataset, Protocol, installed
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.entries import (
    check_suitable,
    make_entry,
    resolve_choices,
    with_declared_grid,
)
from dendsom_avalanche.runner.gpus import usable_gpus
from dendsom_avalanche.runner.keys import Versions
from dendsom_avalanche.runner.problems import make_problem, make_stream
from dendsom_avalanche.runner.suite import MethodChoice, Suite
from dendsom_avalanche.runner.tuning import BestParams, GridSearch, SearchKey

MAX_RUNS = 1_000_000
_ANYTIME_METRICS = "anytime_accuracy", "worst_case_accuracy"


@dataclass
class Plan:
    runs: list[Run] = field(default_factory=list)
    skipped: dict[tuple[str, str, str], str] = field(default_factory=dict)
    """For each (method, dataset, scenario) that cannot be run, the reason."""
    remarks: list[str] = field(default_factory=list)
    searches: dict[SearchKey, GridSearch] = field(default_factory=dict)
    """Empty unless the runs are those of a hyperparameter search."""
    datasets: dict[str, Dataset] = field(default_factory=dict)
    """By fingerprint."""
    versions: Versions = field(default_factory=Versions)

    def skip_messages(self) -> list[str]:
        """One line for each group of skipped methods that share a benchmark and a reason."""
        methods = defaultdict(list)
        for (method, dataset, scenario), reason in self.skipped.items():
            methods[f"{dataset}, {scenario}: {reason}"].append(method)
        return [f"{', '.join(names)} on {rest}" for rest, names in methods.items()]


@quiet_avalanche()  # Planning imports the methods' modules.
def make_plan(
    suite: Suite,
    overrides: Mapping[str, Any],
    datasets: Datasets,
    threads: int = 1,
    remote: bool = False,
    best_params: BestParams | None = None,
    encode: Callable[[Dataset], Dataset] | None = None,
) -> Plan:
    """Plan a suite's runs. If it tunes, plan its search unless `best_params` is given.

    `overrides` maps "parameter" or "method.parameter" to a value that replaces the suite's.
    `remote` means that the runs are for a cluster, whose GPUs cannot be probed from here.
    `encode` gives a dataset's features, and is needed if the suite has an encoder.
    """
    suite.check_features()
    assert encode or not suite.features
    searching = suite.tune and best_params is None
    if searching:  # A validation dataset does not contain the test samples.
        suite = suite.model_copy(update={"scored_on": "validation", "seeds": suite.tuning_seeds})
    protocol, scenarios = resolve_protocol(suite)
    kind = experiment_kind(protocol.name)
    _check_budget(suite, protocol, kind)
    seeds = suite.seed_list
    methods = kind.methods
    choices = resolve_choices(suite, methods, overrides)
    device, remarks = _device(suite.device, remote, kind.needs_torch)
    metrics = _metrics(suite, kind)
    max_candidates = suite.tuning_settings if searching else None
    if searching:  # Selection uses only the first metric, which needs only the last evaluation.
        metrics = metrics[:1]
    names = {name: datasets.public_name(name) for name in suite.datasets}
    _check_count(
        len(names) * len(scenarios) * sum(_size(c, max_candidates) for c in choices) * len(seeds)
    )

    plan = Plan(remarks=remarks)
    metric_keys = plan.versions.of_metrics(set(metrics) - {*kind.metrics, *_ANYTIME_METRICS})
    for name, dataset, setting in _settings(suite, protocol, names, scenarios, datasets, encode):
        if setting.scenario == scenarios[0]:
            plan.datasets[setting.fingerprint] = dataset
            summary = [dataset.summary()] if dataset.preprocessing else []
            plan.remarks += [
                f"{setting.dataset}: {remark}" for remark in (*summary, *dataset.remarks)
            ]
        stream = make_stream(setting, 0, dataset)
        problem = make_problem(setting, stream)
        rows: dict[str, tuple[Entry, str]] = {}
        for index, choice in enumerate(choices):
            method, search_key = methods[choice.name], (name, problem.scenario, index)
            try:
                check_suitable(method, protocol, problem, stream)
                with methods.wrap_errors(method.name):
                    if searching:
                        choice = with_declared_grid(choice, method, problem)
                        planned = len(rows) + _size(choice, max_candidates)
                        _check_count(len(plan.runs) + planned * len(seeds))
                    entry_of = partial(make_entry, method, problem, suite)
                    candidates = [
                        (values, entry_of(values, search, candidate=searching))
                        for values, search in _parameters_to_run(
                            choice, search_key, best_params, max_candidates
                        )
                    ]
            except Unsuitable as reason:
                plan.skipped[method.name, setting.dataset, setting.scenario] = str(reason)
                continue
            if searching:
                plan.searches[search_key] = GridSearch(setting, choice, len(seeds), candidates)
            used = device if device in method.devices else "cpu"
            for _, entry in candidates:
                key = plan.versions.row_key(setting, entry, used, dataset.features_key)
                rows[key] = entry, used
        shared: dict[str, Any] = {
            "planned_seeds": len(seeds),
            "seed_list": seeds if isinstance(seeds, list) else [],
            "metrics": metrics,
            "metric_keys": metric_keys,
            "threads": threads,
            "remarks": dataset.remarks,
        }
        # Ordered by seed, so that consecutive runs reuse the cached stream.
        plan.runs += [
            Run(key=f"{key}-{seed}", setting=setting, entry=entry, seed=seed, device=used, **shared)
            for seed in seeds
            for key, (entry, used) in rows.items()
        ]
    if not plan.runs and best_params is None:
        raise InputError(f"nothing to run; skipped {plan.skip_messages()[0]}")
    return plan


def _parameters_to_run(
    choice: MethodChoice,
    search_key: SearchKey,
    best_params: BestParams | None,
    max_candidates: int | None,
) -> list[tuple[dict[str, Any], Search | None]]:
    if best_params is None:
        return [(values, None) for values in choice.combinations(max_candidates)]
    # If every candidate failed, the first runs untuned, so that the table shows the failure.
    return [best_params.get(search_key) or (next(choice.combinations()), None)]


def _size(choice: MethodChoice, max_candidates: int | None) -> int:
    return min(choice.size, max_candidates or choice.size)


def _check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"the suite has {runs:,} runs, beyond the limit of {MAX_RUNS:,}")


def _check_budget(suite: Suite, protocol: Protocol, kind: ExperimentKind) -> None:
    has_tasks = kind.takes_budget and not protocol.task_free
    if any(suite.budget) and not has_tasks:
        raise InputError(f"the {protocol.name} protocol has no tasks to budget steps or epochs for")
    if suite.test_every and not has_tasks:
        raise InputError(f"the {protocol.name} protocol has no tasks for --test-every to test in")
    if suite.test_every and any(suite.budget):
        raise InputError("--test-every counts the samples of one pass, so it takes no other budget")


def _metrics(suite: Suite, kind: ExperimentKind) -> list[str]:
    if suite.metrics and not kind.metrics:
        raise InputError("metrics are functions of an accuracy matrix, and clustering has none")
    if not suite.test_every and (asked := set(suite.metrics) & set(_ANYTIME_METRICS)):
        raise InputError(f"{min(asked)} needs tests during tasks; add --test-every")
    anytime = _ANYTIME_METRICS if suite.test_every else ()
    return list(dict.fromkeys([*kind.metrics, *anytime, *suite.metrics]))


def _device(requested: str, remote: bool, needs_torch: bool) -> tuple[str, list[str]]:
    """Return the device to use, and a message if "auto" falls back to the CPU."""
    if remote and requested in ("auto", "cuda"):
        remark = "Using the cluster's CPUs; --device cuda would use its GPUs."
        return ("cpu", [remark]) if requested == "auto" else ("cuda", [])
    error = usable_gpus(needs_torch).error if requested in ("auto", "cuda") else None
    return choose_device(requested, error), [f"Using the CPU: {error}."] if error else []


def resolve_protocol(suite: Suite) -> tuple[Protocol, list[str]]:
    """Return the suite's protocol and scenarios. Either can be inferred from the other."""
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


def _settings(
    suite: Suite,
    protocol: Protocol,
    names: dict[str, str],
    scenarios: list[str],
    datasets: Datasets,
    encode: Callable[[Dataset], Dataset] | None,
) -> Iterator[tuple[str, Dataset, Setting]]:
    for name, public in names.items():
        dataset = datasets.load(name, suite.scored_on, suite.read_options)
        dataset = encode(dataset) if encode else dataset
        options = {**protocol.defaults(dataset), **suite.protocol.model_dump(exclude={"name"})}
        for scenario in scenarios:
            setting = Setting(
                dataset=public,
                fingerprint=dataset.fingerprint,
                scored_on=suite.scored_on,
                scenario=scenario,
                protocol=protocol.name,
                options=protocol.parameters.parse(options, protocol.name).model_dump(mode="json"),
                steps=suite.budget.steps,
                epochs=suite.budget.epochs,
                test_every=suite.test_every,
                scoring=experiment_kind(protocol.name).scoring,
                scaling=dataset.scaling,
                features=dataset.features,
            )
            yield name, dataset, setting
