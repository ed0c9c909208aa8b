import pytest
import torch
from avalanche.core import SupervisedPlugin
from torch.testing import assert_close


def head(run):
    return torch.cat([w.detach().view(10, -1) for w in run.model.head.parameters()], dim=1)


@pytest.mark.parametrize("network", ["mlp", "conv"])
def test_xdg_trains_only_the_units_of_the_task(learning, network):
    run = learning("xdg", "task", network=network, silenced=0.75)
    layer = next(layer for layer in run.model.backbone if hasattr(layer, "weight"))
    before, gates = layer.bias.detach().clone(), run.plugin.gates[0].bool()
    run.learn()
    moved = layer.bias != before
    assert gates.sum(dim=1).tolist() == [len(before) / 4] * 5
    assert moved.any()
    assert not (moved & ~gates[0]).any()
    assert not torch.equal(gates[0], gates[1])


def test_xdg_gates_by_the_task_that_is_tested(learning):
    run = learning("xdg", "task", steps=40, learning_rate=3e-3, silenced=0.7).learn(2)
    assert min(run.accuracy(0), run.accuracy(1)) > 90


@pytest.mark.parametrize("name", ["cwr", "cwr+", "cwr-star", "ar1"])
def test_copied_rows_stay_and_only_ar1_goes_on_training_the_body(learning, name):
    run = learning(name).learn()
    rows, body = head(run)[:2], run.weights(run.model.backbone)
    run.learn()
    assert torch.equal(head(run)[:2], rows)
    assert head(run)[2:4].any(dim=1).all()
    assert torch.equal(run.weights(run.model.backbone), body) == (name != "ar1")


@pytest.mark.parametrize("name", ["cwr", "cwr+", "cwr-star", "ar1"])
def test_all_but_cwr_start_from_zero_and_centre_the_rows(learning, name):
    class Start(SupervisedPlugin):
        def before_training_exp(self, strategy, **kwargs):
            starts.append(head(run))

    run, starts = learning(name).learn(), []
    kept = head(run)
    run.strategy.plugins.append(Start())
    mean = run.learn().model.head.weight[2:4].mean()
    assert (starts[0] != kept)[:2].any(dim=1).all()
    assert starts[0].any() == (abs(mean) > 1e-6) == (name == "cwr")


@pytest.mark.parametrize("name", ["cwr+", "ar1"])
def test_the_papers_budget_centres_by_all_rows_so_far(learning, name):
    class End(SupervisedPlugin):
        def after_training_exp(self, strategy, **kwargs):
            ends.append(run.model.head.weight.detach().clone())

    run, ends = learning(name, steps=5).learn(2), []
    kept = run.model.head.weight.detach()[:4].clone()
    run.strategy.plugins.insert(0, End())
    new = run.learn().model.head.weight[4:6]
    assert_close(new, ends[0][4:6] - torch.cat([kept, ends[0][4:6]]).mean())


def test_cwr_star_averages_the_rows_of_classes_that_come_again(learning):
    class End(SupervisedPlugin):
        def after_training_exp(self, strategy, **kwargs):
            ends.append(run.model.head.weight.detach().clone())

    run, ends = learning("cwr-star", "domain").learn(), []
    first = run.model.head.weight.detach().clone()
    run.strategy.plugins.insert(0, End())
    run.learn()
    # The two tasks have nearly as many samples, and so nearly equal weights.
    assert_close(run.model.head.weight, (first + ends[0] - ends[0].mean()) / 2, atol=1e-3, rtol=0)


def test_ar1_holds_the_body_but_not_the_head(learning):
    def move(strength):
        run = learning("ar1", strength=strength, cap=0.002).learn()
        importances = run.strategy.plugins[1].ewc_data[1]
        assert all(name.startswith("backbone") for name in importances)
        assert max(values.data.max() for values in importances.values()) == pytest.approx(0.002)
        before = run.model.backbone(run.samples(0))
        return (run.learn().model.backbone(run.samples(0)) - before).norm()

    assert move(1e5) < 0.3 * move(0)


def test_somlp_gates_by_hand(learning):
    body = learning("somlp", map_shape=(1, 3), width=0.5).model.backbone
    body.prototypes[:, 0] = torch.tensor([1.0, 2, 6])  # Excesses 0, 1 and 5, whose mean is 2.
    x = torch.zeros(1, 64)
    torch.nn.init.constant_(body.linear.bias, 3)
    assert_close(body(x), 3 * torch.tensor([[0.0, -1, -5]]).exp())


def test_somlps_map_gives_tasks_different_units(learning):
    run = learning("somlp", "domain", map_shape=8, time_constant=100).learn(2)
    zeros_and_ones, others = (run.model.backbone.gates(run.samples(t).flatten(1)) for t in (0, 1))
    assert torch.cosine_similarity(zeros_and_ones.mean(dim=0), others.mean(dim=0), dim=0) < 0.5
