"""Trains a strategy on a stream, and evaluates it on every task after each experience."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from avalanche.benchmarks import CLScenario, DatasetExperience
from avalanche.core import SupervisedPlugin
from avalanche.training.templates import SupervisedTemplate

from dendsom_avalanche.experiments.anytime import PeriodicTests, align_batches
from dendsom_avalanche.experiments.checkpoints import Checkpoints
from dendsom_avalanche.experiments.evaluation import label_mask, predict
from dendsom_avalanche.experiments.footprint import Footprint
from dendsom_avalanche.experiments.isolation import repeatable, warm_up_gpu
from dendsom_avalanche.experiments.monitor import Monitor
from dendsom_avalanche.experiments.options import RunOptions
from dendsom_avalanche.experiments.pickling import shared_objects
from dendsom_avalanche.experiments.weights import model_of
from dendsom_avalanche.metrics.continual import Evaluation, final_accuracy
from dendsom_avalanche.records import Result
from dendsom_avalanche.registry import Context, InputError, Method, Metric, Parameters, Part, Stream
from dendsom_avalanche.strategies import make_benchmark


def run_each(
    methods: Sequence[tuple[Method, Parameters]],
    stream: Stream,
    context: Context,
    metrics: Sequence[Metric],
    options: RunOptions,
) -> list[Result]:
    return [run_continual(*method, stream, context, metrics, options) for method in methods]


@dataclass
class _State:
    """All that a run has after a task. A checkpoint holds it."""

    strategy: SupervisedTemplate
    test_every: int | None
    """None once the measures of anytime accuracy are not defined."""
    n_trained: int = 0
    matrix: list[list[float]] = field(default_factory=list)
    anytime: list[list[float]] = field(default_factory=list)
    predictions: list[np.ndarray] = field(default_factory=list)
    reads: int = 0
    train_seconds: float = 0
    test_seconds: float = 0


def run_continual(
    method: Method,
    parameters: Parameters,
    stream: Stream,
    context: Context,
    metrics: Sequence[Metric],
    options: RunOptions = RunOptions(),
) -> Result:
    if method.joint:
        stream = stream.joined(np.random.default_rng(context.seed))
    benchmark = make_benchmark(stream)
    # Final accuracy needs only the last evaluation, and skipping the others changes no result.
    only_last = [metric.compute for metric in metrics] == [final_accuracy]
    is_tested_during = method.predicts_anytime and not method.joint and not only_last
    shared = shared_objects(benchmark, context)
    key = options.checkpoint_key if method.resumable else None
    checkpoints = Checkpoints(key, shared, context.device)
    monitor = Monitor(stream, options.report, context.folder if options.tensorboard else None)
    if context.device == "cuda":
        warm_up_gpu()
    with repeatable(context.seed, context.device), closing(monitor), checkpoints:
        # It is built even if it is then resumed, since building may load kernels or set globals.
        state = _State(
            method.build(parameters, context), context.test_every if is_tested_during else None
        )
        if context.test_every:
            align_batches(state.strategy, context.test_every)
        if saved := checkpoints.load():
            state = saved
            print(f"Resuming after task {state.n_trained}.")
            for row in state.matrix[-1:]:
                monitor.resume(row, state.n_trained)
        while state.n_trained < len(stream.train):
            is_last = state.n_trained + 1 == len(stream.train)
            _learn_task(state, benchmark, stream, context.device, monitor, is_last or not only_last)
            if not is_last:
                checkpoints.save(state)

    footprint = Footprint(state.strategy, method, stream)
    costs = {
        "train_seconds": state.train_seconds,
        "test_seconds": state.test_seconds,
        "state_bytes": footprint.state_bytes,
        "stored_samples": footprint.stored_samples,
        "passes": state.reads / context.training_samples,
    } | ({"buffered_samples": method.buffer(parameters)} if method.buffer else {})
    savable = _save(model_of(state.strategy), options.keep_model)
    for experience in (*benchmark.train_stream, *benchmark.test_stream):
        experience.source.release()
    labels = [part.y for part in stream.test]
    evaluation = Evaluation(np.array(state.matrix), labels, state.predictions, state.anytime)
    if options.keep_predictions:
        options.keep_predictions(evaluation)
    class_sizes, _ = evaluation.by_class()
    return Result(
        scores={metric.name: metric.score(evaluation) for metric in metrics},
        costs=costs,
        accuracy_matrix=state.matrix,
        anytime_accuracies=state.anytime,
        test_sizes=evaluation.sizes,
        imbalance=class_sizes.max() / class_sizes.min(),
        savable=savable,
    )


def _learn_task(
    state: _State,
    benchmark: CLScenario,
    stream: Stream,
    device: str,
    monitor: Monitor,
    is_tested_after: bool,
) -> None:
    strategy, task = state.strategy, state.n_trained
    n_trained = state.n_trained = task + 1

    def test(tasks: int | None = None) -> list[float]:
        start = _now(device)
        state.predictions = _evaluate(strategy, benchmark, stream, n_trained, tasks, device)
        accuracies = list(map(_accuracy, state.predictions, stream.test[:tasks], strict=True))
        monitor.tested(accuracies, n_trained if len(stream.train) > 1 else len(accuracies))
        state.test_seconds += _now(device) - start
        return accuracies

    def training_clock() -> float:
        return _now(device) - state.test_seconds - monitor.logging_seconds

    with monitor.watching(strategy, task):
        start, experience = training_clock(), benchmark.train_stream[task]
        reads, during = _train(strategy, experience, state.test_every, partial(test, n_trained))
        state.train_seconds += training_clock() - start
        if is_tested_after:
            state.matrix.append(test())
    state.reads += reads
    if during is None:
        state.anytime, state.test_every = [], None
    else:
        state.anytime += [*during, state.matrix[-1][:n_trained]]


def _train(
    strategy: SupervisedTemplate,
    experience: DatasetExperience,
    test_every: int | None,
    test: Callable[[], list[float]],
) -> tuple[int, list[list[float]] | None]:
    """Train on an experience. Return the samples that were read, and the tests' accuracies.

    There are none without `test_every`, or if the strategy did not pass all the test points.
    """
    source = experience.source
    counter = _TrainingReads(source)
    tests = [PeriodicTests(len(source), test_every, counter.total, test)] if test_every else []
    strategy.plugins[:] = [*tests, *strategy.plugins, counter]
    strategy.train(experience)
    for plugin in (*tests, counter):
        strategy.plugins.remove(plugin)
    return counter.total(), tests[0].accuracies if tests and tests[0].is_complete else None


class _TrainingReads(SupervisedPlugin):
    """Counts the reads from an experience, without those of evaluations such as `eval_every`'s."""

    def __init__(self, source: Any) -> None:
        super().__init__()
        self._source, self._in_evaluations = source, 0

    def total(self) -> int:
        return self._source.reads - self._in_evaluations

    def before_eval(self, strategy: SupervisedTemplate, **kwargs: Any) -> None:
        self._in_evaluations -= self._source.reads

    def after_eval(self, strategy: SupervisedTemplate, **kwargs: Any) -> None:
        self._in_evaluations += self._source.reads


def _evaluate(
    strategy: SupervisedTemplate,
    benchmark: CLScenario,
    stream: Stream,
    n_trained: int,
    n_tasks: int | None,
    device: str,
) -> list[np.ndarray]:
    """Return the predictions for the first tasks, or all. One that is wholly masked gets -1s."""
    mask = label_mask(stream.train[:n_trained], [*stream.train[n_trained:], *stream.test])
    parts = stream.test[:n_tasks]
    tasks = [task for task, part in enumerate(parts) if mask[part.task, part.y].any()]
    tests = [(benchmark.test_stream[task], parts[task]) for task in tasks]
    predictions = dict(zip(tasks, predict(strategy, tests, mask, device), strict=True))
    return [predictions.get(task, np.full(len(part), -1)) for task, part in enumerate(parts)]


def _accuracy(predictions: np.ndarray, part: Part) -> float:
    return 100 * np.count_nonzero(predictions == part.y) / len(part)


def _save(model: Any, keep: Callable[[Any], None] | None) -> bool:
    """Keep the model if asked, and return whether it can be kept."""
    try:
        if keep and model is not None:
            keep(model)
    except InputError:  # One of our learners contains an object of a plugin's class.
        return False
    return model is not None


def _now(device: str) -> float:
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()
