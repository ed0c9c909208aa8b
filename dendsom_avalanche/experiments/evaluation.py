"""Tests any strategy alike: the same mask on its outputs, and no trace left in its models."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any

import numpy as np
import torch
from avalanche.core import SupervisedPlugin

from dendsom_avalanche.experiments.isolation import preserved_randomness
from dendsom_avalanche.registry import InputError, Part


def label_mask(learnt: Sequence[Part], to_come: Sequence[Part]) -> np.ndarray:
    """For each task label, the labels that may be predicted: those that were learnt under it.

    A task label that is yet to come gets the labels of its task.
    """
    parts = [*learnt, *to_come]
    shape = 2, max(part.task.max() for part in parts) + 1, max(part.y.max() for part in parts) + 1
    seen, coming = np.zeros(shape, bool)
    for mask, group in (seen, learnt), (coming, to_come):
        for part in group:
            mask[part.task, part.y] = True
    return np.where(seen.any(axis=1, keepdims=True), seen, coming)


def masked_argmax(logits: torch.Tensor, mask: np.ndarray) -> np.ndarray:
    """Each row's best label among those of its `mask`. A label without a column comes last."""
    scores = np.full(mask.shape, np.finfo(float).min)
    width = min(logits.shape[1], mask.shape[1])
    scores[:, :width] = logits[:, :width].double().numpy(force=True).clip(min=scores.flat[0])
    return np.where(mask, scores, -np.inf).argmax(axis=1)


def predict(
    strategy: Any,
    tests: Sequence[tuple[Any, Part]],
    mask: np.ndarray,
    device: str,
    read: Callable[[torch.Tensor, np.ndarray], np.ndarray] = masked_argmax,
) -> list[np.ndarray]:
    """For each test experience and its part, what `read` makes of each sample's masked logits."""
    collector = _Collector([part for _, part in tests], mask, read)
    strategy.plugins.append(collector)
    with preserved_randomness(device), _preserved_models(strategy):
        strategy.eval([experience for experience, _ in tests])
    strategy.plugins.remove(collector)
    found = [np.concatenate(batches) for batches in collector.batches]
    if list(map(len, found)) != [len(part) for _, part in tests]:
        raise InputError("its evaluation did not go through each test sample once")
    return found


class _Collector(SupervisedPlugin):
    def __init__(self, parts: list[Part], mask: np.ndarray, read: Callable[..., Any]) -> None:
        super().__init__()
        self._parts, self._mask, self._read = iter(parts), mask, read
        self.batches: list[list[np.ndarray]] = []

    def before_eval_exp(self, strategy: Any, **kwargs: Any) -> None:
        self._part, self._done = next(self._parts), 0
        self.batches.append([])

    def after_eval_iteration(self, strategy: Any, **kwargs: Any) -> None:
        logits, part = strategy.mb_output, self._part
        rows = slice(self._done, self._done + len(logits))
        self._done = rows.stop
        if not np.array_equal(strategy.mb_y.numpy(force=True), part.y[rows]):
            raise InputError("its evaluation changed the order or the labels of the test samples")
        # Minus infinity masks a class, and in a task that is yet to come may mask all.
        if not (logits < torch.inf).all():
            raise FloatingPointError("the model diverged: its outputs are NaN or infinite")
        self.batches[-1].append(self._read(logits, self._mask[part.task[rows]]))


@contextmanager
def _preserved_models(strategy: Any) -> Iterator[None]:
    """Undo all changes to the modules of a strategy and its plugins.

    Avalanche adapts them to each test experience, so a task yet to come would get its head early.
    They are restored in place, since optimisers and hooks refer to them.
    """
    owners = strategy, *strategy.plugins  # PackNet lists None among its plugins.
    held = [value for owner in owners for value in getattr(owner, "__dict__", {}).values()]
    models = torch.nn.ModuleList(value for value in held if isinstance(value, torch.nn.Module))
    attributes = [(module, dict(vars(module))) for module in models.modules()]
    containers = [
        (value, copy(value))
        for _, values in attributes
        for value in values.values()
        if isinstance(value, dict | list | set)
    ]
    tensors = [
        (tensor, tensor.detach().clone(), tensor.requires_grad)
        for tensor in (*models.parameters(), *models.buffers())
        if not torch.nn.parameter.is_lazy(tensor)
    ]
    yield
    for container, content in [*((vars(module), old) for module, old in attributes), *containers]:
        container.clear()
        (container.extend if isinstance(container, list) else container.update)(content)
    for tensor, values, requires_grad in tensors:
        if tensor.is_leaf:
            tensor.requires_grad = requires_grad
        if tensor.shape == values.shape:
            tensor.data.copy_(values)
        else:
            tensor.data = values
