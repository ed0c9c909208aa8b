"""From a run's context to a quantizer with the PMI read-out, as a strategy."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import BeforeValidator, PositiveInt

from dendsom_avalanche import PMIClassifier
from dendsom_avalanche.data.images import to_grey
from dendsom_avalanche.learners.quantizer import Quantizer
from dendsom_avalanche.registry import Context, Problem, Unsuitable

if TYPE_CHECKING:
    from dendsom_avalanche.strategies import LearnerStrategy

_BATCH_VALUES = 1 << 24  # Limits the memory that a batch of large images takes.

Pair = Annotated[
    tuple[PositiveInt, PositiveInt],
    BeforeValidator(lambda value: (value, value) if isinstance(value, int) else value),
]
"""Rows and columns, or one number for both."""

_MAX_SIDE = 128  # A larger DynamicGNG would exceed the size limit of its edge matrix.


def run_options(context: Context) -> dict[str, Any]:
    """Return a quantizer's parameters that the run decides."""
    return {"random_state": context.seed, "device": context.device, "n_jobs": context.threads}


def default_time_constant(problem: Problem) -> int:
    """Return 1,000, as in Pinitas's thesis, or a twentieth of a shorter stream."""
    return min(1000, math.ceil(problem.training_samples / 20))


def min_map_side(problem: Problem) -> int:
    """Return the side of a map with four units for each class, since a unit predicts only one."""
    classes = problem.outputs * (problem.tasks if problem.scenario == "domain" else 1)
    return min(math.ceil(math.sqrt(min(4 * classes, problem.training_samples))), _MAX_SIDE)


def require_images(problem: Problem) -> None:
    """Raise `Unsuitable` if the samples are rows of features."""
    if len(problem.sample_shape) == 1:
        raise Unsuitable("it needs images, and the samples are rows of features")


def blank_sample(problem: Problem, grey: bool = False) -> np.ndarray:
    """Return a batch of one sample of zeros, of the problem's shape and type."""
    sample = np.zeros((1, *problem.sample_shape), problem.sample_type)
    return to_grey(sample) if grey else sample


def learner_strategy(classifier: Any, context: Context, grey: bool = False) -> LearnerStrategy:
    """Wrap a classifier for a run. With `grey`, it gets grey images."""
    from dendsom_avalanche.strategies import LearnerStrategy  # Clustering must not import torch.

    size = min(4096, _BATCH_VALUES // math.prod(context.sample_shape) + 1)
    options: dict[str, Any] = {"train_mb_size": size, "eval_mb_size": size, "evaluator": None}
    if grey:  # That conversion is on the host, so the batches stay there.
        return LearnerStrategy(classifier, preprocess=to_grey, **options)
    return LearnerStrategy(classifier, device=context.device, **options)


def pmi_strategy(
    quantizer: Quantizer, smoothing: float, context: Context, grey: bool = False
) -> LearnerStrategy:
    # This loads the kernels before the timing starts.
    blank = blank_sample(context, grey)
    PMIClassifier(quantizer).partial_fit(blank, [0]).predict(blank)
    return learner_strategy(PMIClassifier(quantizer, smoothing=smoothing), context, grey)
