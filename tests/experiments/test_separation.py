"""Testing must leave no trace in what any method learns, on any protocol."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from dendsom_avalanche.builtin import networks
from dendsom_avalanche.data import Dataset, Part, Stream
from dendsom_avalanche.data.blurry import blurry
from dendsom_avalanche.data.split import split
from dendsom_avalanche.experiments import continual
from dendsom_avalanche.experiments.isolation import repeatable
from dendsom_avalanche.registry import installed
from dendsom_avalanche.strategies import make_benchmark
from tests.factories import context_for, declared

METHODS = installed().methods
# GDumb trains anew for each scoring, from another random start.
TASK_FREE = [name for name in METHODS if not METHODS[name].needs_boundaries and name != "gdumb"]
SMALL = {"hidden": 16, "latent": 2, "epochs": 2, "batch_size": 16, "warm_up": 40}


@pytest.fixture(autouse=True)
def small_networks(monkeypatch):
    monkeypatch.setattr(networks, "HIDDEN", 16)


@pytest.fixture(scope="module")
def few(digits):
    """Six classes of colour images."""
    rows = np.flatnonzero(digits.train_y < 6)[:150]
    images = np.repeat(digits.train_x[rows] * 255, 3, axis=1).astype(np.uint8)
    return Dataset.from_samples(images, digits.train_y[rows])


def trained(name, stream, scenario):
    context = context_for(stream, scenario)
    small = {key: SMALL[key] for key in METHODS[name].parameters.model_fields.keys() & SMALL}
    method, parameters = declared(name, context, **small)
    kept = []

    def build(*arguments):
        kept.append(method.build(*arguments))
        return kept[0]

    result = continual.run_continual(replace(method, build=build), parameters, stream, context, [])
    return kept[0], result


def outputs(strategy, stream):
    seen = []
    strategy._after_eval_iteration = lambda: seen.append(strategy.mb_output)
    with repeatable(0, "cpu"):
        strategy.eval(make_benchmark(stream).test_stream)
    return torch.cat(seen)


@pytest.mark.parametrize("name", METHODS)
def test_neither_test_labels_nor_testing_change_the_model(few, name, monkeypatch):
    scenario = METHODS[name].scenarios[-1]
    stream = split(few, scenario, np.random.default_rng(0), tasks=3)
    tested, result = trained(name, stream, scenario)
    expected = outputs(tested, stream)

    wrong = [Part(part.x, 5 - part.y, part.task) for part in stream.test]
    misled, other = trained(name, Stream(stream.train, wrong), scenario)
    assert other.accuracy_matrix != result.accuracy_matrix
    assert torch.equal(outputs(misled, stream), expected)

    monkeypatch.setattr(continual, "predict", lambda _, tests, *__: [part.y for _, part in tests])
    assert torch.equal(outputs(trained(name, stream, scenario)[0], stream), expected)


@pytest.mark.parametrize("name", TASK_FREE)
def test_a_task_free_method_learns_the_same_wherever_it_is_scored(few, name):
    whole = blurry(few, "class", np.random.default_rng(0), tasks=3, blur=0.5, points=1)
    [part] = whole.train
    once, thrice = (
        outputs(trained(name, Stream(parts, whole.test), "class")[0], whole)
        for parts in ([part], [part[:32], part[32:80], part[80:]])
    )
    torch.testing.assert_close(
        once,
        thrice,
        rtol=1e-3,
        atol=0.05 if name in ("slda", "pooled-som", "ncm", "ranpac", "klda", "fecam") else 0,
    )


@pytest.mark.parametrize("protocol", ["permuted", "rotated", "joint", "blurry"])
def test_every_method_runs_on_every_protocol_that_suits_it(few, protocol):
    protocol = installed().protocols[protocol]
    wanted = {"tasks": 2, "points": 3}
    options = protocol.parameters(
        **{key: wanted[key] for key in protocol.parameters.model_fields.keys() & wanted}
    )
    for number, (name, method) in enumerate(METHODS.items()):
        if not (protocol.task_free and method.needs_boundaries):
            scenarios = [s for s in method.scenarios if s in protocol.scenarios]
            for scenario in scenarios[number % max(len(scenarios), 1) :][:1]:
                stream = protocol.build(few, scenario, options, np.random.default_rng(0))
                matrix = trained(name, stream, scenario)[1].accuracy_matrix
                assert np.shape(matrix) == (
                    1 if method.joint else len(stream.train),
                    len(stream.test),
                )
