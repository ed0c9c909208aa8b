from copy import deepcopy

import numpy as np
import pytest
import torch
from avalanche.core import SupervisedPlugin
from avalanche.models import MTSimpleMLP
from avalanche.training import Naive
from torch.nn.utils import parameters_to_vector

from dendsom_avalanche.strategies import make_benchmark


class Batches(SupervisedPlugin):
    def __init__(self, strategy):
        super().__init__()
        self.seen = []
        strategy.plugins.append(self)

    def before_forward(self, strategy, **kwargs):
        self.seen.append([column.numpy() for column in strategy.mbatch])


def test_array_feeding_trains_exactly_as_avalanches_naive(learning):
    ours = learning("naive", "domain", batch_size=16)
    model = torch.nn.Sequential(*deepcopy([ours.model.backbone, ours.model.head]))
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    stock = Naive(model=model, optimizer=optimizer, train_mb_size=16, evaluator=None)
    for experience in ours.benchmark.train_stream[:2]:
        stock.train(experience, shuffle=False)
    assert torch.equal(parameters_to_vector(model.parameters()), ours.learn(2).weights())


def test_our_benchmark_suits_avalanches_multi_head_models(stream_of):
    benchmark, model = make_benchmark(stream_of("task")), MTSimpleMLP(64, 20)
    stock = Naive(
        model=model, optimizer=torch.optim.Adam(model.parameters(), 1e-2), train_mb_size=16
    )
    stock.train(benchmark.train_stream[1])
    results = stock.eval(benchmark.test_stream[1])
    assert results["Top1_Acc_Exp/eval_phase/test_stream/Task001/Exp001"] > 0.8


@pytest.mark.parametrize("name", ["naive", "slda", "generative-classifier"])
@pytest.mark.parametrize(
    ("scenario", "task", "open"),
    [("class", 1, [0, 1, 2, 3]), ("class", 4, [0, 1, 2, 3]), ("task", 1, [2, 3])],
)
def test_only_trained_labels_of_the_task_are_open(learning, name, scenario, task, open):
    outputs = learning(name, scenario).learn(2).outputs(task)
    assert (outputs > -1000).any(dim=0).nonzero().flatten().tolist() == open


@pytest.mark.parametrize("scenario", ["domain", "class"])
def test_outside_task_il_no_batch_tells_the_task(learning, scenario):
    run = learning("replay", scenario)
    batches = Batches(run.strategy)
    run.learn(3)
    assert {task for *_, tasks in batches.seen for task in tasks} == {0}


def test_a_budget_of_steps_gives_full_batches_that_favour_no_sample(learning):
    run = learning("naive", steps=9)
    batches = Batches(run.strategy)
    run.learn()
    assert [len(y) for _, y, _ in batches.seen] == [128] * 9
    shown = np.concatenate([x for x, *_ in batches.seen])
    _, counts = np.unique(shown, axis=0, return_counts=True)
    assert len(counts) == len(run.stream.train[0])
    assert counts.max() - counts.min() <= 1


def test_the_convolutional_network_learns(learning):
    run = learning("naive", network="conv").learn()
    assert any(isinstance(layer, torch.nn.Conv2d) for layer in run.model.modules())
    assert run.accuracy(0) > 90
