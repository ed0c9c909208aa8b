"""Trains a strategy on a stream, and evaluates it on every task after each experience."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from avalanche.benchmarks import CLScenario, DatasetExperience
from avalanche.core import SupervisedPlugin
from avalanche.training.templates import SupervisedTemplate

from dendsom_avalanche.experiments.anytime import PeriodicTests, align_batches
from dendsom_avalanche.experiments.evaluation import label_mask, predict
from dendsom_avalanche.experiments.footprint import Footprint
from dendsom_avalanche.experiments.isolation import repeatable, warm_up_gpu
from dendsom_avalanche.learners.archive import is_savable
from dendsom_avalanche.metrics.continual import Evaluation, final_accuracy
from dendsom_avalanche.records import Result
from dendsom_avalanche.registry import Context, InputError, Method, Metric, Parameters, Stream
from dendsom_avalanche.strategies import make_benchmark


def run_each(
    methods: Sequence[tuple[Method, Parameters]],
    stream: Stream,
    context: Context,
    metrics: Sequence[Metric],
    save: Callable[[Any], None] | None,
) -> list[Result]:
    return [run_continual(*method, stream, context, metrics, save) for method in methods]


def run_continual(
    method: Method,
    parameters: Parameters,
    stream: Stream,
    context: Context,
    metrics: Sequence[Metric],
    save: Callable[[Any], None] | None = None,
) -> Result:
    """If the strategy holds a learner of this package, `save` is called with it at the end."""
    if method.joint:
        stream = stream.joined(np.random.default_rng(context.seed))
    benchmark, labels = make_benchmark(stream), [part.y for part in stream.test]
    rows, reads, test_seconds = [], 0, 0.0
    anytime: list[list[float]] = []
    predictions: list[np.ndarray] = []
    # Final accuracy needs only the last evaluation, and skipping the others changes no result.
    only_last = [metric.compute for metric in metrics] == [final_accuracy]
    is_tested_during = method.predicts_anytime and not method.joint and not only_last
    test_every = context.test_every if is_tested_during else None

    def test(n_trained: int, tasks: int | None = None) -> list[float]:
        nonlocal predictions, test_seconds
        start = _now(context.device)
        predictions = _evaluate(strategy, benchmark, stream, n_trained, tasks, context.device)
        test_seconds += _now(context.device) - start
        return list(map(_accuracy, predictions, labels[:tasks], strict=True))

    if context.device == "cuda":
        warm_up_gpu()
    with repeatable(context.seed, context.device):
        strategy = method.build(parameters, context)
        if context.test_every:
            align_batches(strategy, context.test_every)
        start = _now(context.device)
        for n_trained, experience in enumerate(benchmark.train_stream, 1):
            test_so_far = partial(test, n_trained, tasks=n_trained)
            task_reads, during = _train(strategy, experience, test_every, test_so_far)
            reads += task_reads
            if n_trained == len(stream.train) or not only_last:
                rows.append(test(n_trained))
            if during is None:  # Then the measures of anytime accuracy are not defined.
                anytime, test_every = [], None
            else:
                anytime += [*during, rows[-1][:n_trained]]
        train_seconds = _now(context.device) - start - test_seconds

    footprint = Footprint(strategy, method, stream)
    costs = {
        "train_seconds": train_seconds,
        "test_seconds": test_seconds,
        "state_bytes": footprint.state_bytes,
        "stored_samples": footprint.stored_samples,
        "passes": reads / context.training_samples,
    } | ({"buffered_samples": method.buffer(parameters)} if method.buffer else {})
    savable = _save(getattr(strategy, "classifier", None), save)
    for experience in (*benchmark.train_stream, *benchmark.test_stream):
        experience.source.release()
    evaluation = Evaluation(np.array(rows), labels, predictions, anytime)
    class_sizes, _ = evaluation.by_class()
    return Result(
        scores={
            metric.name: metric.compute(evaluation if metric.takes_evaluation else np.array(rows))
            for metric in metrics
        },
        costs=costs,
        accuracy_matrix=rows,
        anytime_accuracies=anytime,
        test_sizes=evaluation.sizes,
        imbalance=class_sizes.max() / class_sizes.min(),
        savable=savable,
    )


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


def _accuracy(predictions: np.ndarray, labels: np.ndarray) -> float:
    return 100 * np.count_nonzero(predictions == labels) / len(labels)


def _save(learner: Any, save: Callable[[Any], None] | None) -> bool:
    """Save the learner if asked, and return whether it can be saved."""
    try:
        if save and is_savable(learner):
            save(learner)
    except InputError:  # It contains an object of a plugin's class, which cannot be saved.
        return False
    return is_savable(learner)


def _now(device: str) -> float:
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()
