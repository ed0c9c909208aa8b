"""The harness treats a user's strategy as it does a built-in one."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from avalanche import models, training
from avalanche.core import SupervisedPlugin
from torch import nn

from dendsom_avalanche.data import Dataset, Part
from dendsom_avalanche.data.split import split
from dendsom_avalanche.experiments.continual import run_continual
from dendsom_avalanche.experiments.evaluation import label_mask, masked_argmax
from dendsom_avalanche.registry import InputError, Method, installed
from tests.factories import context_for


def naive(model, kind=training.Naive, **options):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    return kind(model=model, optimizer=optimizer, train_mb_size=10, eval_mb_size=500, **options)


def mlp(outputs=10):
    return models.SimpleMLP(outputs, 64, hidden_size=32)


@pytest.fixture
def run(digits):
    def run(build, scenario="class", metrics=None, dataset=digits, tasks=5, **declared):
        stream = split(dataset, scenario, np.random.default_rng(0), tasks=tasks)
        method = Method(name="mine", build=lambda *_: build(), **declared)
        chosen = [installed().metrics[name] for name in metrics or installed().metrics]
        return run_continual(method, None, stream, context_for(stream, scenario), chosen)

    return run


def test_the_mask_by_hand():
    def part(labels, task):
        return Part(None, np.array(labels), np.full(len(labels), task))

    class_il = label_mask([part([0, 3], 0)], [part([1, 2], 0)])
    task_il = label_mask([part([0, 3], 0)], [part([1, 2], 1)])
    assert class_il.tolist() == [[1, 0, 0, 1]]
    assert task_il.tolist() == [[1, 0, 0, 1], [0, 1, 1, 0]]

    logits = torch.tensor([[1, 9, 9], [-torch.inf, 9, 9], [9, -5, -2]])  # Label 3 has no column.
    assert masked_argmax(logits, task_il[[0, 0, 1]]).tolist() == [0, 0, 2]


def test_one_head_scores_by_task_in_task_il_and_by_class_in_class_il(run):
    by_task, by_class = (run(lambda: naive(mlp()), scenario) for scenario in ("task", "class"))
    assert by_task.primary_score > 80
    assert by_class.primary_score < 25


def test_a_class_yet_to_come_is_never_predicted(run):
    class Biased(nn.Module):
        def __init__(self):
            super().__init__()
            self.model = mlp()

        def forward(self, x):
            return self.model(x) + 1000 * (torch.arange(10) == 9) * (not self.training)

    assert run(lambda: naive(Biased())).accuracy_matrix[0][0] > 90


def growing_head():
    return nn.Sequential(nn.Flatten(), models.IncrementalClassifier(64))


@pytest.mark.parametrize(
    ("make", "kind", "scenario"),
    [
        (lambda: models.MTSimpleMLP(64, 32), training.Naive, "task"),
        (lambda: models.PNN(in_features=64, hidden_features_per_column=8), training.Naive, "task"),
        (lambda: models.MTSimpleMLP(64, 32), training.GDumb, "task"),
        (growing_head, training.Naive, "task"),
        (growing_head, training.Naive, "class"),
    ],
)
def test_tests_leave_a_growing_model_as_it_was(run, make, kind, scenario):
    def final_weights(metrics):
        strategies = []

        def build():
            strategies.append(naive(make(), kind, criterion=nn.CrossEntropyLoss()))
            return strategies[0]

        result = run(build, scenario, metrics)
        return result, deepcopy(strategies[0].model.state_dict())

    (once, expected), (often, found) = final_weights(["accuracy"]), final_weights(None)
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert np.shape(often.accuracy_matrix) == (5, 5)
    assert often.accuracy_matrix[-1:] == once.accuracy_matrix


@pytest.mark.parametrize(("options", "passes"), [({"eval_every": 1}, 1), ({"train_epochs": 3}, 3)])
def test_passes_count_training_and_not_evaluation(run, options, passes):
    assert run(lambda: naive(mlp(), **options)).costs["passes"] == passes


def test_the_reads_of_a_loaders_workers_count(run):
    class Loading(training.Naive):
        def train(self, experiences):
            return super().train(experiences, num_workers=2)

    assert run(lambda: naive(mlp(), Loading, train_epochs=2), tasks=1).costs["passes"] == 2


class Hoard(SupervisedPlugin):
    """Keeps its first 70 samples in a buffer that is allocated in advance."""

    def __init__(self, convert):
        super().__init__()
        self.convert, self.buffer, self.count = convert, convert(torch.zeros(200, 1, 8, 8)) * 0, 0

    def before_forward(self, strategy, **kwargs):
        if self.count < 70:
            self.buffer[self.count : self.count + 10] = self.convert(strategy.mb_x)
            self.count += 10


@pytest.mark.parametrize(
    ("convert", "declared", "stored"),
    [
        (lambda x: x, None, 70),
        (lambda x: x.flatten(1).double().numpy(), None, 70),
        (lambda x: x.half(), None, 70),
        (lambda x: 2 * x - 1, None, None),
        (lambda x: 2 * x - 1, lambda strategy: strategy.plugins[0].count, 70),
    ],
)
def test_a_preallocated_buffer_is_counted_or_unknown(run, convert, declared, stored):
    result = run(lambda: naive(mlp(), plugins=[Hoard(convert)]), stored_samples=declared)
    assert result.costs["stored_samples"] == stored


def test_pixels_are_found_as_bytes_and_as_floats(run, digits):
    train, test = (np.rint(x * 255).astype(np.uint8) for x in (digits.train_x, digits.test_x))
    pixels = Dataset(train, digits.train_y, test, digits.test_y)
    for convert in (lambda x: x, lambda x: (x * 255).round().byte()):
        result = run(lambda: naive(mlp(), plugins=[Hoard(convert)]), dataset=pixels)  # noqa: B023
        assert result.costs["stored_samples"] == 70


def test_a_shuffled_evaluation_is_refused_and_not_misread(run):
    class Shuffling(training.Naive):
        def make_eval_dataloader(self, **kwargs):
            super().make_eval_dataloader(shuffle=True)

    with pytest.raises(InputError, match="changed the order"):
        run(lambda: naive(mlp(), Shuffling))


def test_accuracy_is_over_samples_and_balanced_accuracy_over_classes(run):
    class First(nn.Linear):
        def forward(self, x):
            return 0 * super().forward(x) + torch.tensor([1, 0, 0])

    x, y = np.random.default_rng(0).random((100, 4)), np.repeat([0, 1, 2], [90, 5, 5])
    result = run(lambda: naive(First(4, 3)), dataset=Dataset(x, y, x, y), tasks=2)
    assert result.scores["accuracy"] == 90
    assert result.scores["balanced_accuracy"] == pytest.approx(100 / 3)
    assert result.scores["average_accuracy"] == pytest.approx((9000 / 95 + 90) / 2)
    assert (result.test_sizes, result.imbalance) == ([95, 5], 18)
