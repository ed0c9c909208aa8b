"""Pickles a strategy in the middle of a run, with the global generators and without the data."""

import pickle
import random
from types import SimpleNamespace
from typing import Any, BinaryIO

import cloudpickle
import numpy as np
import torch
from avalanche.benchmarks import CLScenario

from dendsom_avalanche.registry import Context


def shared_objects(benchmark: CLScenario, context: Context) -> list[Any]:
    """What a strategy may refer to, and every run of its key has anew."""
    streams = benchmark.train_stream, benchmark.test_stream
    experiences = [experience for stream in streams for experience in stream]
    sources = [experience.source for experience in experiences]
    datasets = [source.dataset for source in sources]
    return [context, context.folder, benchmark, *streams, *sources, *datasets]


def dump(value: Any, file: BinaryIO, shared: list[Any], device: str) -> None:
    """Avalanche's `save_checkpoint` would copy the datasets that a buffer indexes."""
    positions = {id(each): position for position, each in enumerate(shared)}

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if id(obj) in positions:
                return _shared_object, (positions[id(obj)],)
            if isinstance(obj, torch.Tensor) and obj._backward_hooks:
                raise pickle.PicklingError("a tensor's hooks would be lost")
            return super().reducer_override(obj)

    gpu = torch.cuda.get_rng_state() if device == "cuda" else None
    generators = random.getstate(), np.random.get_state(), torch.get_rng_state(), gpu
    # Unlike pickle, `torch.save` keeps tensors that share memory that way.
    module = SimpleNamespace(__name__="pickle", Pickler=Pickler)
    torch.save((value, generators), file, module, pickle.HIGHEST_PROTOCOL)


def load(file: BinaryIO, shared: list[Any]) -> Any:
    """Return the value, and set the global generators as they were."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            is_shared = (module, name) == (__name__, _shared_object.__name__)
            return shared.__getitem__ if is_shared else super().find_class(module, name)

    module = SimpleNamespace(__name__="pickle", Unpickler=Unpickler)
    value, (python, numpy, cpu, gpu) = torch.load(file, pickle_module=module, weights_only=False)
    random.setstate(python)
    np.random.set_state(numpy)
    torch.set_rng_state(cpu)
    if gpu is not None:
        torch.cuda.set_rng_state(gpu)
    return value


def _shared_object(position: int) -> None:
    """A name in the pickle, which `load` replaces by a look-up."""
