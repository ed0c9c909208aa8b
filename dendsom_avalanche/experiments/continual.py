"""Trains a strategy on a stream, and evaluates it on every task after each experience."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from avalanche.benchmarks import CLScenario, DatasetExperience
from avalanche.core import SupervisedPlugin
from avalanche.training.templates import SupervisedTemplate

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
    rows, reads, train_seconds, test_seconds = [], 0, 0.0, 0.0
    # Final accuracy needs only the last evaluation, and skipping the others changes no result.
    only_last = [metric.compute for metric in metrics] == [final_accuracy]
    if context.device == "cuda":
        warm_up_gpu()
    with repeatable(context.seed, context.device):
        strategy = method.build(parameters, context)
        for n_trained, experience in enumerate(benchmark.train_stream, 1):
            start = _now(context.device)
            reads += _train(strategy, experience)
            trained = _now(context.device)
            if n_trained == len(stream.train) or not only_last:
                predictions = _evaluate(strategy, benchmark, stream, n_trained, context.device)
                rows.append(list(map(_accuracy, predictions, labels, strict=True)))
            train_seconds += trained - start
            test_seconds += _now(context.device) - trained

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
    evaluation = Evaluation(np.array(rows), labels, predictions)
    class_sizes, _ = evaluation.by_class()
    return Result(
        scores={
            metric.name: metric.compute(evaluation if metric.takes_evaluation else np.array(rows))
            for metric in metrics
        },
        costs=costs,
        accuracy_matrix=rows,
        test_sizes=evaluation.sizes,
        imbalance=class_sizes.max() / class_sizes.min(),
        savable=savable,
    )


def _train(strategy: SupervisedTemplate, experience: DatasetExperience) -> int:
    """Train on an experience, and return how many samples were read from it for training."""
    evaluations = _EvaluationReads(experience.source)
    strategy.plugins.append(evaluations)
    strategy.train(experience)
    strategy.plugins.remove(evaluations)
    return experience.source.reads - evaluations.reads


class _EvaluationReads(SupervisedPlugin):
    """Counts the reads of a strategy that evaluates while it trains, as with `eval_every`."""

    def __init__(self, source: Any) -> None:
        super().__init__()
        self._source, self.reads = source, 0

    def before_eval(self, strategy: SupervisedTemplate, **kwargs: Any) -> None:
        self.reads -= self._source.reads

    def after_eval(self, strategy: SupervisedTemplate, **kwargs: Any) -> None:
        self.reads += self._source.reads


def _evaluate(
    strategy: SupervisedTemplate, benchmark: CLScenario, stream: Stream, n_trained: int, device: str
) -> list[np.ndarray]:
    """Return each task's predictions. A task whose labels are all masked is skipped, with -1s."""
    mask = label_mask(stream.train[:n_trained], [*stream.train[n_trained:], *stream.test])
    tasks = [task for task, part in enumerate(stream.test) if mask[part.task, part.y].any()]
    tests = [(benchmark.test_stream[task], stream.test[task]) for task in tasks]
    predictions = dict(zip(tasks, predict(strategy, tests, mask, device), strict=True))
    return [predictions.get(task, np.full(len(part), -1)) for task, part in enumerate(stream.test)]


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
