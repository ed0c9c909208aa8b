"""The baselines on other people's benchmarks, networks and plugins."""

import numpy as np
import pytest
import torch
from avalanche.benchmarks import benchmark_from_datasets, nc_benchmark
from avalanche.benchmarks.utils import AvalancheDataset
from avalanche.core import SupervisedPlugin
from torch import nn
from torch.nn.functional import cross_entropy
from torch.testing import assert_close
from torch.utils.data import TensorDataset

from dendsom_avalanche.builtin import networks
from dendsom_avalanche.networks import MaskedClassifier
from dendsom_avalanche.registry import installed
from dendsom_avalanche.strategies import ReservoirBuffer, squared_gradients

GRADIENT = [name for name, method in installed().methods.items() if method.follows_steps]
WITH_SHARED_NETWORK = [
    name for name in GRADIENT if "network" in installed().methods[name].parameters.model_fields
]
QUICK = {"gdumb": {"epochs": 5}, "somlp": {"map_shape": 6, "width": 1}}
QUICK |= {name: {"hidden": 16, "latent": 2} for name in ("dgr", "dgr-distill")}
QUICK["xdg"] = {"silenced": 0.5}


def scenario_of(name):
    return "task" if name == "xdg" else "class"


def tensors(x, y):
    dataset = TensorDataset(torch.from_numpy(x), torch.from_numpy(y))
    dataset.targets = y.tolist()
    return dataset


def on_stock_benchmark(run, digits, task_labels):
    train, test = tensors(digits.train_x, digits.train_y), tensors(digits.test_x, digits.test_y)
    run.use(nc_benchmark(train, test, 5, task_labels=task_labels, shuffle=False))
    return run


def stock_accuracy(run, task):
    labels = torch.tensor(list(run.benchmark.test_stream[task].dataset.targets))
    return (run.outputs(task).argmax(dim=1) == labels).float().mean()


@pytest.mark.parametrize("steps", [None, 25])
@pytest.mark.parametrize("name", [*GRADIENT, "slda"])
def test_each_learns_a_stock_benchmark(learning, digits, name, steps):
    run = learning(name, scenario_of(name), steps, **QUICK.get(name, {}))
    on_stock_benchmark(run, digits, name == "xdg").learn()
    assert stock_accuracy(run, 0) > 0.8
    before = run.outputs(1)
    assert (run.learn().outputs(1)[:, 2:4] > before[:, 2:4]).all()


@pytest.mark.parametrize("name", sorted({*GRADIENT} - {"xdg", "gdumb", "cwr-star"}))
def test_a_dataset_needs_neither_task_labels_nor_targets(learning, name):
    run = learning(name, **QUICK.get(name, {}))

    def with_weights(part):
        fields = part.x, part.y, np.full(len(part), 7.5)
        return AvalancheDataset([TensorDataset(*map(torch.from_numpy, fields))])

    train, test = (list(map(with_weights, parts)) for parts in (run.stream.train, run.stream.test))
    run.use(benchmark_from_datasets(train=train, test=test))
    assert run.learn().accuracy(0) > 80
    assert run.learn().model.mask.seen[0].tolist() == [True] * 4 + [False] * 6


@pytest.fixture
def with_batch_norm(monkeypatch):
    def body(inputs, hidden):
        frozen = nn.Linear(inputs, hidden).requires_grad_(False)
        rest = nn.Linear(hidden, hidden), nn.BatchNorm1d(hidden), nn.ReLU(inplace=True)
        return nn.Sequential(nn.Flatten(), frozen, nn.ReLU(), *rest)

    monkeypatch.setattr(networks, "perceptron", body)


@pytest.mark.parametrize("name", WITH_SHARED_NETWORK)
def test_each_learns_with_batch_norm_and_a_frozen_layer(learning, digits, with_batch_norm, name):
    # The first task has 287 samples, which leaves a last batch of one.
    run = learning(
        name, scenario_of(name), batch_size=11, learning_rate=3e-3, **QUICK.get(name, {})
    )
    assert len(run.stream.train[0]) % 11 == 1
    frozen = run.weights(run.model.backbone[1])
    on_stock_benchmark(run, digits, name == "xdg").learn()
    assert stock_accuracy(run, 0) > 0.8
    assert run.learn(2).weights().isfinite().all()
    assert torch.equal(run.weights(run.model.backbone[1]), frozen)


@pytest.mark.parametrize("name", ["cwr", "cwr+", "cwr-star"])
def test_a_frozen_body_keeps_its_statistics(learning, with_batch_norm, name):
    run = learning(name).learn()
    means = run.model.backbone[4].running_mean.clone()
    assert means.any()
    assert torch.equal(run.learn(2).model.backbone[4].running_mean, means)


@pytest.mark.parametrize(
    ("name", "teacher_of"),
    [
        ("lwf", lambda run: run.plugin.lwf.prev_model),
        ("icarl", lambda run: run.strategy._criterion.old_model),
        ("dgr", lambda run: run.plugin._teacher),
    ],
)
def test_a_teacher_does_not_learn_the_new_tasks_statistics(
    learning, with_batch_norm, name, teacher_of
):
    class Watcher(SupervisedPlugin):
        def after_training_iteration(self, strategy, **kwargs):
            assert torch.equal(teacher_of(run).backbone[4].running_mean, means)

    run = learning(name, **QUICK.get(name, {})).learn()
    means = run.model.backbone[4].running_mean.clone()
    run.strategy.plugins.append(Watcher())
    assert not torch.equal(run.learn().model.backbone[4].running_mean, means)


@pytest.mark.parametrize("place", [0, -1], ids=["first plugin", "last plugin"])
@pytest.mark.parametrize("name", [name for name in GRADIENT if name != "xdg"])
def test_only_the_dataset_that_a_plugin_leaves_is_learnt(learning, name, place):
    class EvenLabels(SupervisedPlugin):
        def after_train_dataset_adaptation(self, strategy, **kwargs):
            dataset = strategy.adapted_dataset
            even = [row for row, label in enumerate(dataset.targets) if label % 2 == 0]
            strategy.adapted_dataset = dataset.subset(even)

    run = learning(name, **QUICK.get(name, {}))
    run.strategy.plugins.insert(place, EvenLabels())
    trained = run.learn(2).model.mask.seen[0].nonzero().flatten().tolist()
    # Avalanche's replay fills its buffer from the experience itself.
    assert trained == ([0, 1, 2] if name == "replay" else [0, 2])


class Twice(nn.Linear):
    def forward(self, x):
        return super().forward(super().forward(x))


def reused():
    return [layer := nn.Linear(16, 16), nn.Tanh(), layer]


@pytest.mark.parametrize(
    "layers",
    [
        lambda: [nn.Conv2d(2, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU(inplace=True)],
        lambda: [nn.Conv2d(2, 2, 3, padding="same", groups=2), nn.GroupNorm(1, 2)],
        lambda: [nn.Linear(4, 4), nn.LayerNorm(4), nn.PReLU()],
        lambda: [nn.Flatten(), nn.Linear(16, 16).requires_grad_(False), nn.BatchNorm1d(16)],
        lambda: [nn.Flatten(), Twice(16, 16), *reused()],
    ],
)
def test_the_fisher_information_of_any_layer(layers):
    torch.manual_seed(0)
    model = MaskedClassifier(nn.Sequential(*layers(), nn.Flatten()), (2, 2, 4), outputs=3, tasks=1)
    x, y, tasks = torch.randn(6, 2, 2, 4), torch.arange(6) % 3, torch.zeros(6, dtype=int)
    model.mask.update(tasks, y)
    model(x)  # Gives batch norm some statistics.
    found = squared_gradients(model.eval(), x, y, tasks)
    weights = [values for values in model.parameters() if values.requires_grad]
    gradients = [
        torch.autograd.grad(cross_entropy(model(x[[n]]), y[[n]]), weights) for n in range(6)
    ]
    assert len(found) == len(weights)
    for values, each in zip(weights, zip(*gradients, strict=True), strict=True):
        assert_close(found[values], torch.stack(each).square().sum(dim=0))


def test_a_reservoir_keeps_bytes_only_while_they_lose_nothing():
    reservoir, pixels = ReservoirBuffer(4, as_bytes=True), np.float32([[51], [255]]) / 255
    reservoir.add([torch.from_numpy(pixels), torch.arange(2)])
    assert reservoir.read(slice(2))[0].tolist() == [[51], [255]]
    reservoir.add([torch.tensor([[-0.5], [2]]), torch.arange(2)])
    assert reservoir.read(slice(4))[0].tolist() == [*pixels.tolist(), [-0.5], [2]]
