"""The blurry protocol: the tasks of a split run into each other, and nobody is told of them."""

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
    """Each sample of task t comes at a time between t and t + 1, plus noise of deviation `blur`.

    The stream is cut into `points` equal parts, after each of which all test samples are scored.
    """
    split_random, time_random = random.spawn(2)
    sharp = split(dataset, scenario, split_random, **split_options)
    whole = concatenate(sharp.train)
    if points > len(whole):
        raise InputError(f"cannot score {len(whole)} samples at {points} points")
    tasks = np.repeat(np.arange(len(sharp.train)), list(map(len, sharp.train)))
    times = tasks + time_random.random(len(whole)) + time_random.normal(0, blur, len(whole))
    parts = np.array_split(np.argsort(times), points)
    return Stream([whole[rows] for rows in parts], [sharp.all_tests], sharp.keeps_classes)
