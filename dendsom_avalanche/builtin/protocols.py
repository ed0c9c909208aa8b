from collections.abc import Callable, Iterator
from typing import Literal

from pydantic import Field, PositiveInt

from dendsom_avalanche.data.regimes import REGIMES, regime_stream
from dendsom_avalanche.data.split import split
from dendsom_avalanche.registry import Parameters, Protocol, Stream, hookimpl


class SplitParameters(Parameters):
    tasks: PositiveInt
    class_order: Literal["fixed", "shuffled"] | list[int | str] = "fixed"


class RegimeParameters(Parameters):
    epochs: int = Field(default=4, ge=1, le=100)
    batches: PositiveInt = 10


def _builder(cut: Callable[..., Stream]) -> Callable[..., Stream]:
    return lambda dataset, scenario, options, random: cut(
        dataset, scenario, random, **dict(options)
    )


@hookimpl
def dendsom_protocols() -> Iterator[Protocol]:
    yield Protocol(
        name="split",
        summary="Each task brings new classes: two a task, and at most ten tasks, by default",
        build=_builder(split),
        parameters=SplitParameters,
        defaults=lambda dataset: {"tasks": min(max(len(dataset.classes) // 2, 1), 10)},
    )
    yield Protocol(
        name="clustering",
        summary="No labels: all samples at once, in random batches, or class after class",
        build=_builder(regime_stream),
        parameters=RegimeParameters,
        scenarios=REGIMES,
        clustering=True,
    )
