"""What Avalanche strategies share: the benchmark, and the bases of methods."""

from dendsom_avalanche.strategies.benchmark import make_benchmark
from dendsom_avalanche.strategies.buffers import Buffer, ReservoirBuffer
from dendsom_avalanche.strategies.declaring import gradient_method
from dendsom_avalanche.strategies.distillation import balance_tasks, distillation_loss
from dendsom_avalanche.strategies.feeding import Minibatches, Samples, task_labels_of
from dendsom_avalanche.strategies.fisher import squared_gradients
from dendsom_avalanche.strategies.gradient import GradientStrategy, RehearsalStrategy
from dendsom_avalanche.strategies.learner import LearnerStrategy
from dendsom_avalanche.strategies.parameters import (
    GradientParameters,
    OptimizerParameters,
    RehearsalParameters,
)

__all__ = [
    "Buffer",
    "GradientParameters",
    "GradientStrategy",
    "LearnerStrategy",
    "Minibatches",
    "OptimizerParameters",
    "RehearsalParameters",
    "RehearsalStrategy",
    "ReservoirBuffer",
    "Samples",
    "balance_tasks",
    "distillation_loss",
    "gradient_method",
    "make_benchmark",
    "squared_gradients",
    "task_labels_of",
]
