from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from dendsom_avalanche.data.blurry import blurry
from dendsom_avalanche.data.domains import by_domain, by_experience
from dendsom_avalanche.data.regimes import REGIMES, regime_stream
from dendsom_avalanche.data.split import split
from dendsom_avalanche.data.transformed import permuted, rotated
from dendsom_avalanche.registry import Dataset, Parameters, Protocol, Stream, hookimpl

type Seed = Annotated[int, Field(strict=True, ge=0, lt=2**32)]


class SplitParameters(Parameters):
    tasks: PositiveInt
    class_order: Literal["fixed", "shuffled"] | Seed | list[int | str] = "fixed"
    first_task: PositiveInt | None = Field(default=None, exclude_if=lambda classes: not classes)
    """The classes of the first task, if it differs from the others."""


class BlurryParameters(SplitParameters):
    blur: NonNegativeFloat = 0.5
    points: PositiveInt = 20


class PermutedParameters(Parameters):
    tasks: int = Field(default=10, ge=1, le=1000)
    disjoint: bool = False
    """Deal the samples out among the tasks, so that none comes twice."""


class RotatedParameters(PermutedParameters):
    span: float = 180


class DomainParameters(Parameters):
    domain_order: Literal["fixed", "shuffled"] | list[int | str] = "fixed"


class RegimeParameters(Parameters):
    epochs: int = Field(default=4, ge=1, le=100)
    batches: PositiveInt = 10


def _builder(cut: Callable[..., Stream]) -> Callable[..., Stream]:
    return lambda dataset, scenario, options, random: cut(
        dataset, scenario, random, **dict(options)
    )


def _two_classes_a_task(dataset: Dataset) -> dict[str, int]:
    return {"tasks": min(max(len(dataset.classes) // 2, 2), 10)}


@hookimpl
def dendsom_protocols() -> Iterator[Protocol]:
    yield Protocol(
        name="split",
        summary="Each task brings new classes: two a task, in two to ten tasks, by default",
        build=_builder(split),
        parameters=SplitParameters,
        defaults=_two_classes_a_task,
    )
    yield Protocol(
        name="permuted",
        summary="Each task has all classes, with the pixels in another order",
        build=_builder(permuted),
        parameters=PermutedParameters,
    )
    yield Protocol(
        name="rotated",
        summary="Each task has all classes, turned further",
        build=_builder(rotated),
        parameters=RotatedParameters,
    )
    yield Protocol(
        name="domains",
        summary="Each task is one of the data's own domains, with all classes",
        build=_builder(by_domain),
        parameters=DomainParameters,
        scenarios=("domain",),
    )
    yield Protocol(
        name="experiences",
        summary="The experiences of an Avalanche benchmark that is passed to run_suite",
        build=_builder(by_experience),
    )
    yield Protocol(
        name="joint",
        summary="One task with all classes",
        build=_builder(partial(split, tasks=1)),
        scenarios=("class",),
    )
    yield Protocol(
        name="blurry",
        summary="A split whose tasks run into each other unannounced, scored at regular points",
        build=_builder(blurry),
        parameters=BlurryParameters,
        defaults=_two_classes_a_task,
        scenarios=("domain", "class"),
        task_free=True,
    )
    yield Protocol(
        name="clustering",
        summary="No labels: all samples at once, in random batches, or class after class",
        build=_builder(regime_stream),
        parameters=RegimeParameters,
        scenarios=REGIMES,
        clustering=True,
    )
