"""The training settings that every gradient method takes."""

import numpy as np
import pytest
import torch
from avalanche.core import SupervisedPlugin
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from dendsom_avalanche.builtin import networks
from dendsom_avalanche.data import Dataset
from dendsom_avalanche.records import Result
from dendsom_avalanche.registry import installed
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.strategies import augmentation
from tests.factories import run_here

GRADIENT = [name for name, method in installed().methods.items() if method.follows_steps]


class Steps(SupervisedPlugin):
    def __init__(self, run):
        super().__init__()
        self.rates, self.batches = [], []
        run.strategy.plugins.append(self)

    def before_forward(self, strategy, **kwargs):
        self.rates.append(strategy.optimizer.param_groups[0]["lr"])
        self.batches.append((strategy.mb_x, strategy.mb_y))


def test_sgd_with_momentum_and_decay_equals_a_plain_loop(learning):
    values = {"momentum": 0.9, "weight_decay": 0.01}
    run, plain = (learning("naive", optimizer="sgd", updates=2, **values) for _ in range(2))
    optimizer, part = torch.optim.SGD(plain.model.parameters(), 0.03, **values), run.stream.train[0]
    for x, y in zip(*(torch.from_numpy(a).split(8) for a in (part.x, part.y)), strict=True):
        for _ in range(2):
            optimizer.zero_grad()
            cross_entropy(plain.model.logits(x)[:, :2], y).backward()
            optimizer.step()
    assert_close(run.learn().weights(), plain.weights())


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ("step", [1] * 7 + [0.1, 0.1, 0.01]),
        ("cosine", np.cos(np.arange(10) * np.pi / 20) ** 2),
        ("constant", [1] * 10),
    ],
)
def test_a_schedule_spans_each_tasks_epochs(learning, schedule, expected):
    run = learning("naive", epochs_a_task=5, batch_size=200, schedule=schedule, learning_rate=1)
    steps = Steps(run)
    run.learn(2)
    assert steps.rates == pytest.approx([*expected, *expected])


def test_each_epoch_has_every_sample_in_a_new_order_that_all_methods_share(learning):
    def epochs(name):
        steps = Steps(run := learning(name, epochs_a_task=3, batch_size=999))
        run.learn()
        return [[row.numpy().tobytes() for row in x] for x, _ in steps.batches]

    first, second, third = found = epochs("naive")
    assert first != second != third
    assert sorted(first) == sorted(second) == sorted(third)
    assert epochs("der++") == found


def test_icarl_takes_the_budgets_epochs_over_its_exemplars_too(learning):
    steps = Steps(icarl := learning("icarl", epochs_a_task=3, batch_size=999).learn())
    icarl.learn()
    assert [set(y.tolist()) for _, y in steps.batches] == [{0, 1, 2, 3}] * 3


@pytest.mark.parametrize(
    "name", ["replay", "online-replay", "a-gem", "der++", "er-ace", "mir", "icarl", "gdumb", "dgr"]
)
def test_all_that_a_network_trains_on_is_augmented_once(learning, monkeypatch, name):
    monkeypatch.setitem(augmentation.AUGMENTATIONS, "crop-flip", lambda x, _: x + 10)
    quick = {"gdumb": {"epochs": 1}, "dgr": {"hidden": 8}}.get(name, {})
    run, inputs = learning(name, augmentation="crop-flip", batch_size=64, **quick).learn(), []
    run.model.backbone.register_forward_pre_hook(
        lambda backbone, batch: inputs.append(batch[0]) if backbone.training else None
    )
    run.learn()
    assert 10 <= torch.cat(inputs).min() <= torch.cat(inputs).max() <= 11


@pytest.mark.parametrize("name", ["replay", "a-gem", "der++", "er-ace", "mir"])
def test_the_replay_batch_has_its_own_size(learning, name):
    run, sizes = learning(name, batch_size=100, replay_batch_size=3).learn(), set()
    run.model.backbone.register_forward_pre_hook(lambda _, batch: sizes.add(len(batch[0])))
    run.learn()
    assert (103 if name == "replay" else 3) in sizes


def test_inputs_are_standardised_and_the_backbone_alone_is_in_bfloat16(learning):
    run, seen = learning("naive", input_mean=[0.5], input_std=[0.25], precision="bfloat16"), []
    layer = next(m for m in run.model.backbone.modules() if isinstance(m, torch.nn.Linear))
    layer.register_forward_hook(lambda _, x, y: seen.append((x[0].min(), x[0].max(), y.dtype)))
    assert run.learn().accuracy(0) > 90
    assert set(seen[0][2:]) | {run.outputs(0).dtype} == {torch.bfloat16, torch.float32}
    assert seen[0][:2] == seen[-1][:2] == (-2, 2)


@pytest.mark.parametrize("name", GRADIENT)
def test_every_method_runs_with_all_of_them(monkeypatch, digits, name):
    few = Dataset.from_samples(digits.train_x[:100], digits.train_y[:100])
    monkeypatch.setattr(Datasets, "_read", lambda *_: few)
    monkeypatch.setattr(networks, "resnet18", lambda c, width, f=networks.resnet18: f(c, width=8))
    training = {"network": "slim-resnet18", "optimizer": "sgd", "momentum": 0.5, "updates": 2}
    training |= {"schedule": "cosine", "augmentation": "crop-flip", "input_mean": [0.3]}
    training |= {"precision": "bfloat16", "batch_size": 400, "replay_batch_size": 9, "memory": 20}
    training |= {"network": "conv"} if name == "xdg" else {}
    quick = {"epochs": 2, "hidden": 8, "latent": 2, "map_shape": 4, "strength": 1}
    method = installed().methods[name]
    own = {key: value for key, value in quick.items() if key in method.parameters.model_fields}
    [(run, result)] = run_here(
        methods=[{"name": name, "parameters": own}],
        scenarios=method.scenarios[-1],
        protocol={"tasks": 2},
        budget="2-epochs",
        training=training,
        device="cpu",
    )
    assert run.entry.parameters["optimizer"] == "sgd"
    assert isinstance(result, Result), result.traceback
    assert 2 <= result.costs["passes"] <= 3 or run.entry.traits == ["one pass"]
