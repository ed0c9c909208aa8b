"""Builds a seed's stream from a setting and its dataset, for the planner and for workers."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from dendsom_avalanche.experiments.kinds import experiment_kind
from dendsom_avalanche.records import Run, Setting
from dendsom_avalanche.registry import Context, Dataset, Problem, Registry, Stream, installed

MAX_SEEDS = 1_000_000


def random_seed(setting: Setting, seed: int) -> int:
    """The seed of a run's generators. Validation and test runs never share one."""
    return seed + MAX_SEEDS if setting.scored_on == "validation" else seed


def make_stream(setting: Setting, seed: int, dataset: Dataset) -> Stream:
    """The stream of a seed: the same for every method."""
    text = setting.model_dump_json()
    return _cached_stream(installed(), text, random_seed(setting, seed), dataset)


@lru_cache(maxsize=1)
def _cached_stream(registry: Registry, setting_text: str, seed: int, dataset: Dataset) -> Stream:
    setting = Setting.model_validate_json(setting_text)
    protocol = registry.protocols[setting.protocol]
    options = protocol.parameters.parse(setting.options, protocol.name)
    return protocol.build(dataset, setting.scenario, options, np.random.default_rng(seed))


def make_problem(setting: Setting, stream: Stream) -> Problem:
    first = stream.train[0][:1].x
    return Problem(
        dataset=setting.data_name,
        protocol=setting.protocol,
        scenario=setting.scenario,
        sample_shape=first.shape[1:],
        sample_type=first.dtype.name,
        outputs=max(int(part.y.max()) for part in stream.train) + 1,
        tasks=len(stream.test),
        training_samples=sum(map(len, stream.train)),
        test_samples=sum(map(len, stream.test)),
        steps=setting.steps,
        epochs=setting.epochs,
        in_unit_range=stream.in_unit_range,
    )


def set_up(
    runs: list[Run], dataset: Dataset, folder: Path
) -> tuple[list[tuple[Any, Any]], Stream, Context]:
    """Return each run's method and parameters, and the stream and context that the runs share."""
    run = runs[0]
    catalogue = experiment_kind(run.setting.protocol).methods
    methods = [
        (catalogue[e.method], catalogue[e.method].parameters.parse(e.parameters, e.method))
        for e in (each.entry for each in runs)
    ]
    stream = make_stream(run.setting, run.seed, dataset)
    problem = methods[0][0].within_budget(make_problem(run.setting, stream))
    context = Context(
        **vars(problem),
        seed=random_seed(run.setting, run.seed),
        device=run.device,
        threads=run.threads,
        test_every=run.setting.test_every,
        folder=folder,
    )
    return methods, stream, context
