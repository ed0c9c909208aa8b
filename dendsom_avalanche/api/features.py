"""A frozen encoder's features from Python, through the cache that `--features` uses."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from dendsom_avalanche import disk
from dendsom_avalanche.api.messages import messages
from dendsom_avalanche.api.progress import ProgressDisplay
from dendsom_avalanche.data.image_files import ImageFile
from dendsom_avalanche.data.inputs import Inputs
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.runner.execute import Resources
from dendsom_avalanche.runner.features import Features
from dendsom_avalanche.runner.suite import Suite


def extract_features(
    model: Path | str,
    *,
    texts: Sequence[str] | None = None,
    images: Sequence[Path | str] | ArrayLike | None = None,
    precision: str = "float32",
    device: str = "auto",
    jobs: int = 1,
) -> np.ndarray:
    """Return the features that `dendsom run --features` learns on, as for a saved model's input.

    Parameters
    ----------
    model : str or Path
        A name on the Hugging Face Hub, a folder, or the name of a plugin's encoder.
    texts : sequence of str, optional
    images : sequence of paths, or array of shape (n, 1 or 3, H, W), optional
        An array holds uint8, or floats from 0 to 1. Give either `texts` or `images`.
    precision : {"float32", "bfloat16"}, default="float32"
    device : {"auto", "cpu", "cuda"}, default="auto"
        Unless it is "cpu", a GPU is used if torch has one.
    jobs : int, default=1
        The number of worker processes.

    Returns
    -------
    ndarray of float32, of shape (n, features)

    Raises
    ------
    InputError
        If the model cannot be loaded, or a sample cannot be read.
    """
    options = {"features": model, "features_precision": precision, "device": device}
    suite = Suite.parse(options, "extract_features")
    resources = Resources.parse({"jobs": jobs}, "extract_features")
    inputs = _inputs(texts, images)
    distinct = inputs.distinct(inputs.digests)
    with closing(open_features(suite, resources)) as features:
        return disk.take(features.of_inputs(distinct), distinct.indices_of(inputs.digests))


def open_features(suite: Suite, resources: Resources) -> Features:
    assert suite.features
    return Features(suite.features, suite.features_precision, suite.device, resources.jobs, _show)


def _inputs(texts: Sequence[str] | None, images: object) -> Inputs:
    if (texts is None) == (images is None):
        raise InputError("give either texts or images")
    given = images if texts is None else texts
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError("give a list of samples, and not a single one")
    if not (samples := list(given)):
        raise InputError("there are no samples")
    if texts is not None:
        if not all(isinstance(text, str) for text in samples):
            raise InputError("each text must be a string")
        return Inputs.of_texts(samples)
    if isinstance(samples[0], str | os.PathLike):
        return Inputs.of_files([ImageFile(os.fspath(path)) for path in samples])
    return Inputs.of_array(np.asarray(images), "the array")


def _show(sizes: Iterable[int], total: int) -> None:
    with (progress := ProgressDisplay()).showing("Computing features", total):
        for size in sizes:
            progress.advance(size)
    messages.print(f"Computed the features of {total:,} samples.")
