from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from dendsom_avalanche.data.split import split
from dendsom_avalanche.registry import Dataset, Parameters, Protocol, Stream, hookimpl


class SplitParameters(Parameters):
    tasks: PositiveInt
    class_order: Literal["fixed", "shuffled"] | list[int | str] = "fixed"


def _build(
    dataset: Dataset, scenario: str, parameters: SplitParameters, random: np.random.Generator
) -> Stream:
    return split(dataset, scenario, random, **dict(parameters))


@hookimpl
def dendsom_protocols() -> Iterator[Protocol]:
    yield Protocol(
        name="split",
        summary="Each task brings new classes: two a task, and at most ten tasks, by default",
        build=_build,
        parameters=SplitParameters,
        defaults=lambda dataset: {"tasks": min(max(len(dataset.classes) // 2, 1), 10)},
    )
