import pytest
import torch
from avalanche.core import SupervisedPlugin
from avalanche.training.plugins import EWCPlugin, SynapticIntelligencePlugin
from torch.nn.functional import cross_entropy
from torch.nn.utils import parameters_to_vector
from torch.testing import assert_close


def flat(by_name):
    return parameters_to_vector(values.data for values in by_name.values())


class Gradient(SupervisedPlugin):
    """Compares a plugin's gradient in each step with autograd's, given the plugin's penalty."""

    def __init__(self, strategy, penalty):
        super().__init__()
        self.penalty, self.effects = penalty, []
        strategy.plugins.append(self)

    def after_backward(self, strategy, **kwargs):
        weights, penalty = list(strategy.model.parameters()), self.penalty(strategy)
        loss = cross_entropy(strategy.model(strategy.mb_x, strategy.mb_task_id), strategy.mb_y)
        expected = parameters_to_vector(torch.autograd.grad(loss + penalty, weights))
        assert_close(parameters_to_vector(w.grad for w in weights), expected, rtol=1e-3, atol=1e-5)
        self.effects.append(penalty.item())


@pytest.mark.parametrize("network", ["mlp", "conv"])
def test_the_fisher_information_squares_each_samples_gradient(learning, network):
    run = learning("ewc", "task", network=network, batch_size=32).learn()
    model, dataset = run.model, run.benchmark.train_stream[0].dataset
    expected = 0
    for x, y, task in (dataset[index] for index in range(len(dataset))):
        loss = cross_entropy(model(x[None], task), torch.tensor([y]))
        gradients = torch.autograd.grad(loss, model.parameters())
        expected += torch.cat([gradient.flatten() for gradient in gradients]) ** 2
    assert_close(flat(run.plugin.importances[0]), expected / len(dataset), rtol=1e-3, atol=1e-8)


@pytest.mark.parametrize("name", ["ewc", "online-ewc"])
def test_ewc_follows_the_gradient_of_avalanches_penalty(learning, name):
    def stock_penalty(strategy):
        strategy.loss = torch.zeros(())
        EWCPlugin.before_backward(run.plugin, strategy)
        return strategy.loss

    run = learning(name, "domain", strength=100).learn(2)
    check = Gradient(run.strategy, stock_penalty)
    run.learn()
    assert run.plugin.ewc_lambda == 50
    assert max(check.effects) > 0.01


def test_online_ewc_keeps_one_fading_sum_of_the_fishers(learning):
    separate = learning("ewc", "domain", strength=0).learn(2).plugin.importances
    [(task, online)] = (
        learning("online-ewc", "domain", strength=0, decay=0.5).learn(2).plugin.importances.items()
    )
    assert task == 1
    assert_close(flat(online), 0.5 * flat(separate[0]) + flat(separate[1]))


def test_stock_si_is_fine_tuning_and_ours_is_not(learning):
    plain, ours = learning("naive", "domain").learn(2), learning("si", "domain").learn(2)
    stock = learning("naive", "domain")
    stock.strategy.plugins.insert(0, SynapticIntelligencePlugin(1000, eps=0.1))
    assert torch.equal(stock.learn(2).weights(), plain.weights())
    assert not torch.equal(ours.weights(), plain.weights())
    assert flat(ours.plugin.ewc_data[1]).max() > 0.001


def test_si_importance_is_the_path_integral_over_the_squared_move(learning):
    class Path(SupervisedPlugin):
        def before_update(self, strategy, **kwargs):
            self.before = run.weights()

        def after_update(self, strategy, **kwargs):
            gradient = parameters_to_vector(w.grad for w in run.model.parameters())
            self.integral -= gradient * (run.weights() - self.before)

    run, path, expected = learning("si", "domain", strength=10), Path(), 0
    run.strategy.plugins.append(path)
    for _ in range(2):
        start, path.integral = run.weights(), 0
        moved = run.learn().weights() - start
        expected += path.integral / (moved**2 + 0.1)
    assert_close(flat(run.plugin.ewc_data[1]), expected.clamp(min=0))


def test_si_follows_the_gradient_of_its_penalty(learning):
    def penalty(strategy):
        move = parameters_to_vector(run.model.parameters()) - anchor
        return 50 * (importance * move**2).sum()

    run = learning("si", "domain", strength=100).learn()
    anchor, importance = run.weights(), flat(run.plugin.ewc_data[1])
    check = Gradient(run.strategy, penalty)
    run.learn()
    assert max(check.effects) > 0.001


@pytest.mark.parametrize(
    ("scenario", "heads"),
    [
        ("task", [([0, 1], [0, 1]), ([2, 3], [2, 3])]),
        ("domain", [([0, 1], [0, 1])]),
        ("class", [([0, 1, 2, 3], [0, 1, 2, 3, 4, 5])]),
    ],
)
def test_lwf_averages_over_tasks_and_classes_and_holds_new_classes_down(learning, scenario, heads):
    class Loss(SupervisedPlugin):
        def before_backward(self, strategy, **kwargs):
            x, old = strategy.mb_x, 0
            taught, logits = run.plugin.lwf.prev_model.logits(x) / 2, run.model.logits(x) / 2
            for known, active in heads:
                said = logits[:, active].log_softmax(dim=1)[:, : len(known)]
                summed = (taught[:, known].softmax(dim=1) * said).sum(dim=1).mean()
                old -= 4 * summed / len(active) / len(heads)
            new = cross_entropy(strategy.mb_output, strategy.mb_y)
            ratios.append((strategy.loss / ((new + 2 * 0.5 * old) / 3)).item())

    run, ratios = learning("lwf", scenario, strength=0.5, batch_size=64).learn(2), []
    run.strategy.plugins.append(Loss())
    run.learn()
    assert ratios == pytest.approx([1] * 5, rel=1e-4)


@pytest.mark.parametrize("name", ["ewc", "online-ewc", "si", "lwf"])
def test_a_penalty_holds_the_first_tasks_outputs(learning, name):
    def drift(name):
        run = learning(name, "task", learning_rate=3e-3, batch_size=16).learn()
        first = run.outputs(0).softmax(dim=1)
        return (run.learn(4).outputs(0).softmax(dim=1) - first).abs().mean()

    assert drift(name) < 0.6 * drift("naive")
