"""Train a strategy on a stream, and test it on every task after each part."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from avalanche.core import SupervisedPlugin

from dendsom_avalanche.experiments.footprint import measure_footprint
from dendsom_avalanche.experiments.isolation import preserved_randomness, repeatable
from dendsom_avalanche.metrics.continual import final_accuracy
from dendsom_avalanche.records import Result
from dendsom_avalanche.registry import Context, InputError, Method, Metric, Parameters, Part, Stream
from dendsom_avalanche.strategies import make_benchmark

Reader: TypeAlias = Callable[[torch.Tensor], torch.Tensor]


def run_continual(
    method: Method,
    parameters: Parameters,
    stream: Stream,
    context: Context,
    metrics: Sequence[Metric],
    model_file: Path | None = None,
) -> Result:
    """A learner of this package is saved to `model_file`, if that is given."""
    if method.joint:
        stream = stream.joined(np.random.default_rng(context.seed))
    benchmark = make_benchmark(stream)
    rows, reads, train_seconds, test_seconds = [], 0, 0.0, 0.0
    # Testing leaves a strategy as it was, so a test that no metric reads can be left out.
    only_last = [metric.compute for metric in metrics] == [final_accuracy]
    with repeatable(context.seed, context.device):
        strategy = method.build(parameters, context)
        for number, experience in enumerate(benchmark.train_stream, 1):
            start = _now(context.device)
            strategy.train(experience)
            trained = _now(context.device)
            reads += experience.source.reads  # Later reads are rehearsal, counted as storage.
            if number == len(stream.train) or not only_last:
                given = answers(strategy, benchmark.test_stream, context.device)
                rows.append(list(map(_accuracy, given, stream.test)))
            train_seconds += trained - start
            test_seconds += _now(context.device) - trained

    passes = reads / context.training_samples
    # Avalanche's loaders show a few samples twice, to balance tasks.
    if round(passes) > 1 and not (context.steps or method.rereads):
        raise InputError(
            f"it read each sample {passes:.2g} times in a budget of one pass, and does not "
            "declare rereads=True"
        )
    state_bytes, stored_samples = footprint(strategy, method, stream)
    learner: Any = getattr(strategy, "classifier", None)
    savable = type(learner).__module__.startswith("dendsom_avalanche.learners.")
    if savable and model_file:
        try:
            learner.save(model_file)
        except InputError:  # It holds a plugin's own class.
            savable = False
    for experience in (*benchmark.train_stream, *benchmark.test_stream):
        experience.source.release()
    return Result(
        scores={metric.name: metric.compute(np.array(rows)) for metric in metrics},
        costs={
            "train_seconds": train_seconds,
            "test_seconds": test_seconds,
            "state_bytes": state_bytes,
            "stored_samples": stored_samples,
            "passes": passes,
        }
        | ({"buffered_samples": method.buffer(parameters)} if method.buffer else {}),
        accuracy_matrix=rows,
        savable=savable,
    )


def _now(device: str) -> float:
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def footprint(strategy: Any, method: Method, stream: Stream) -> tuple[int, int]:
    """The bytes that a strategy keeps, and the samples: those found and those declared."""
    size, samples = measure_footprint(strategy, stream.train[0][0].x.nbytes)
    return size, samples + (method.stored_samples(strategy) if method.stored_samples else 0)


class _Examiner(SupervisedPlugin):
    def __init__(self, read: Reader) -> None:
        super().__init__()
        self._read = read
        self.answers: list[list[torch.Tensor]] = []

    def before_eval_exp(self, strategy: Any, **kwargs: Any) -> None:
        self.answers.append([])

    def after_eval_iteration(self, strategy: Any, **kwargs: Any) -> None:
        # Minus infinity rules a class out, and in a task that is yet to come may rule out all.
        if not (strategy.mb_output < torch.inf).all():
            raise FloatingPointError("the model diverged: its outputs are NaN or infinite")
        self.answers[-1].append(self._read(strategy.mb_output).cpu())


def answers(
    strategy: Any, tests: Any, device: str, read: Reader = lambda outputs: outputs.argmax(dim=1)
) -> list[np.ndarray]:
    """For each test experience, what `read` makes of each sample's outputs."""
    examiner = _Examiner(read)
    strategy.plugins.append(examiner)
    with preserved_randomness(device):
        strategy.eval(tests)
    strategy.plugins.remove(examiner)
    return [torch.cat(batches).numpy() for batches in examiner.answers]


def _accuracy(given: np.ndarray, test: Part) -> float:
    return 100 * np.count_nonzero(given == test.y) / len(test)
