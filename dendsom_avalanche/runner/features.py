"""Replaces a dataset's images or texts by a frozen encoder's features, which are computed once."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dendsom_avalanche import disk
from dendsom_avalanche.data.inputs import Inputs, Modality
from dendsom_avalanche.encoders import pretrained
from dendsom_avalanche.encoders.cache import FeatureCache, pieces_of
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.preprocessing import Preprocessing
from dendsom_avalanche.records import canonical
from dendsom_avalanche.registry import Dataset, installed
from dendsom_avalanche.runner import encoding
from dendsom_avalanche.runner.encoding import EncoderChoice
from dendsom_avalanche.runner.keys import Versions

type Progress = Callable[[Iterable[int], int], None]
"""Consumes the sizes of pieces as they are finished. It also gets their total."""


class _Identity(NamedTuple):
    choice: EncoderChoice
    model: str
    """A hash of the weights, the configuration and the precision. It is in a table's identity."""
    cache_key: str
    """It also covers the libraries, since an upgrade may change the preprocessing."""


class Features:
    """The features of the encoder that `--features` names. Close it to free its workers."""

    def __init__(
        self, name: str, precision: str, device: str, jobs: int, progress: Progress
    ) -> None:
        self._name, self._precision, self._device = name, precision, device
        self._pool, self._progress = encoding.EncoderPool(jobs), progress
        self._identity = cache(self._identify)

    def close(self) -> None:
        self._pool.close()

    def of_dataset(self, dataset: Dataset, preview: bool = False) -> Dataset:
        """Replace the digests of a dataset that has `inputs`.

        A preview repeats the first piece's features. It is enough to plan with, so that a mistake
        in a suite is reported before the rest is computed.
        """
        inputs = dataset.inputs
        assert inputs
        features, identity = self.of_inputs(inputs, preview), self._identity(inputs.modality)
        rows = (inputs.indices_of(x) % len(features) for x in (dataset.train_x, dataset.test_x))
        encoded = dataset.with_samples(*(disk.take(features, each) for each in rows))
        encoded.fingerprint = _digest(dataset.fingerprint, identity.model)
        encoded.features, encoded.features_key = _public_name(identity.choice), identity.cache_key
        encoded.preprocessing = Preprocessing(features.shape[1:], [])
        return encoded

    def of_inputs(self, inputs: Inputs, only_first_piece: bool = False) -> np.ndarray:
        """Return a row of float32 for each of the samples, which must be distinct."""
        identity = self._identity(inputs.modality)
        pieces = pieces_of(inputs)[: 1 if only_first_piece else None]
        stored = FeatureCache(identity.cache_key)
        if missing := [piece for piece in pieces if not stored.has(piece)]:
            sizes = (
                len(piece.items) for piece in self._pool.fill(identity.choice, stored, missing)
            )
            self._progress(sizes, sum(len(piece.items) for piece in missing))
        return stored.read(pieces)

    def _identify(self, modality: Modality) -> _Identity:
        name, encoders = self._name, installed().encoders
        folder = None if name in encoders else pretrained.locate(name)
        choice = EncoderChoice(
            name, folder, modality, self._precision, self._device, installed().files
        )
        if (encoder := choice.declaration()).modality != modality:
            raise InputError(f"{name} takes {encoder.modality}, and the samples are {modality}")
        model = _digest([*map(_file_digest, encoder.files)], encoder.version, self._precision)
        if folder:
            return _Identity(choice, model, _digest(model, [*map(version, pretrained.LIBRARIES)]))
        model = _digest(
            model, name, Versions()[encoders.module_of(name)]
        )  # Its code is its design.
        return _Identity(choice, model, model)


def _public_name(choice: EncoderChoice) -> str:
    """The name in records. A folder loses its parents, and gets a trailing slash."""
    name = choice.name
    if choice.folder and Path(name).expanduser().is_dir():
        name = f"{choice.folder.name}/"
    return name if choice.precision == "float32" else f"{name} in {choice.precision}"


def _file_digest(path: Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(*parts: object) -> str:
    return hashlib.sha256(canonical(parts).encode()).hexdigest()[:16]
