"""Small experiments that show whether a method keeps the rules of the benchmark."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch

from dendsom_avalanche.experiments.evaluation import label_mask, masked_argmax, predict
from dendsom_avalanche.experiments.footprint import Footprint
from dendsom_avalanche.experiments.isolation import repeatable
from dendsom_avalanche.records import MOST_PASSES, Result
from dendsom_avalanche.registry import Context, Method, Parameters, Part, Stream
from dendsom_avalanche.strategies import make_benchmark

_LEAST_GAIN = 10  # Points of accuracy, over guessing among the answers of a task.
_DOUBLINGS = 5
_ROUNDING = 0.01  # The share of predictions that other batches may change, by near ties.


@dataclass
class Trial:
    """A method on one stream. Each check returns what is wrong, or None."""

    method: Method
    parameters: Parameters
    stream: Stream
    context: Context
    result: Result
    """Of a whole run."""

    @cached_property
    def _answers(self) -> list[np.ndarray]:
        """As `_read` gives them, to all test samples, after each part of the stream."""
        return self._follow(self.stream, lambda _: self.stream.test)[0]

    def learns(self) -> str | None:
        """Each task's samples must help with that task, however soon it is forgotten."""
        ends = np.cumsum([0, *map(len, self.stream.test)])
        right = [100 * (given[:, 0] == self.stream.all_tests.y) for given in self._answers]
        matrix = np.array([[row[a:b].mean() for a, b in pairwise(ends)] for row in right])
        guessing = 100 / len(np.unique(self.stream.test[0].y))
        if matrix[0, 0] < guessing + _LEAST_GAIN:
            return f"it scores {matrix[0, 0]:.0f}% on the first task, and guessing {guessing:.0f}%"
        gain = (matrix.diagonal() - matrix[0])[1:].mean() if len(matrix) > 1 else _LEAST_GAIN
        if gain < _LEAST_GAIN:
            return f"learning a later task gains {gain:.1f} points on it"
        return None

    def is_repeatable(self) -> str | None:
        again, _ = self._follow(self.stream, lambda _: self.stream.test)
        if changed := np.not_equal(again, self._answers).any(axis=2).sum():
            return f"{changed} outputs changed with the same seed; draw from context.seed"
        return None

    def ignores_tests(self) -> str | None:
        """Other samples in the earlier tests, and other labels in all, must change nothing."""
        random = np.random.default_rng(0)
        relabelled = [Part(p.x, random.permutation(p.y), p.task) for p in self.stream.test]
        altered = [Part(p.x[..., ::-1].copy(), p.y, p.task) for p in relabelled]
        twin, _ = self._follow(self.stream, lambda last: relabelled if last else altered)
        if changed := (twin[-1] != self._answers[-1]).any(axis=1).sum():
            return f"{changed} outputs changed with the test labels, or with earlier test samples"
        return None

    def ignores_test_batches(self) -> str | None:
        """A test has one task's samples, which must not tell a method the task."""
        everything = self.stream.all_tests
        order = np.random.default_rng(0).permutation(len(everything))
        groups = [order[everything.task[order] == task] for task in np.unique(everything.task)]
        mixed = [everything[rows] for rows in groups]
        twin, _ = self._follow(self.stream, lambda last: mixed if last else self.stream.test)
        changed = np.count_nonzero(twin[-1][:, 0] != self._answers[-1][np.concatenate(groups), 0])
        if changed > _ROUNDING * len(everything):
            return (
                f"{changed} predictions changed when the test samples came in other batches; does "
                "it read the experience, or keep batch norm or dropout in training mode?"
            )
        return None

    def keeps_its_budget(self) -> str | None:
        if (passes := self.result.costs["passes"] or 0) > MOST_PASSES:
            return f"it reads each sample {passes:.2g} times, and so is unranked in one pass"
        return None

    def declares_its_samples(self) -> str | None:
        _, footprint = self._follow(self.stream, lambda _: [])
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
        """State that grows with the stream, two doublings in a row, is taken to hold samples."""
        sizes = []
        for halvings in range(_DOUBLINGS, -1, -1):
            parts = [part[: max(len(part) >> halvings, 1)] for part in self.stream.train]
            _, held = self._follow(Stream(parts, self.stream.test), lambda _: [])
            sizes.append((sum(map(len, parts)), held.state_bytes, held.stored_samples or 0))
        samples, state, declared = np.diff(sizes, axis=0).T
        values = np.prod(self.context.sample_shape)
        # A declared sample may take a double and more for each value, and a hidden one half a byte.
        hidden = (declared >= 0) & (state - 12 * values * declared >= samples * values / 2)
        if len(twice := np.flatnonzero(hidden[:-1] & hidden[1:])):
            (start, before, _), (end, after, count) = sizes[twice[0]], sizes[twice[0] + 2]
            return (
                f"its state grew by {(after - before) / (end - start):,.0f} bytes a sample from "
                f"{start} to {end} samples, with {count} stored; count them in stored_samples"
            )
        return None

    def _follow(
        self, stream: Stream, tests: Callable[[bool], list[Part]]
    ) -> tuple[list[np.ndarray], Footprint]:
        """The answers and the footprint. `tests` is told whether the stream is at its end."""
        context, found = self.context, []
        lessons = stream.joined(np.random.default_rng(0)) if self.method.joint else stream
        with repeatable(context.seed, context.device):
            strategy = self.method.build(self.parameters, context)
            for number, experience in enumerate(make_benchmark(lessons).train_stream, 1):
                strategy.train(experience)
                if parts := tests(number == len(lessons.train)):
                    exam = make_benchmark(Stream(lessons.train, parts)).test_stream
                    mask = label_mask(lessons.train[:number], [*lessons.train[number:], *parts])
                    paired = list(zip(exam, parts, strict=True))
                    read = predict(strategy, paired, mask, context.device, _read)
                    found.append(np.concatenate(read))
        return found, Footprint(strategy, self.method, stream)


def _read(outputs: torch.Tensor, mask: np.ndarray) -> np.ndarray:
    """The answer, and a sum that shows changes too small to alter it."""
    checksum = outputs.nan_to_num(neginf=0).double().sum(dim=1)
    return np.stack([masked_argmax(outputs, mask), checksum.numpy(force=True)], axis=1)


CHECKS: dict[str, Callable[[Trial], str | None]] = {
    "learns": Trial.learns,
    "is repeatable by seed": Trial.is_repeatable,
    "does not learn while evaluated": Trial.ignores_tests,
    "predicts each sample on its own": Trial.ignores_test_batches,
    "keeps to its budget": Trial.keeps_its_budget,
    "tells the truth about stored samples": Trial.declares_its_samples,
}
