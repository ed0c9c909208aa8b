"""The batch SOM, as a clusterer."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveInt

from dendsom_avalanche.learners import BatchSOM
from dendsom_avalanche.registry import Clusterer, Context, Parameters, Problem, hookimpl


class BatchSOMParameters(Parameters):
    map_shape: PositiveInt | tuple[PositiveInt, PositiveInt] = (5, 5)
    epochs: PositiveInt = 10
    winner: Literal["kohonen", "heskes", "soft"] = "kohonen"
    radius: NonNegativeFloat | None = None
    final_radius: NonNegativeFloat = 0.5

    def check(self, problem: Problem) -> None:
        BatchSOM(**dict(self)).check_settings(problem.sample_shape)

    def build(self, context: Context) -> BatchSOM:
        run: dict[str, Any] = {
            "random_state": context.seed,
            "device": context.device,
            "n_jobs": context.threads,
        }
        return BatchSOM(**dict(self) | run)


@hookimpl
def dendsom_clusterers() -> Iterator[Clusterer]:
    yield Clusterer(
        name="batch-som",
        summary="A map that is trained in batch, with Kohonen's, Heskes's or soft winners",
        build=BatchSOMParameters.build,
        parameters=BatchSOMParameters,
        check=BatchSOMParameters.check,
        scenarios=("regular", "batch"),
        devices=("cpu", "cuda"),
        citation="Kohonen, 2001; Heskes, 1999",
    )
