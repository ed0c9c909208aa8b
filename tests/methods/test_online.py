"""The mechanisms of the methods that rehearse at every batch."""

import math
from collections import Counter
from copy import deepcopy

import numpy as np
import pytest
import torch
from avalanche.core import SupervisedPlugin
from torch import nn
from torch.nn.functional import cross_entropy, normalize
from torch.testing import assert_close

from dendsom_avalanche.builtin import networks
from dendsom_avalanche.methods.scr import contrastive_loss
from dendsom_avalanche.strategies import ClassBalancedBuffer


def watch(run, **callbacks):
    hooks = {
        name: lambda _, strategy, call=call, **__: call(strategy)
        for name, call in callbacks.items()
    }
    run.strategy.plugins.append(type("Watcher", (SupervisedPlugin,), hooks)())


def rows(x):
    return [row.tobytes() for row in np.asarray(x)]


@pytest.mark.parametrize("policy", ["reservoir", "class-balanced"])
@pytest.mark.parametrize("name", ["online-replay", "der++", "er-ace", "mir", "scr"])
def test_the_memory_holds_only_what_has_arrived_once_and_unaugmented(learning, name, policy):
    run = learning(name, memory=1000, storage_policy=policy, updates=2, augmentation="crop-flip")
    stream, sizes = rows(run.stream.train[0].x), []

    def check(strategy):
        sizes.append(len(strategy.buffer))
        if strategy.buffer:
            assert rows(strategy.buffer.read(slice(None))[0]) == stream[: sizes[-1]]

    watch(run, before_forward=check)
    run.learn()
    assert sizes == np.arange(0, len(stream), 8).repeat(2).tolist()


def test_online_replay_gives_batch_norm_new_and_stored_samples_together(learning):
    run, batches = learning("online-replay", replay_batch_size=3).learn(), []
    run.model.backbone.register_forward_hook(lambda _, inputs, __: batches.append(len(inputs[0])))
    run.learn()
    assert batches[:2] == [11, 11]


def test_er_ace_lets_only_stored_samples_touch_the_outputs_of_absent_classes(learning):
    def old_rows_move(name):
        run = learning(name, optimizer="sgd").learn()
        before = run.model.head.weight[:2].clone()
        # Stored samples whose class is the only one of their task have no gradient.
        run.strategy.sample_buffer = lambda: [run.samples(0)[:1], torch.tensor([9]), 1]
        run.model.mask.seen[1, 9] = True
        run.strategy.joins_batches = False
        return not torch.equal(run.learn().model.head.weight[:2], before)

    assert old_rows_move("online-replay")
    assert not old_rows_move("er-ace")


def test_er_aces_loss_by_hand(learning):
    strategy = learning("er-ace", alpha=0.25).learn().strategy
    strategy.mbatch = [None, torch.tensor([1, 2])]
    strategy.mb_output = torch.tensor([[9, math.log(3), 0], [9, 0, 0]])
    strategy.model = lambda x, tasks: torch.zeros(len(x), 5)
    new, stored = (math.log(4 / 3) + math.log(2)) / 2, math.log(5)
    assert float(strategy.training_loss()) == pytest.approx(0.25 * new + 0.75 * stored)


@pytest.mark.parametrize("other_classes", [False, True])
def test_mir_replays_what_a_real_step_would_harm_most(learning, other_classes):
    values = {"candidates": 999, "replay_batch_size": 4, "other_classes": other_classes}
    run = learning("mir", optimizer="sgd", learning_rate=0.1, memory=40, **values).learn()
    expected = []

    def predict(strategy):
        model = deepcopy(run.model)
        x, y, _ = map(torch.from_numpy, strategy.buffer.read(slice(None)))
        before = cross_entropy(model(x), y, reduction="none")
        cross_entropy(model(strategy.mb_x), strategy.mb_y).backward()
        torch.optim.SGD(model.parameters(), 0.1).step()
        harm = cross_entropy(model(x), y, reduction="none") - before
        if other_classes:
            harm[torch.isin(y, strategy.mb_y)] = -torch.inf
        chosen, model = harm.topk(4).indices, deepcopy(run.model)
        replayed = cross_entropy(model(x[chosen]), y[chosen])
        (replayed + cross_entropy(model(strategy.mb_x), strategy.mb_y)).backward()
        expected.append(model.head.weight.grad)

    def compare(strategy):
        assert_close(run.model.head.weight.grad, expected[-1])

    watch(run, before_forward=predict, after_backward=compare)
    run.learn()
    assert len(expected) > 30


def test_batch_norm_counts_mirs_candidates_but_not_its_trial_step(learning, monkeypatch):
    def backbone(inputs, hidden):
        return nn.Sequential(nn.Flatten(), nn.BatchNorm1d(inputs))

    monkeypatch.setattr(networks, "perceptron", backbone)
    run = learning("mir").learn()
    steps = run.strategy.clock.train_iterations
    assert run.model.backbone[1].num_batches_tracked == 3 * steps - 2


def test_the_contrastive_loss_by_hand():
    embeddings, y = torch.tensor([[2.0, 0], [0, 3], [1, 0], [0, 1]]), torch.tensor([0, 1, 0, 1])
    expected = -math.log(math.exp(2) / (math.exp(2) + 2))
    assert float(contrastive_loss(embeddings, y, temperature=0.5)) == pytest.approx(expected)


def test_scr_draws_classes_together_and_predicts_the_nearest_stored_mean(learning):
    run = learning("scr", memory=40, storage_policy="class-balanced")
    x, y = run.samples(1), torch.from_numpy(run.stream.test[1].y)

    def loss():
        return contrastive_loss(run.model.projection(run.model.backbone(x)), y, 0.1)

    before = loss()
    run.learn(2)
    assert loss() < before - 0.3
    stored, labels, _ = map(torch.from_numpy, run.strategy.buffer.read(slice(None)))
    features = normalize(run.model.backbone(stored))
    means = normalize(torch.stack([features[labels == label].mean(dim=0) for label in range(4)]))
    for task in (0, 1, 4):
        nearest = torch.cdist(normalize(run.model.backbone(run.samples(task))), means).argmin(dim=1)
        assert torch.equal(run.outputs(task).argmax(dim=1), nearest)
    assert run.accuracy(0) > 90


def test_a_balanced_buffer_is_even_over_classes_and_uniform_within_each():
    torch.manual_seed(0)
    labels, kept = torch.tensor([0] * 20 + [1] * 10 + [2, 1] + [0] * 5), Counter()
    for _ in range(400):
        buffer = ClassBalancedBuffer(9)
        for batch in torch.arange(len(labels)).split(7):
            buffer.add([batch, labels[batch]])
        assert np.bincount(buffer.labels).tolist() == [4, 4, 1]
        kept.update(set(buffer.read(slice(None))[0].tolist()))
    shares = np.array([kept[number] / 400 for number in range(len(labels))])
    assert shares == pytest.approx(np.array([4 / 25, 4 / 11, 1])[labels], abs=0.08)
