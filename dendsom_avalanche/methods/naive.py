"""Fine-tuning: each task in turn, with nothing against forgetting."""

from collections.abc import Iterator

from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import GradientStrategy, gradient_method


class Naive(GradientStrategy):
    stored_samples = 0


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="naive",
        summary="Fine-tuning: a reference",
        strategy=Naive,
        bound=True,
        needs_boundaries=False,
    )
