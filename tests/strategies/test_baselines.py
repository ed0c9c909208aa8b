import pytest
import torch
from avalanche.models import MTSimpleMLP
from avalanche.training import Naive
from avalanche.training.plugins import SynapticIntelligencePlugin
from torch.nn.utils import parameters_to_vector
from torch.testing import assert_close

from dendsom_avalanche.strategies import make_benchmark
from dendsom_avalanche.strategies.ewc import PerSampleEWC
from dendsom_avalanche.strategies.gradient import adam_strategy
from dendsom_avalanche.strategies.lwf import ScaledLwF
from dendsom_avalanche.strategies.models import MLP
from dendsom_avalanche.strategies.si import CorrectedSI


def trained(stream, plugins=(), tasks=2):
    torch.manual_seed(0)
    strategy = adam_strategy(
        MLP(64, 10, 5, hidden=20), plugins, learning_rate=1e-2, batch_size=16, epochs=1
    )
    for experience in list(make_benchmark(stream).train_stream)[:tasks]:
        strategy.train(experience)
    return strategy.model


def weights(model):
    return parameters_to_vector(model.parameters())


def test_array_feeding_trains_exactly_as_avalanches_naive(stream_of):
    stream = stream_of("class")
    torch.manual_seed(0)
    model = MLP(64, 10, 5, hidden=20)
    optimizer = torch.optim.Adam(model.parameters(), 1e-2, fused=True)
    stock = Naive(model=model, optimizer=optimizer, train_mb_size=16, evaluator=None)
    for experience in list(make_benchmark(stream).train_stream)[:2]:
        stock.train(experience, shuffle=False)
    assert torch.equal(weights(model), weights(trained(stream)))


def test_our_benchmark_suits_avalanches_multi_head_models(stream_of):
    benchmark, model = make_benchmark(stream_of("task")), MTSimpleMLP(64, 20)
    stock = Naive(
        model=model, optimizer=torch.optim.Adam(model.parameters(), 1e-2), train_mb_size=16
    )
    stock.train(benchmark.train_stream[1])
    results = stock.eval(benchmark.test_stream[1])
    assert results["Top1_Acc_Exp/eval_phase/test_stream/Task001/Exp001"] > 0.8


@pytest.mark.parametrize(
    ("scenario", "task", "open"), [("class", 0, [0, 1, 2, 3]), ("task", 1, [2, 3])]
)
def test_only_trained_answers_of_the_task_are_open(stream_of, scenario, task, open):
    model = trained(stream_of(scenario))
    model.eval()
    model.adaptation(make_benchmark(stream_of(scenario)).test_stream[4])
    outputs = model(torch.rand(1, 64), torch.tensor([task]))[0]
    assert (outputs > -1000).nonzero().flatten().tolist() == open


def test_stock_si_is_fine_tuning_and_ours_is_not(stream_of):
    stream, corrected = stream_of("domain"), CorrectedSI(10, eps=0.1)
    plain = weights(trained(stream))
    assert torch.equal(weights(trained(stream, [SynapticIntelligencePlugin(10, eps=0.1)])), plain)
    assert not torch.equal(weights(trained(stream, [corrected])), plain)
    assert max(importance.data.max() for importance in corrected.ewc_data[1].values()) > 0.001


def test_si_importance_is_the_path_integral_over_the_squared_move(stream_of):
    class Path(CorrectedSI):
        start, integral = None, 0

        def before_update(self, strategy, **kwargs):
            self.before = strategy.model.layers[1].weight.detach().clone()
            self.start = self.before if self.start is None else self.start

        def after_update(self, strategy, **kwargs):
            weight = strategy.model.layers[1].weight
            self.integral -= weight.grad * (weight.detach() - self.before)

    plugin = Path(10, eps=0.1)
    moved = trained(stream_of("domain"), [plugin], tasks=1).layers[1].weight.detach() - plugin.start
    expected = (plugin.integral / (moved**2 + 0.1)).clamp(min=0)
    assert_close(plugin.ewc_data[1]["layers.1.weight"].data, expected.flatten())


def test_the_fisher_information_squares_each_samples_gradient(stream_of):
    stream = stream_of("task")
    model, dataset = trained(stream), make_benchmark(stream).train_stream[0].dataset
    expected = 0
    for x, y, task in (dataset[index] for index in range(len(dataset))):
        loss = torch.nn.functional.cross_entropy(model(x[None], task), torch.tensor([y]))
        expected += parameters_to_vector(torch.autograd.grad(loss, model.parameters())) ** 2
    found = PerSampleEWC(1).compute_importances(model, None, None, dataset, "cpu", 16)
    found = parameters_to_vector(importance.data for importance in found.values())
    assert_close(found, expected / len(dataset), rtol=1e-3, atol=1e-9)


@pytest.mark.parametrize(("scenario", "alpha"), [("task", 2), ("domain", 6), ("class", 6)])
def test_lwf_weighs_each_earlier_task_alike(stream_of, scenario, alpha):
    plugin = ScaledLwF(strength=0.5, temperature=2)
    trained(stream_of(scenario), [plugin], tasks=3)
    assert plugin.lwf.alpha == alpha


@pytest.mark.parametrize(
    "make", [lambda: PerSampleEWC(1e4), lambda: CorrectedSI(100, eps=0.1), lambda: ScaledLwF(3, 2)]
)
def test_a_penalty_holds_the_first_tasks_outputs(stream_of, make):
    stream = stream_of("task")
    x = torch.from_numpy(stream.test[0].x)
    first = trained(stream, tasks=1)(x, 0).softmax(dim=1)

    def drift(plugins):
        return (trained(stream, plugins, tasks=5)(x, 0).softmax(dim=1) - first).abs().mean()

    assert drift([make()]) < 0.6 * drift([])
