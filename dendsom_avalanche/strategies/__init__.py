"""What Avalanche strategies share: the benchmark, and the bases of methods."""

from dendsom_avalanche.registry.training import (
    GradientParameters,
    MemoryParameters,
    OptimizerParameters,
    RehearsalParameters,
    ReplayParameters,
)
from dendsom_avalanche.strategies.benchmark import make_benchmark
from dendsom_avalanche.strategies.buffers import Buffer, ClassBalancedBuffer, ReservoirBuffer
from dendsom_avalanche.strategies.declaring import gradient_method
from dendsom_avalanche.strategies.distillation import balance_tasks, distillation_loss
from dendsom_avalanche.strategies.feeding import Minibatches, Samples, task_labels_of
from dendsom_avalanche.strategies.fisher import squared_gradients
from dendsom_avalanche.strategies.gradient import GradientStrategy
from dendsom_avalanche.strategies.learner import LearnerStrategy
from dendsom_avalanche.strategies.rehearsal import RehearsalStrategy

__all__ = [
    "Buffer",
    "ClassBalancedBuffer",
    "GradientParameters",
    "GradientStrategy",
    "LearnerStrategy",
    "MemoryParameters",
    "Minibatches",
    "OptimizerParameters",
    "RehearsalParameters",
    "RehearsalStrategy",
    "ReplayParameters",
    "ReservoirBuffer",
    "Samples",
    "balance_tasks",
    "distillation_loss",
    "gradient_method",
    "make_benchmark",
    "squared_gradients",
    "task_labels_of",
]
