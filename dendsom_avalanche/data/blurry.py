"""The blurry protocol: the tasks of a Split stream overlap, and no task boundaries are given."""

from typing import Any

import numpy as np

from dendsom_avalanche.data.dataset import Dataset
from dendsom_avalanche.data.split import split
from dendsom_avalanche.data.stream import Stream, concatenate
from dendsom_avalanche.errors import InputError


def blurry(
    dataset: Dataset,
    scenario: str,
    random: np.random.Generator,
    *,
    blur: float,
    points: int,
    **split_options: Any,
) -> Stream:
    """Order the samples of task t by a time drawn from U(t, t + 1), plus noise from N(0, blur²).

    The stream is cut into `points` equal parts. All test samples are scored after each.
    """
    split_random, time_random = random.spawn(2)
    stream = split(dataset, scenario, split_random, **split_options)
    samples = concatenate(stream.train)
    if points > len(samples):
        raise InputError(f"cannot score {len(samples)} samples at {points} points")
    tasks = np.repeat(np.arange(len(stream.train)), list(map(len, stream.train)))
    times = tasks + time_random.random(len(samples)) + time_random.normal(0, blur, len(samples))
    parts = np.array_split(np.argsort(times), points)
    return Stream([samples[indices] for indices in parts], [stream.all_tests], stream.keeps_classes)
