"""Computes pieces of the feature cache in worker processes. The main process never opens a GPU."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import as_completed
from functools import lru_cache
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from dendsom_avalanche.data.image_files import BrokenImage
from dendsom_avalanche.data.inputs import Inputs, Modality
from dendsom_avalanche.encoders import pretrained
from dendsom_avalanche.encoders.cache import FeatureCache
from dendsom_avalanche.errors import InputError, one_line
from dendsom_avalanche.registry import Encoder, PluginFile, installed, plugin_files
from dendsom_avalanche.runner import worker
from dendsom_avalanche.runner.loky_internals import exit_status, spawn, start_resource_tracker


class EncoderChoice(NamedTuple):
    """What a worker needs to build an encoder."""

    name: str
    folder: Path | None
    """None for a plugin's encoder."""
    modality: Modality
    precision: str
    device: str
    plugin_files: tuple[PluginFile, ...]

    def declaration(self) -> Encoder:
        if self.folder:
            return pretrained.declare(self.name, self.folder, self.modality)
        with plugin_files(self.plugin_files):
            return installed().encoders[self.name]


class EncoderPool:
    """Workers of one thread each, so that the features do not depend on how many there are."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._executor: Any = None

    def fill(
        self, choice: EncoderChoice, cache: FeatureCache, pieces: list[Inputs]
    ) -> Iterator[Inputs]:
        """Yield each piece once it is in the cache."""
        executor = self._started()
        try:
            futures = {executor.submit(fill_piece, choice, cache, p): p for p in pieces}
            for future in as_completed(futures):
                future.result()
                yield futures[future]
        except BrokenProcessPool as error:
            raise InputError(
                f"the encoder {choice.name} crashed ({exit_status(error)}), perhaps for lack of "
                "memory; finished features are kept"
            ) from error

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
            self._executor = None

    def _started(self) -> Any:
        if not self._executor:
            start_resource_tracker()
            self._executor = ProcessPoolExecutor(
                self._jobs,
                initializer=worker.initialize,
                initargs=(os.getpid(), None),
                env=worker.ENVIRONMENT | {"TOKENIZERS_PARALLELISM": "false"},
            )
            spawn(self._executor)
        return self._executor


def fill_piece(choice: EncoderChoice, cache: FeatureCache, piece: Inputs) -> None:
    cache.fill(piece, lambda: compute_piece(choice, piece))


def compute_piece(choice: EncoderChoice, piece: Inputs) -> np.ndarray:
    import torch

    from dendsom_avalanche.encoders.extraction import extract

    device = "cuda" if choice.device != "cpu" and torch.cuda.is_available() else "cpu"
    try:
        return extract(_build(choice, device), piece, device, choice.precision)
    except BrokenImage:
        raise
    except Exception as error:
        raise InputError(
            f"the encoder {choice.name} failed: {shorten(one_line(error), 300)}"
        ) from error


@lru_cache(maxsize=1)
def _build(choice: EncoderChoice, device: str) -> Callable[[list[Any]], Any]:
    return choice.declaration().build(device)
