"""The GPU's networks with a dynamic learning rate. Many can train in one launch."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from dendsom_avalanche.kernels.cpu import network as cpu
from dendsom_avalanche.kernels.cuda import patches, runtime
from dendsom_avalanche.kernels.cuda.codebook import DeviceCodebook
from dendsom_avalanche.kernels.devices import cupy, is_on_gpu
from dendsom_avalanche.kernels.interface import Fields, Law, Matches, Samples, Steps


class _PendingBlock(NamedTuple):
    """A block of samples that one network is to learn."""

    books: DeviceCodebook
    job: tuple[Any, ...]
    on_gpu: Steps
    on_host: Steps


_postponed = ContextVar[dict[Any, list[_PendingBlock]] | None]("postponed", default=None)


@contextmanager
def training_together() -> Iterator[None]:
    """Postpone all networks' training to the end of the block, and launch it together there.

    Inside, networks may only be trained, and the steps that they return are not yet filled in.
    """
    blocks: dict[Any, list[_PendingBlock]] = defaultdict(list)
    token = _postponed.set(blocks)
    try:
        yield
    finally:
        _postponed.reset(token)
    for turn in zip_longest(*blocks.values()):  # A network's own blocks stay in order.
        _launch_together([pending for pending in turn if pending])


def _launch_together(blocks: list[_PendingBlock]) -> None:
    max_threads = runtime.max_threads("dynamic.cu", "train")
    by_block = defaultdict(list)  # The kernels need every thread to own a unit.
    for books, job, *_ in blocks:
        by_block[min(books.padded_units, max_threads), books.shared_bytes].append(job)
    for block, jobs in by_block.items():
        runtime.launch("dynamic.cu", "train", jobs, (len(jobs),), *block)
    for pending in blocks:
        for target, source in zip(pending.on_host, runtime.download(pending.on_gpu), strict=True):
            target[:] = source


class Network:
    """The `Network` interface on CUDA kernels."""

    device = "cuda"

    def __init__(self, network: cpu.Network) -> None:
        self._on_cpu, self._fields = network, Fields.whole(network.layout.inputs)
        self._books = DeviceCodebook(network.books, cosine=False)
        self._windows = runtime.upload(network.windows)
        self._gas = network.gas and runtime.upload(network.gas)

    def __reduce__(self) -> tuple[Any, ...]:
        return copy, (self.to_cpu(),)  # So that it loads where there is no GPU.

    def to_cpu(self) -> cpu.Network:
        network = self._on_cpu
        network.books, network.windows = self._books.to_cpu(), runtime.download(self._windows)
        network.gas = self._gas and runtime.download(self._gas)
        return network

    def weights(self) -> np.ndarray:
        return self.to_cpu().weights()

    def state(self) -> dict[str, np.ndarray]:
        return self.to_cpu().state()

    def graph(self) -> tuple[np.ndarray, np.ndarray]:
        assert self._gas
        gas = runtime.download(self._gas)
        return gas.lives, gas.errors

    def train(self, samples: Samples, law: Law) -> Steps:
        xp, layout, postponed = cupy(), self._on_cpu.layout, _postponed.get()
        steps = Steps.empty(samples.shape[0])
        state = (
            *self._windows,
            *self._on_cpu.windows.latest.shape,
            *(self._gas or [None] * 4),
            *(layout.growth or cpu.NO_GROWTH),
        )
        for rows, lists in patches.blocks(samples, self._fields):
            on_host = Steps(*(column[rows] for column in steps))
            on_gpu = Steps(*(xp.empty(column.shape, column.dtype) for column in on_host))
            schedule = [xp.asarray(values[rows], np.float64) for values in (law.gains, law.widths)]
            limits = law.power, float(law.least), float(law.most)
            sizes = rows.stop - rows.start, *layout.map_shape
            job = *self._books.members, *lists, *state, *schedule, *limits, *on_gpu, *sizes
            pending = _PendingBlock(self._books, job, on_gpu, on_host)
            if postponed is None:
                _launch_together([pending])
            else:
                postponed[self].append(pending)
        if postponed is not None and is_on_gpu(samples):  # The caller may now reuse them.
            xp.cuda.get_current_stream().synchronize()
        return steps

    def search(self, samples: Samples, threads: int) -> Matches:
        xp, books, matches = cupy(), self._books, Matches.empty(samples.shape[0])
        threads = min(books.padded_units, runtime.max_threads("dynamic.cu", "search"))
        for rows, lists in patches.blocks(samples, self._fields):
            count = rows.stop - rows.start
            on_gpu = [xp.empty(count, dtype) for dtype in (np.int32, np.int32, np.float32)]
            job, grid = (*books.members, *lists, *on_gpu, count), (books.search_blocks(count),)
            runtime.launch("dynamic.cu", "search", [job], grid, threads, books.shared_bytes)
            for target, source in zip(matches, on_gpu, strict=True):
                target[rows] = source.get()
        return matches
