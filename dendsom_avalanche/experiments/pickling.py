"""Pickles a strategy in the middle of a run, with the global generators and without the data."""

import pickle
import random
from types import SimpleNamespace
from typing import Any, BinaryIO

import cloudpickle
import numpy as np
import torch
from avalanche.benchmarks import CLScenario
from numpy.lib.array_utils import byte_bounds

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

    spans: list[tuple[int, int, Any]] = []  # The memory of each array and tensor.

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if id(obj) in positions:
                return _shared_object, (positions[id(obj)],)
            if isinstance(obj, torch.Tensor) and obj._backward_hooks:
                raise pickle.PicklingError("a tensor's hooks would be lost")
            if isinstance(obj, np.ndarray) and obj.flags.writeable and obj.size:
                spans.append((*byte_bounds(obj), obj))
            elif isinstance(obj, torch.Tensor) and obj.is_cpu and _is_plain(obj):
                spans.append((obj.data_ptr(), obj.data_ptr() + obj.nbytes, obj))
            if isinstance(obj, torch.nn.Parameter) and obj.grad is not None:
                return _with_gradient, (obj.__reduce_ex__(pickle.HIGHEST_PROTOCOL), obj.grad)
            return super().reducer_override(obj)

    gpu = torch.cuda.get_rng_state() if device == "cuda" else None
    generators = random.getstate(), np.random.get_state(), torch.get_rng_state(), gpu
    # Unlike pickle, `torch.save` keeps tensors that share memory that way.
    module = SimpleNamespace(__name__="pickle", Pickler=Pickler)
    torch.save((value, generators), file, module, pickle.HIGHEST_PROTOCOL)
    _check_no_views(spans)


def _is_plain(tensor: torch.Tensor) -> bool:
    return tensor.layout == torch.strided and not torch.nn.parameter.is_lazy(tensor)


def _check_no_views(spans: list[tuple[int, int, Any]]) -> None:
    """An array that shares memory with another, or with a tensor, would come back as a copy."""
    array_end = any_end = 0
    for start, end, owner in sorted(spans, key=lambda span: span[0]):
        is_array = isinstance(owner, np.ndarray)
        if start < (any_end if is_array else array_end):
            raise pickle.PicklingError("its NumPy views would become copies")
        array_end, any_end = max(array_end, end * is_array), max(any_end, end)


def _with_gradient(reduced: tuple[Any, Any], gradient: torch.Tensor) -> torch.Tensor:
    parameter = reduced[0](*reduced[1])
    parameter.grad = gradient
    return parameter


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
