"""Experience replay from a reservoir (Chaudhry et al., 2019). It needs no task boundaries."""

from collections.abc import Iterator

from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import RehearsalStrategy, gradient_method


class OnlineReplay(RehearsalStrategy):
    joins_batches = True


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="online-replay",
        summary="Experience replay (ER) from a buffer that is updated at every batch",
        strategy=OnlineReplay,
        version=2,
        needs_boundaries=False,
        citation="Chaudhry et al., 2019b",
        on_request=True,
    )
