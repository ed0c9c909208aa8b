import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from dendsom_avalanche.data.split import split
from dendsom_avalanche.experiments import continual
from dendsom_avalanche.registry import Context, installed

MLP_BYTES = 4 * (65 * 400 + 401 * 400 + 401 * 10)


@pytest.fixture
def run(digits):
    def run(name, seed=0, build=None, **values):
        method = installed().methods[name]
        stream = split(digits, "class", np.random.default_rng(seed), tasks=2)
        context = Context(
            dataset="untuned",
            scenario="class",
            sample_shape=(1, 8, 8),
            sample_type="float32",
            outputs=10,
            tasks=2,
            training_samples=len(digits.train_y),
            test_samples=len(digits.test_y),
            seed=seed,
            device="cpu",
            threads=1,
        )
        values = {"batch_size": 64} | values if "batch_size" in method.defaults(context) else values
        parameters = method.parameters.parse({**method.defaults(context), **values}, name)
        method = replace(method, build=build or method.build)
        return continual.run_continual(method, parameters, stream, context, [])

    return run


@pytest.mark.parametrize(
    ("name", "values", "passes", "stored", "state"),
    [
        ("naive", {}, 1, 0, MLP_BYTES),
        ("naive", {"epochs": 3}, 3, 0, MLP_BYTES),
        ("joint", {}, 1, 0, MLP_BYTES),
        ("ewc", {}, 2, 0, 5 * MLP_BYTES),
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
    (first, future), (forgotten, second) = run("naive", epochs=3).accuracy_matrix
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


def test_evaluation_that_draws_random_numbers_does_not_change_training(run):
    def build_noisy(parameters, context):
        strategy = installed().methods["replay"].build(parameters, context)
        strategy._before_eval = lambda: (torch.rand(1), random.random(), np.random.rand())
        return strategy

    assert run("replay", build=build_noisy).accuracy_matrix == run("replay").accuracy_matrix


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
