"""How much a trained strategy keeps, found by looking and not by asking."""

from collections import deque
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
from avalanche.benchmarks import CLExperience
from avalanche.benchmarks.utils import AvalancheDataset
from avalanche.training.plugins import EvaluationPlugin

# Code, logs, the benchmark itself, and the optimiser, which could be dropped between tasks.
_NOT_STATE = (type, ModuleType, FunctionType, EvaluationPlugin, CLExperience, torch.optim.Optimizer)


def measure_footprint(strategy: Any, sample_bytes: int) -> tuple[int, int]:
    """The bytes of all arrays, tensors and samples within reach, and the number of samples."""
    size = samples = 0
    seen: dict[int, Any] = {}  # Holds each object, so that no id is used twice.
    pending = [strategy]
    while pending:
        thing = pending.pop()
        if id(thing) in seen or isinstance(thing, _NOT_STATE):
            continue
        seen[id(thing)] = thing
        if isinstance(thing, np.ndarray | torch.Tensor):
            size += thing.nbytes
        elif isinstance(thing, bytes | bytearray):
            size += len(thing)
        elif isinstance(thing, list) and thing and all(type(each) is float for each in thing):
            size += 8 * len(thing)
        elif isinstance(thing, AvalancheDataset):
            samples += len(thing)
        elif isinstance(thing, dict):
            pending.extend(thing.values())
        elif isinstance(thing, list | tuple | set | deque):
            pending.extend(thing)
        else:
            with suppress(TypeError):  # Open files and the like have no state to give.
                pending.append(thing.__getstate__())  # Leaves out caches, as saving would.
    return size + samples * sample_bytes, samples
