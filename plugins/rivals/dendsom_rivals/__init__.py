"""RanDumb and PEC: two more methods that take one pass and store no samples."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pydantic import Field, PositiveFloat, PositiveInt

from dendsom_avalanche.registry import Context, Method, Parameters, Problem, hookimpl

if TYPE_CHECKING:
    from dendsom_avalanche.strategies import LearnerStrategy


def _is_colour(problem: Problem) -> bool:
    return len(problem.sample_shape) == 3 and problem.sample_shape[0] == 3


def _strategy(classifier: object) -> LearnerStrategy:
    from dendsom_avalanche.strategies import LearnerStrategy

    return LearnerStrategy(classifier, evaluator=None)


class RanDumbParameters(Parameters):
    features: int = Field(default=25_000, ge=2, le=40_000)
    bandwidth: PositiveFloat = 1
    """A factor on the kernel's gamma, so a larger one narrows the kernel."""
    mirror: bool

    def build(self, context: Context) -> LearnerStrategy:
        from dendsom_rivals.randumb import RanDumb

        return _strategy(RanDumb(context.sample_shape, seed=context.seed, **dict(self)))


class PECParameters(Parameters):
    convolutional: bool
    width: PositiveInt
    teacher_width: PositiveInt
    outputs: PositiveInt
    learning_rate: PositiveFloat

    def build(self, context: Context) -> LearnerStrategy:
        from dendsom_rivals.pec import PEC

        horizon = context.training_samples / context.outputs
        return _strategy(PEC(context.sample_shape, horizon=horizon, **dict(self)))


def _pec_defaults(problem: Problem) -> dict[str, Any]:
    """Return the authors' hyperparameters for CIFAR-10 and for MNIST."""
    values = (True, 60, 6000, 743, 3e-4) if _is_colour(problem) else (False, 10, 5000, 99, 0.01)
    return dict(zip(PECParameters.model_fields, values, strict=True))


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    common: dict[str, Any] = {"needs_boundaries": False, "on_request": True}
    yield Method(
        name="randumb",
        summary="Random Fourier features and linear discriminant analysis",
        build=RanDumbParameters.build,
        parameters=RanDumbParameters,
        defaults=lambda problem: {"mirror": _is_colour(problem)},
        grid={"bandwidth": [0.25, 0.5, 1, 2]},
        citation="Prabhu et al., arXiv:2402.08823",
        **common,
    )
    yield Method(
        name="pec",
        summary="The class whose student best imitates a random teacher",
        build=PECParameters.build,
        parameters=PECParameters,
        defaults=_pec_defaults,
        grid={"learning_rate": [3e-4, 1e-3, 3e-3, 0.01]},
        scenarios=("task", "class"),
        citation="Zając, Tuytelaars and van de Ven, arXiv:2305.18806",
        **common,
    )
