"""Joint training: all tasks shuffled into one experience."""

from collections.abc import Iterator

from dendsom_avalanche.registry import Context, Method, hookimpl
from dendsom_avalanche.strategies import GradientParameters, GradientStrategy, gradient_method


class Joint(GradientStrategy):
    stored_samples = 0

    def __init__(self, *, hparams: GradientParameters, context: Context) -> None:
        super().__init__(hparams=hparams, context=context)
        if context.steps:  # Its one experience gets the steps of all tasks.
            self.steps = context.steps * context.tasks


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="joint",
        summary="All tasks at once: a reference",
        strategy=Joint,
        bound=True,
        joint=True,
        needs_boundaries=False,
    )
