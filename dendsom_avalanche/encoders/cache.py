"""The features of one encoder on disk, in pieces that are named after their samples."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from filelock import FileLock

from dendsom_avalanche import disk
from dendsom_avalanche.data.inputs import Inputs
from dendsom_avalanche.files import atomic_write


def pieces_of(inputs: Inputs) -> list[Inputs]:
    """Cut distinct samples into pieces of 256 on average.

    The cuts depend on the samples' content, so adding or removing one changes only its own piece.
    """
    starts = np.flatnonzero(inputs.digests[1:, 0] == 0) + 1
    return list(map(inputs.take, np.split(np.arange(len(inputs.items)), starts)))


class FeatureCache:
    """A piece is written whole or not at all, and by one command at a time."""

    def __init__(self, key: str) -> None:
        self._folder = disk.cache_folder() / "features" / key

    def has(self, piece: Inputs) -> bool:
        try:
            return len(self._map(piece)) == len(piece.items)
        except FileNotFoundError, EOFError, ValueError:  # A loss of power can cut a file short.
            return False

    def read(self, pieces: list[Inputs]) -> np.ndarray:
        """Concatenate the pieces' features, with only one file open at a time."""
        ends = np.cumsum([len(piece.items) for piece in pieces])
        features = disk.empty((int(ends[-1]), self._map(pieces[0]).shape[1]), np.float32)
        for piece, rows in zip(pieces, np.split(features, ends[:-1]), strict=True):
            rows[:] = self._map(piece)
        return features

    def fill(self, piece: Inputs, compute: Callable[[], np.ndarray]) -> None:
        """Compute a piece, unless another command does that first."""
        path = self._path(piece)
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(
            path.with_suffix(".lock")
        ):  # The system releases it if its process is killed.
            if not self.has(piece):
                features = compute()
                with atomic_write(path) as file:
                    np.save(file, features)

    def _map(self, piece: Inputs) -> np.ndarray:
        return np.lib.format.open_memmap(self._path(piece), mode="r")

    def _path(self, piece: Inputs) -> Path:
        return self._folder / f"{hashlib.sha256(piece.digests).hexdigest()[:32]}.npy"
