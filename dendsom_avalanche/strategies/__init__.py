"""The bridge to Avalanche: streams as benchmarks, classifiers as strategies, and the baselines."""

from dendsom_avalanche.strategies.benchmark import make_benchmark
from dendsom_avalanche.strategies.learner import LearnerStrategy

__all__ = ["LearnerStrategy", "make_benchmark"]
