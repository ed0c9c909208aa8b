"""What a plugin's gradient method can rely on."""

import pytest
import torch
from pydantic import Field

from dendsom_avalanche.runner.entries import make_entry
from dendsom_avalanche.runner.suite import Suite
from dendsom_avalanche.strategies import (
    GradientParameters,
    GradientStrategy,
    Minibatches,
    RehearsalParameters,
    RehearsalStrategy,
    ReservoirBuffer,
    gradient_method,
    make_benchmark,
)
from tests.factories import context_for


@pytest.fixture
def context(stream_of):
    return lambda **changes: context_for(stream_of("class"), "class", **changes)


def test_a_subclasss_defaults_replace_those_that_follow_from_the_problem(context):
    class Mine(RehearsalParameters):
        batch_size: int = 10
        memory: int = 500

    method = gradient_method(name="mine", strategy=RehearsalStrategy, parameters=Mine)
    expected = {"batch_size": 10, "network": "mlp", "memory": 500}
    assert method.defaults_for(context()) == expected
    assert method.defaults_for(context(steps=5)) == expected | {"batch_size": 128}


def test_a_required_parameter_can_be_given(context):
    class Mine(GradientParameters):
        alpha: float

    method = gradient_method(name="mine", strategy=GradientStrategy, parameters=Mine)
    assert make_entry(method, context(), Suite(), {"alpha": 2}).parameters["alpha"] == 2


def test_a_search_under_a_budget_of_steps_stays_within_the_bounds(context):
    class Mine(GradientParameters):
        decay: float = Field(default=0.5, le=1)
        mode: str = "a"

    method = gradient_method(
        name="mine",
        strategy=GradientStrategy,
        parameters=Mine,
        grid={"decay": [0.1], "mode": ["a", "b"]},
        step_budget_defaults={"decay": 1, "mode": "b"},
    )
    assert method.grid_for(context(steps=5)) == {"decay": [0.01, 0.1, 1], "mode": ["a", "b"]}


def test_a_rehearsal_strategy_has_its_buffer_early_and_can_count_more(context, stream_of):
    class Mine(RehearsalStrategy):
        def make_plugins(self):
            assert len(self.buffer) == 0
            return []

        @property
        def stored_samples(self):
            return super().stored_samples + 7

    method = gradient_method(name="mine", strategy=Mine, devices=("cpu",))
    values = method.defaults_for(context()) | {"batch_size": 128, "memory": 20}
    strategy = method.build(method.parameters(**values), context())
    strategy.train(make_benchmark(stream_of("class")).train_stream[0])
    assert (method.stored_samples(strategy), method.devices) == (27, ("cpu",))


def test_a_buffer_that_is_not_full_gives_only_what_was_added():
    buffer = ReservoirBuffer(100)
    buffer.add([torch.ones(10, 3), torch.full((10,), 7)])
    [(_, labels)] = Minibatches(buffer, 16)
    assert labels.tolist() == [7] * 10
