"""What the declarations of the learners share."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, PositiveInt

from dendsom_avalanche.data.images import to_grey
from dendsom_avalanche.registry import Context, Problem, Unsuitable

Pair = Annotated[
    tuple[PositiveInt, PositiveInt],
    BeforeValidator(lambda value: (value, value) if isinstance(value, int) else value),
]
_LARGEST_SIDE = 128  # A gas of more units would pass the limit on its edges.


def run_options(context: Context) -> dict[str, Any]:
    """A quantizer's parameters that the run decides."""
    return {"random_state": context.seed, "device": context.device, "n_jobs": context.threads}


def usual_time_constant(problem: Problem) -> int:
    """The thesis's, or less if a map would not settle within the stream."""
    return min(1000, math.ceil(problem.training_samples / 20))


def least_side(problem: Problem) -> int:
    """Of a square map with four units for each class. A unit can vote for only one."""
    classes = problem.outputs * (problem.tasks if problem.scenario == "domain" else 1)
    return min(math.ceil(math.sqrt(min(4 * classes, problem.training_samples))), _LARGEST_SIDE)


def require_images(problem: Problem) -> None:
    if len(problem.sample_shape) == 1:
        raise Unsuitable("it needs images, and the samples are rows of features")


def blank_sample(problem: Problem, grey: bool) -> np.ndarray:
    sample = np.zeros((1, *problem.sample_shape), problem.sample_type)
    return to_grey(sample) if grey else sample


def pmi_strategy(quantizer: Any, smoothing: float, context: Context, grey: bool = False) -> Any:
    from dendsom_avalanche import PMIClassifier
    from dendsom_avalanche.strategies import LearnerStrategy

    blank = blank_sample(context, grey)
    PMIClassifier(quantizer).partial_fit(blank, [0]).predict(blank)  # Loads kernels off the clock.
    classifier = PMIClassifier(quantizer, smoothing=smoothing)
    if grey:  # That is done on the host, so the minibatches stay there.
        return LearnerStrategy(classifier, preprocess=to_grey, evaluator=None)
    return LearnerStrategy(classifier, device=context.device, evaluator=None)
