"""Declares a method whose estimator is solved from running sums."""

from typing import Any

from dendsom_avalanche.methods.base.quantizer import learner_strategy
from dendsom_avalanche.registry import Context, InputError, Method, Parameters, Problem, Unsuitable

_SMALL_DATASET, _SMALL_WIDTH = 5000, 1000


def closed_form_method(estimator: type, **fields: Any) -> Method:
    """Declare a method from an estimator class, and the other fields of `Method`.

    The method's parameters are the estimator's. It also gets the run's device and seed. A problem
    that is too large for it is skipped.
    """

    def build(parameters: Parameters, context: Context) -> Any:
        classifier = estimator(**dict(parameters), device=context.device)
        if "random_state" in classifier.get_params():
            classifier.set_params(random_state=context.seed)
        return learner_strategy(classifier, context)

    def check(parameters: Parameters, problem: Problem) -> None:
        try:
            estimator(**dict(parameters)).check_settings(problem.sample_shape, problem.outputs)
        except InputError as error:
            raise Unsuitable(str(error)) from error

    shared: dict[str, Any] = {
        "build": build,
        "check": check,
        "stored_samples": lambda strategy: 0,
        "needs_boundaries": False,
        "devices": ("cpu", "cuda"),
        "on_request": True,
    }
    return Method(**shared | fields)


def default_width(problem: Problem, published: int) -> dict[str, int]:
    """Return the default `n_components`: the published one, or 1,000 on under 5,000 samples."""
    is_small = problem.training_samples < _SMALL_DATASET
    return {"n_components": _SMALL_WIDTH if is_small else published}
