from collections import Counter

import numpy as np
import pytest
import torch
from avalanche.core import SupervisedPlugin
from torch.nn.functional import cross_entropy, normalize
from torch.nn.utils import parameters_to_vector

from dendsom_avalanche.methods.icarl import herd
from dendsom_avalanche.strategies import ReservoirBuffer


@pytest.mark.parametrize("name", ["replay", "online-replay", "der++", "gdumb", "icarl"])
def test_rehearsal_keeps_the_classes_that_fine_tuning_loses(learning, name):
    assert learning("naive", steps=60).learn(2).accuracy(0) < 20
    assert learning(name, steps=60, memory=80).learn(2).accuracy(0) > 80


def test_agem_never_steps_against_the_stored_samples(learning):
    class Angles(SupervisedPlugin):
        def after_backward(self, strategy, **kwargs):
            gradient = parameters_to_vector(w.grad for w in run.model.parameters())
            cosines.append(torch.cosine_similarity(gradient, run.plugin.reference_gradients, dim=0))

    run, cosines = learning("a-gem", batch_size=2, memory=50).learn(), []
    run.strategy.plugins.append(Angles())
    run.learn(3)  # Avalanche's loader fails once tasks outnumber the batch's samples.
    assert float(min(cosines)) == pytest.approx(0, abs=1e-4)


def test_gdumb_starts_afresh_on_a_balanced_memory(learning):
    class Start(SupervisedPlugin):
        def before_training_exp(self, strategy, **kwargs):
            starts.append((run.weights(), len(strategy.optimizer.state)))

        def before_forward(self, strategy, **kwargs):
            shown.update(strategy.mb_y.tolist())

    run, starts, shown = learning("gdumb", memory=40, epochs=3).learn(), [], Counter()
    trained = run.weights()
    run.strategy.plugins.append(Start())
    run.learn()
    [(weights, averages)] = starts
    assert abs(torch.cosine_similarity(weights, trained, dim=0)) < 0.1
    assert averages == 0
    assert shown == dict.fromkeys(range(4), 30)


def test_agem_survives_a_tiny_gradient_on_its_memory(learning):
    run = learning("a-gem").learn()
    run.strategy._criterion = lambda outputs, y: 1e-25 * cross_entropy(outputs, y)
    run.strategy.criterion = lambda: cross_entropy(run.strategy.mb_output, run.strategy.mb_y)
    assert run.learn().weights().isfinite().all()


def test_a_reservoir_keeps_early_and_late_samples_alike():
    torch.manual_seed(0)
    kept = []
    for _ in range(400):
        reservoir = ReservoirBuffer(5)
        for batch in torch.arange(20).tensor_split([2, 9, 10]):
            reservoir.add([batch, -batch])
        numbers, negatives = reservoir.read(slice(None))
        assert len(set(numbers) & set(-negatives)) == len(reservoir) == 5
        kept += numbers.tolist()
    assert np.bincount(kept) == pytest.approx(np.full(20, 100), abs=30)


@pytest.mark.parametrize("scenario", ["task", "class"])
def test_der_holds_stored_samples_to_all_their_old_outputs(learning, scenario):
    def drift(alpha):
        run = learning("der++", scenario, alpha=alpha, beta=0).learn(3)
        x, *_, stored = run.strategy.buffer.sample(999, "cpu")
        assert stored.min() > -100  # None was masked.
        return (run.model.logits(x) - stored).square().mean()

    assert drift(10) < 0.3 * drift(0)


def test_der_rehearses_labels_too(learning):
    def kept(beta):
        return learning("der++", steps=60, alpha=0, beta=beta).learn(2).accuracy(0)

    assert kept(0) < 20 < 80 < kept(1)


def test_der_draws_a_batch_for_each_of_its_two_terms(learning):
    run, batches = learning("der++", batch_size=8).learn(), []
    run.model.backbone.register_forward_hook(lambda _, inputs, __: batches.append(inputs[0]))
    run.learn()
    _, for_logits, for_labels = batches[:3]
    assert len(batches) == 3 * run.strategy.clock.train_exp_iterations
    assert not torch.equal(for_logits, for_labels)


def test_herding_by_hand():
    degrees = torch.tensor([0.0, 50, 80, 90]).deg2rad()  # Their mean points at 57 degrees.
    assert herd(torch.stack([degrees.cos(), degrees.sin()], dim=1), 9) == [1, 2, 0, 3]


def test_herding_goes_on_past_a_thousand():
    features = normalize(torch.rand(1500, 8, generator=torch.Generator().manual_seed(0)))
    assert len(set(herd(features, 1200))) == 1200


def test_icarl_predicts_the_nearest_mean_of_its_unmirrored_exemplars(learning):
    run = learning("icarl", memory=42).learn()
    first = run.plugin.by_class[0].read(slice(None))[0]
    run.learn()
    kept = [memory.read(slice(None))[0] for memory in run.plugin.by_class.values()]
    assert list(map(len, kept)) == [10] * 4
    assert np.array_equal(kept[0], first[:10])

    def features(x):
        return normalize(run.model.backbone(torch.as_tensor(x)))

    means = normalize(torch.stack([features(x).mean(dim=0) for x in kept]))
    for task in (0, 1, 4):
        nearest = torch.cdist(features(run.samples(task)), means).argmin(dim=1)
        assert torch.equal(run.outputs(task).argmax(dim=1), nearest)


@pytest.mark.parametrize("temperature", [1, 2])
def test_icarl_distils_the_old_classes_softened_outputs(learning, temperature):
    run = learning("icarl", steps=60, memory=10, temperature=temperature).learn()
    taught = (run.model(run.samples(1))[:, :2] / temperature).sigmoid()
    learnt = run.learn().model(run.samples(1))[:, :2].sigmoid()
    assert taught.mean() > 0.4  # Plain labels would push these to 0.
    assert (learnt - taught).abs().mean() < 0.05
