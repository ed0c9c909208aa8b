"""Small experiments that show whether a method follows the rules of the benchmark."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from dendsom_avalanche.experiments import pickling
from dendsom_avalanche.experiments.evaluation import label_mask, masked_argmax, predict
from dendsom_avalanche.experiments.footprint import Footprint
from dendsom_avalanche.experiments.isolation import repeatable
from dendsom_avalanche.records import MAX_PASSES, Result
from dendsom_avalanche.registry import Context, Method, Parameters, Part, Stream
from dendsom_avalanche.strategies import make_benchmark

_MIN_GAIN = 10  # Percentage points of accuracy above chance.
_DOUBLINGS = 5
_TOLERANCE = 0.01  # The share of predictions that may change with the batching, through near ties.


@dataclass
class MethodChecker:
    """Checks a method on one stream. Each check returns an error message, or None if it passes."""

    method: Method
    parameters: Parameters
    stream: Stream
    context: Context
    result: Result
    """The result of an ordinary run."""

    @cached_property
    def _outputs(self) -> list[np.ndarray]:
        """After each experience, the prediction and checksum of every test sample."""
        return self._train(self.stream, lambda _: self.stream.test)[0]

    def learns(self) -> str | None:
        """Training on a task must raise its accuracy, even if it is forgotten later."""
        ends = np.cumsum([0, *map(len, self.stream.test)])
        correct = [outputs[:, 0] == self.stream.all_tests.y for outputs in self._outputs]
        matrix = 100 * np.array([[row[a:b].mean() for a, b in pairwise(ends)] for row in correct])
        chance = 100 / len(np.unique(self.stream.test[0].y))
        if matrix[0, 0] < chance + _MIN_GAIN:
            return f"it scores {matrix[0, 0]:.0f}% on the first task, and guessing {chance:.0f}%"
        gain = (matrix.diagonal() - matrix[0])[1:].mean() if len(matrix) > 1 else _MIN_GAIN
        if gain < _MIN_GAIN:
            return f"learning a later task gains {gain:.1f} points on it"
        return None

    def is_repeatable(self) -> str | None:
        again, _ = self._train(self.stream, lambda _: self.stream.test)
        if changed := np.not_equal(again, self._outputs).any(axis=2).sum():
            return f"{changed} outputs changed with the same seed; draw from context.seed"
        return None

    def ignores_tests(self) -> str | None:
        """The final outputs must not depend on test labels, or on earlier test samples."""
        rng = np.random.default_rng(0)
        relabelled = [Part(p.x, rng.permutation(p.y), p.task) for p in self.stream.test]
        altered = [Part(p.x[..., ::-1].copy(), p.y, p.task) for p in relabelled]
        outputs, _ = self._train(self.stream, lambda last: relabelled if last else altered)
        if changed := (outputs[-1] != self._outputs[-1]).any(axis=1).sum():
            return f"{changed} outputs changed with the test labels, or with earlier test samples"
        return None

    def ignores_test_batches(self) -> str | None:
        """A test batch holds one task's samples. A method must not infer the task from that."""
        samples = self.stream.all_tests
        order = np.random.default_rng(0).permutation(len(samples))
        groups = [order[samples.task[order] == task] for task in np.unique(samples.task)]
        mixed = [samples[rows] for rows in groups]
        outputs, _ = self._train(self.stream, lambda last: mixed if last else self.stream.test)
        changed = np.count_nonzero(
            outputs[-1][:, 0] != self._outputs[-1][np.concatenate(groups), 0]
        )
        if changed > _TOLERANCE * len(samples):
            return (
                f"{changed} predictions changed when the test samples came in other batches; does "
                "it read the experience, or keep batch norm or dropout in training mode?"
            )
        return None

    def resumes(self) -> str | None:
        """A strategy that cannot be pickled has no checkpoints, and so passes."""
        if not self.method.resumable:
            return None
        again, _ = self._train(self.stream, lambda _: self.stream.test, through_checkpoints=True)
        changed = np.not_equal(again, self._outputs).any(axis=2).sum()
        if changed and not self.is_repeatable():  # Otherwise that check names the cause.
            return (
                f"{changed} outputs changed when it was pickled after each task; keep all its "
                "state in the strategy, or declare resumable=False"
            )
        return None

    def is_within_budget(self) -> str | None:
        if (passes := self.result.costs["passes"] or 0) > MAX_PASSES:
            return f"it reads each sample {passes:.2g} times, and so is unranked in one pass"
        return None

    def declares_its_samples(self) -> str | None:
        _, footprint = self._train(self.stream, lambda _: [])
        _, copies, others = footprint.rows
        if footprint.stored_samples is None:
            return (
                f"it keeps {others:,} rows as large as a sample; declare stored_samples, "
                "even if that is 0"
            )
        if footprint.declared is not None and copies > footprint.declared:
            return f"it declares {footprint.declared:,} samples, but keeps at least {copies:,}"
        return self._growth()

    def _growth(self) -> str | None:
        """Report state that grows with the stream over two doublings in a row as hidden samples."""
        sizes = []
        for halvings in range(_DOUBLINGS, -1, -1):
            parts = [part[: max(len(part) >> halvings, 1)] for part in self.stream.train]
            _, footprint = self._train(Stream(parts, self.stream.test), lambda _: [])
            sizes.append(
                (sum(map(len, parts)), footprint.state_bytes, footprint.stored_samples or 0)
            )
        samples, state, declared = np.diff(sizes, axis=0).T
        values = np.prod(self.context.sample_shape)
        # Allow 12 bytes a value for declared samples. Half a byte a value beyond that is hidden.
        hidden = (declared >= 0) & (state - 12 * values * declared >= samples * values / 2)
        if len(twice := np.flatnonzero(hidden[:-1] & hidden[1:])):
            (start, before, _), (end, after, count) = sizes[twice[0]], sizes[twice[0] + 2]
            return (
                f"its state grew by {(after - before) / (end - start):,.0f} bytes a sample from "
                f"{start} to {end} samples, with {count} stored; count them in stored_samples"
            )
        return None

    def _train(
        self, stream: Stream, tests: Callable[[bool], list[Part]], through_checkpoints: bool = False
    ) -> tuple[list[np.ndarray], Footprint]:
        """Train, and after each experience evaluate on `tests(is_last)`. Return all outputs."""
        context, outputs = self.context, []
        training = stream.joined(np.random.default_rng(0)) if self.method.joint else stream
        # Avalanche's default logger prints at every step.
        with repeatable(context.seed, context.device), redirect_stdout(io.StringIO()):
            strategy = self.method.build(self.parameters, context)
            benchmark = make_benchmark(training)
            for n_trained, experience in enumerate(benchmark.train_stream, 1):
                if through_checkpoints and n_trained > 1:
                    strategy = _pickled(strategy, pickling.shared_objects(benchmark, context))
                strategy.train(experience)
                if parts := tests(n_trained == len(training.train)):
                    test_stream = make_benchmark(Stream(training.train, parts)).test_stream
                    mask = label_mask(
                        training.train[:n_trained], [*training.train[n_trained:], *parts]
                    )
                    paired = list(zip(test_stream, parts, strict=True))
                    by_task = predict(strategy, paired, mask, context.device, _with_checksum)
                    outputs.append(np.concatenate(by_task))
        return outputs, Footprint(strategy, self.method, stream)


def _pickled(strategy: Any, shared: list[Any]) -> Any:
    try:
        pickling.dump(strategy, file := io.BytesIO(), shared, "cpu")
        return pickling.load(io.BytesIO(file.getvalue()), shared)
    except Exception:
        return strategy


def _with_checksum(outputs: torch.Tensor, mask: np.ndarray) -> np.ndarray:
    """Return the predictions, and a checksum of the logits that shows smaller changes too."""
    checksum = outputs.nan_to_num(neginf=0).double().sum(dim=1)
    return np.stack([masked_argmax(outputs, mask), checksum.numpy(force=True)], axis=1)


CHECKS: dict[str, Callable[[MethodChecker], str | None]] = {
    "learns": MethodChecker.learns,
    "is repeatable by seed": MethodChecker.is_repeatable,
    "does not learn while evaluated": MethodChecker.ignores_tests,
    "predicts each sample on its own": MethodChecker.ignores_test_batches,
    "resumes to the same result": MethodChecker.resumes,
    "keeps to its budget": MethodChecker.is_within_budget,
    "tells the truth about stored samples": MethodChecker.declares_its_samples,
}
