"""Evaluates every strategy with the same mask on its logits, and restores its models after."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any

import numpy as np
import torch
from avalanche.benchmarks import DatasetExperience
from avalanche.core import SupervisedPlugin
from avalanche.training.templates import SupervisedTemplate

from dendsom_avalanche.experiments.isolation import fork_rngs
from dendsom_avalanche.registry import InputError, Part


def label_mask(trained: Sequence[Part], untrained: Sequence[Part]) -> np.ndarray:
    """Return a boolean array of shape (task labels, classes): which classes may be predicted.

    These are the classes trained under that task label, or for an untrained one all its classes.
    """
    parts = [*trained, *untrained]
    shape = 2, max(part.task.max() for part in parts) + 1, max(part.y.max() for part in parts) + 1
    seen, unseen = np.zeros(shape, bool)
    for mask, group in (seen, trained), (unseen, untrained):
        for part in group:
            mask[part.task, part.y] = True
    return np.where(seen.any(axis=1, keepdims=True), seen, unseen)


def masked_argmax(logits: torch.Tensor, mask: np.ndarray) -> np.ndarray:
    """Return each row's argmax among the classes in `mask`. A class without a logit ranks last."""
    scores = np.full(mask.shape, np.finfo(float).min)
    width = min(logits.shape[1], mask.shape[1])
    scores[:, :width] = logits[:, :width].double().numpy(force=True).clip(min=scores.flat[0])
    return np.where(mask, scores, -np.inf).argmax(axis=1)


def predict(
    strategy: SupervisedTemplate,
    tests: Sequence[tuple[DatasetExperience, Part]],
    mask: np.ndarray,
    device: str,
    decode: Callable[[torch.Tensor, np.ndarray], np.ndarray] = masked_argmax,
) -> list[np.ndarray]:
    """Evaluate each test experience, and return `decode(logits, mask)` for all its samples.

    The global generators are restored too, because Avalanche's evaluation draws from them.
    """
    collector = _PredictionCollector([part for _, part in tests], mask, decode)
    strategy.plugins.append(collector)
    with fork_rngs(device), _restore_models(strategy):
        strategy.eval([experience for experience, _ in tests])
    strategy.plugins.remove(collector)
    predictions = [np.concatenate(batches) for batches in collector.batches]
    if list(map(len, predictions)) != [len(part) for _, part in tests]:
        raise InputError("its evaluation did not go through each test sample once")
    return predictions


class _PredictionCollector(SupervisedPlugin):
    def __init__(self, parts: list[Part], mask: np.ndarray, decode: Callable[..., Any]) -> None:
        super().__init__()
        self._parts, self._mask, self._decode = iter(parts), mask, decode
        self.batches: list[list[np.ndarray]] = []

    def before_eval_exp(self, strategy: SupervisedTemplate, **kwargs: Any) -> None:
        self._part, self._done = next(self._parts), 0
        self.batches.append([])

    def after_eval_iteration(self, strategy: SupervisedTemplate, **kwargs: Any) -> None:
        logits, part = strategy.mb_output, self._part
        rows = slice(self._done, self._done + len(logits))
        self._done = rows.stop
        if not np.array_equal(strategy.mb_y.numpy(force=True), part.y[rows]):
            raise InputError("its evaluation changed the order or the labels of the test samples")
        # -inf is allowed: methods mask classes with it, even all those of an untrained task.
        if not (logits < torch.inf).all():
            raise FloatingPointError("the model diverged: its outputs are NaN or infinite")
        self.batches[-1].append(self._decode(logits, self._mask[part.task[rows]]))


@contextmanager
def _restore_models(strategy: SupervisedTemplate) -> Iterator[None]:
    """Undo all changes to the modules of a strategy and its plugins.

    Avalanche adapts them to each test experience, so an untrained task would get its head early.
    They are restored in place, since optimisers and hooks refer to them.
    """
    owners = strategy, *strategy.plugins  # PackNet lists None among its plugins.
    members = [value for owner in owners for value in getattr(owner, "__dict__", {}).values()]
    models = torch.nn.ModuleList(value for value in members if isinstance(value, torch.nn.Module))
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
