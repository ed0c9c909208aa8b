import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

from dendsom_avalanche.builtin import networks
from dendsom_avalanche.data.split import split
from dendsom_avalanche.experiments.isolation import repeatable
from dendsom_avalanche.strategies import make_benchmark
from tests.factories import context_for, declared


class Learning:
    """A method as the registry builds it, on digits, to be trained one task at a time."""

    def __init__(self, digits, name, scenario="class", steps=None, epochs_a_task=None, **values):
        self.stream = split(digits, scenario, np.random.default_rng(0), tasks=5)
        context = context_for(self.stream, scenario, steps=steps, epochs=epochs_a_task)
        if name != "slda" and not steps:
            values = {"batch_size": 8} | values
        method, parameters = declared(name, context, **values)
        torch.manual_seed(0)
        self.strategy = method.build(parameters, context)
        self.model, self.plugin = self.strategy.model, self.strategy.plugins[0]
        self.use(make_benchmark(self.stream))

    def use(self, benchmark):
        self.benchmark, self._waiting = benchmark, iter(benchmark.train_stream)

    def learn(self, tasks=1):
        for _ in range(tasks):
            self.strategy.train(next(self._waiting))
        return self

    def weights(self, module=None):
        return parameters_to_vector((module or self.model).parameters()).detach()

    def samples(self, task):
        return torch.from_numpy(self.stream.test[task].x)

    def outputs(self, task):
        """As the harness would get them."""
        seen = []
        self.strategy._after_eval_iteration = lambda: seen.append(self.strategy.mb_output)
        self.strategy.eval(self.benchmark.test_stream[task])
        return torch.cat(seen)

    def accuracy(self, task):
        return 100 * np.mean(self.outputs(task).argmax(dim=1).numpy() == self.stream.test[task].y)


@pytest.fixture
def learning(digits, monkeypatch):
    monkeypatch.setattr(networks, "HIDDEN", 64)
    with repeatable(0, "cpu"):
        yield lambda *choices, **values: Learning(digits, *choices, **values)
