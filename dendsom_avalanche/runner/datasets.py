"""The datasets that a suite names: installed ones, and the user's files."""

import os
from collections.abc import Mapping
from pathlib import Path

from dendsom_avalanche.data.inputs import Inputs
from dendsom_avalanche.data.own import ReadOptions, read_dataset
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.registry import Dataset, installed


class Datasets:
    """Reads each dataset once. An installed dataset takes precedence over a path of its name."""

    def __init__(
        self, data_dir: Path | str | None = None, given: Mapping[str, Dataset] | None = None
    ) -> None:
        """`given` holds datasets that were passed from Python, by name."""
        self._given = given or {}
        default = os.environ.get("DENDSOM_DATA") or "~/.cache/dendsom"
        self._data_dir = Path(data_dir or default).expanduser()
        self._cache: dict[tuple[str, ReadOptions], Dataset] = {}

    def load(
        self, name: str, scored_on: str = "test", options: ReadOptions = ReadOptions()
    ) -> Dataset:
        if (name, options) not in self._cache:
            self._cache[name, options] = self._read(name, options)
        dataset = self._cache[name, options]
        if scored_on == "test":
            return dataset
        validation = dataset.for_validation()
        validation.inputs = dataset.inputs
        return validation

    def public_name(self, name: str) -> str:
        return name if name in self._given else public_name(name)

    def _read(self, name: str, options: ReadOptions) -> Dataset:
        if dataset := self._given.get(name):
            return _for_encoder(name, dataset) if options.for_encoder else dataset
        if path := path_of(name):
            return read_dataset(path, options)
        with installed().datasets.wrap_errors(name):
            dataset = installed().datasets[name].load(self._data_dir)
        return _for_encoder(name, dataset) if options.for_encoder else dataset


def _for_encoder(name: str, images: Dataset) -> Dataset:
    train, test = (Inputs.of_array(x, name) for x in (images.train_x, images.test_x))
    dataset = images.with_samples(train.digests, test.digests)
    dataset.set_inputs(Inputs.concatenate([train, test]))
    return dataset


def path_of(name: str) -> Path | None:
    """The file or folder that a name stands for, if it is not an installed dataset."""
    if name in installed().datasets:
        return None
    path = Path(name).expanduser()
    if name and path.exists():
        return path
    if path.suffix or path.name != name:
        raise InputError(f"the dataset {name!r} does not exist")
    raise installed().datasets.unknown(name)


def public_name(name: str) -> str:
    """The name in records. A path loses its parents, and a folder gets a trailing slash."""
    if (path := path_of(name)) is None:
        return name
    return Path(os.path.normpath(path.absolute())).name + ("/" if path.is_dir() else "")
