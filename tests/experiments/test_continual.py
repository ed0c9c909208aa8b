import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from dendsom_avalanche.data.split import split
from dendsom_avalanche.experiments import continual
from dendsom_avalanche.registry import installed
from tests.factories import context_for, declared

MLP_BYTES = 4 * (65 * 400 + 401 * 400 + 401 * 10)


@pytest.fixture
def run(digits):
    def run(name, seed=0, build=None, steps=None, **values):
        stream = split(digits, "class", np.random.default_rng(seed), tasks=2)
        context = context_for(stream, "class", seed=seed, steps=steps)
        if not steps and "batch_size" in installed().methods[name].defaults_for(context):
            values = {"batch_size": 64} | values
        method, parameters = declared(name, context, **values)
        method = replace(method, build=build or method.build)
        return continual.run_continual(method, parameters, stream, context, [])

    return run


@pytest.mark.parametrize(
    ("name", "values", "passes", "stored", "state"),
    [
        ("naive", {}, 1, 0, MLP_BYTES),
        ("naive", {"steps": 10}, 2 * 10 * 128 / 1435, 0, MLP_BYTES),
        ("joint", {"steps": 10}, 2 * 10 * 128 / 1435, 0, MLP_BYTES),
        ("joint", {}, 1, 0, MLP_BYTES),
        ("ewc", {}, 2, 0, 5 * MLP_BYTES),
        ("online-ewc", {}, 2, 0, 3 * MLP_BYTES),
        ("der++", {"memory": 100}, 1, 100, MLP_BYTES + 100 * (64 * 4 + 16 + 10 * 4)),
        ("a-gem", {"memory": 100}, 1, 100, MLP_BYTES + 100 * 64 * 4),
        ("icarl", {"memory": 100}, 2, 100, 2 * MLP_BYTES + 100 * (64 * 4 + 16) + 10 * 400 * 4),
        ("lwf", {}, 1, 0, 2 * MLP_BYTES),
        ("replay", {"memory": 100}, 1, 100, MLP_BYTES + 100 * 64 * 4),
        ("som", {"map_shape": 8}, 1, 0, 64 * (64 * 4 + 24 + 10 * 4)),
    ],
)
def test_costs_are_measured(run, name, values, passes, stored, state):
    costs = run(name, **values).costs
    assert (costs["passes"], costs["stored_samples"]) == (passes, stored)
    assert costs["state_bytes"] == pytest.approx(state, abs=600)


def test_the_matrix_has_a_row_per_part_and_shows_forgetting(run):
    (first, future), (forgotten, second) = run("naive", steps=30).accuracy_matrix
    assert min(first, second) > 70
    assert future == 0
    assert forgotten < 20
    assert np.shape(run("joint").accuracy_matrix) == (1, 2)


def test_a_seed_decides_the_result_and_the_process_is_left_as_it_was(run):
    def state():
        return random.getstate(), torch.get_rng_state().tolist(), torch.get_num_threads()

    first = run("replay")
    assert run("replay", seed=1).accuracy_matrix != first.accuracy_matrix
    torch.rand(5)
    before = state()
    assert run("replay").accuracy_matrix == first.accuracy_matrix
    assert state() == before


def test_a_diverged_model_is_a_failure(run):
    with pytest.raises(FloatingPointError, match="diverged"):
        run("naive", learning_rate=1e30)


def test_a_gas_of_any_size_grows_all_along_the_stream(run):
    def keep(parameters, context):
        kept.append(installed().methods["dynamic-gng"].build(parameters, context))
        return kept[-1]

    kept = []
    for units in (30, 300):
        run("dynamic-gng", build=keep, n_units=units)
        alive = kept[-1].classifier.quantizer_.edges_.any(axis=0).sum()
        assert 0.7 * units < alive <= units
