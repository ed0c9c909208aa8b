import gzip
from copy import deepcopy

import numpy as np
import pytest
import torch
from avalanche.benchmarks import SplitMNIST, benchmark_from_datasets, nc_benchmark
from avalanche.benchmarks.utils import AvalancheDataset
from avalanche.core import SupervisedPlugin
from avalanche.evaluation import metrics
from avalanche.logging import CSVLogger, InteractiveLogger, TextLogger
from avalanche.training.plugins import EarlyStoppingPlugin, EvaluationPlugin, ReplayPlugin
from numpy.testing import assert_array_equal
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import MultinomialNB

from dendsom_avalanche import DendSOM, PMIClassifier
from dendsom_avalanche.data import Part, Stream
from dendsom_avalanche.strategies import LearnerStrategy, make_benchmark

STREAM_ACCURACY = "Top1_Acc_Stream/eval_phase/test_stream"


def dendsom():
    return PMIClassifier(DendSOM(patch_size=4, stride=1, time_constant=70, random_state=0))


def train(strategy, benchmark):
    for experience in benchmark.train_stream:
        strategy.train(experience)
        results = strategy.eval(benchmark.test_stream)
    return results


def stream_accuracy(results):
    return next(value for name, value in results.items() if name.startswith(STREAM_ACCURACY))


def task_accuracies(results):
    return [value for name, value in results.items() if name.startswith("Top1_Acc_Exp/eval")]


def foreign(digits, **options):
    def tensors(x, y):
        dataset = torch.utils.data.TensorDataset(torch.from_numpy(x), torch.from_numpy(y))
        dataset.targets = y.tolist()
        return dataset

    train, test = tensors(digits.train_x, digits.train_y), tensors(digits.test_x, digits.test_y)
    return nc_benchmark(train, test, 5, shuffle=False, **options)


@pytest.mark.parametrize("scenario", ["task", "domain", "class"])
def test_the_strategy_trains_and_answers_as_the_bare_estimator(stream_of, scenario):
    stream, bare = stream_of(scenario), dendsom()
    for part in stream.train:
        bare.partial_fit(part.x, part.y, task=part.task)
    strategy = LearnerStrategy(dendsom(), train_mb_size=37, eval_mb_size=50)
    results = train(strategy, make_benchmark(stream))
    assert_array_equal(strategy.classifier.quantizer_.weights_, bare.quantizer_.weights_)
    expected = [bare.score(part.x, part.y, task=part.task) for part in stream.test]
    assert task_accuracies(results) == pytest.approx(expected)


@pytest.mark.parametrize("ours", [True, False])
def test_avalanches_metrics_and_loggers_work(stream_of, digits, tmp_path, ours):
    benchmark = make_benchmark(stream_of("class")) if ours else foreign(digits, task_labels=False)
    every = {"minibatch": True, "epoch": True, "experience": True, "stream": True}
    with (tmp_path / "log").open("w") as log:
        evaluator = EvaluationPlugin(
            metrics.accuracy_metrics(**every),
            metrics.loss_metrics(**every),
            metrics.forgetting_metrics(experience=True, stream=True),
            metrics.timing_metrics(epoch=True),
            metrics.confusion_matrix_metrics(num_classes=10, save_image=True, stream=True),
            loggers=[InteractiveLogger(), TextLogger(log), CSVLogger(str(tmp_path))],
        )
        results = train(
            LearnerStrategy(dendsom(), evaluator=evaluator, train_mb_size=99), benchmark
        )
    assert stream_accuracy(results) > 0.9
    assert results["Top1_Acc_Epoch/train_phase/train_stream/Task000"] > 0.85
    assert 0 < results["Loss_Epoch/train_phase/train_stream/Task000"] < 5
    assert 0 < results["StreamForgetting/eval_phase/test_stream"] < 0.1
    assert "Top1_Acc_Stream" in (tmp_path / "log").read_text()
    assert len((tmp_path / "eval_results.csv").read_text().splitlines()) == 26


def test_callbacks_see_float_pixels_and_can_stop_training():
    class Watcher(SupervisedPlugin):
        def after_training_iteration(self, strategy, **kwargs):
            self.brightest = float(strategy.mb_x.max())
            strategy.stop_training()

    part = Part(np.full((9, 1, 8, 8), 51, np.uint8), np.arange(9) % 2, np.zeros(9, int))
    watcher = Watcher()
    strategy = LearnerStrategy(dendsom(), plugins=[watcher], train_mb_size=4)
    strategy.train(make_benchmark(Stream([part], [part])).train_stream[0])
    assert watcher.brightest == pytest.approx(0.2)
    assert strategy.classifier.quantizer_.clock_.samples == 4


def test_plugins_may_replace_the_dataset_or_the_loader(stream_of):
    class FirstTen(SupervisedPlugin):
        def after_train_dataset_adaptation(self, strategy, **kwargs):
            strategy.adapted_dataset = strategy.adapted_dataset.subset(range(10))

    def samples_learnt(plugin):
        strategy = LearnerStrategy(dendsom(), plugins=[plugin])
        strategy.train(make_benchmark(stream).train_stream[0])
        strategy.train(make_benchmark(stream).train_stream[1])
        return strategy.classifier.quantizer_.clock_.samples

    stream = stream_of("class")
    assert samples_learnt(FirstTen()) == 20
    assert samples_learnt(ReplayPlugin(30)) == len(stream.train[0]) + len(stream.train[1]) + 30


def test_periodic_evaluation_does_not_change_training(digits):
    def weights(**options):
        strategy = LearnerStrategy(dendsom(), train_mb_size=100, **options)
        strategy.train(foreign(digits, task_labels=False).train_stream[0])
        return strategy.classifier.quantizer_.weights_

    assert_array_equal(weights(), weights(eval_every=1, peval_mode="iteration"))


def test_a_foreign_experience_is_shuffled_and_shown_once(digits):
    class Recorder(SupervisedPlugin):
        def before_training_iteration(self, strategy, **kwargs):
            self.labels = strategy.mb_y.tolist()

    recorder, experience = Recorder(), foreign(digits, task_labels=False).train_stream[0]
    LearnerStrategy(dendsom(), plugins=[recorder]).train(experience)
    assert recorder.labels != sorted(recorder.labels) == sorted(experience.dataset.targets)


def test_a_benchmark_made_from_our_datasets_keeps_its_transforms(stream_of):
    dataset = make_benchmark(stream_of("class")).train_stream[0].dataset
    dark = dataset.replace_current_transform_group((torch.zeros_like, None))
    strategy = LearnerStrategy(MultinomialNB())
    strategy.train(benchmark_from_datasets(train=[dark]).train_stream[0])
    assert strategy.classifier.feature_count_.sum() == 0


class Majority:
    """Has `predict` alone."""

    def partial_fit(self, X, y):
        self.answer = np.bincount(y).argmax()

    def predict(self, X):
        return np.full(len(X), self.answer)


@pytest.mark.parametrize("from_zero", [False, True])
@pytest.mark.parametrize("make", [dendsom, MultinomialNB])
def test_answers_are_limited_to_the_task(digits, make, from_zero):
    benchmark = foreign(digits, task_labels=True, class_ids_from_zero_in_each_exp=from_zero)
    accuracies = task_accuracies(train(LearnerStrategy(make()), benchmark))
    assert len(accuracies) == 5
    assert min(accuracies) > 0.92


@pytest.mark.parametrize("classifier", [SGDClassifier(random_state=0), MultinomialNB(), Majority()])
@pytest.mark.parametrize("scenario", ["domain", "class"])
def test_any_classifier_answers_as_its_own_predict(stream_of, classifier, scenario):
    stream, classifier = stream_of(scenario), deepcopy(classifier)
    results = train(LearnerStrategy(classifier), make_benchmark(stream))
    expected = [np.mean(classifier.predict(p.x.reshape(len(p), -1)) == p.y) for p in stream.test]
    assert task_accuracies(results) == pytest.approx(expected)


def test_avalanches_own_split_mnist(shared, tmp_path):
    raw = tmp_path / "TensorMNIST" / "raw"
    raw.mkdir(parents=True)
    for packed in (shared / "data/MNIST/raw").glob("*.gz"):
        (raw / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    (tmp_path / "MNIST").symlink_to(raw.parent)
    benchmark = SplitMNIST(
        5, shuffle=False, dataset_root=tmp_path, train_transform=None, eval_transform=None
    )
    strategy = LearnerStrategy(PMIClassifier(DendSOM(random_state=0)))
    strategy.train(benchmark.train_stream)
    assert stream_accuracy(strategy.eval(benchmark.test_stream)) > 0.92


def accuracy_after(strategy, benchmark, *slices):
    for experiences in slices:
        strategy.train(benchmark.train_stream[experiences])
    return stream_accuracy(strategy.eval(benchmark.test_stream))


@pytest.mark.parametrize("task_labels", [False, True])
@pytest.mark.parametrize("make", [dendsom, MultinomialNB])
def test_slices_and_a_second_strategy_carry_on_as_one_stream(digits, make, task_labels):
    benchmark = foreign(digits, task_labels=task_labels)
    whole = accuracy_after(LearnerStrategy(make()), benchmark, slice(None))
    assert accuracy_after(LearnerStrategy(make()), benchmark, slice(2), slice(2, None)) == whole
    first = LearnerStrategy(make())
    first.train(benchmark.train_stream[:3])
    second = LearnerStrategy(first.classifier)
    assert accuracy_after(second, benchmark, slice(3, None)) == pytest.approx(whole, abs=0.02)


@pytest.mark.parametrize("slices", [[], [slice(4, None)]], ids=["as it is", "trained on"])
def test_a_classifier_that_was_trained_without_tasks_keeps_its_classes(digits, slices):
    classifier = dendsom().partial_fit(digits.train_x, digits.train_y)
    found = accuracy_after(LearnerStrategy(classifier), foreign(digits, task_labels=False), *slices)
    assert found == pytest.approx(classifier.score(digits.test_x, digits.test_y))


def test_a_classifier_of_other_labels_is_refused():
    with pytest.raises(ValueError, match="trained on labels such as 'cat'"):
        LearnerStrategy(MultinomialNB().fit([[1], [2]], ["cat", "dog"]))


@pytest.mark.parametrize("make", [dendsom, MultinomialNB])
def test_a_state_dict_is_a_copy_of_all_that_was_learnt(digits, tmp_path, make):
    benchmark = foreign(digits, task_labels=True, class_ids_from_zero_in_each_exp=True)
    first, second = LearnerStrategy(make()), LearnerStrategy(classifier := make())
    expected = accuracy_after(first, benchmark, slice(3))
    state = first.model.state_dict()
    assert accuracy_after(first, benchmark, slice(3, None)) > expected + 0.1
    torch.save(state, tmp_path / "state")
    second.model.load_state_dict(torch.load(tmp_path / "state", weights_only=make is dendsom))
    assert accuracy_after(second, benchmark) == expected
    assert second.classifier is classifier


def test_early_stopping_goes_back_to_the_best_learner(digits):
    benchmark, stopping = foreign(digits, task_labels=False), EarlyStoppingPlugin(1, "test_stream")
    strategy = LearnerStrategy(MultinomialNB(), plugins=[stopping], train_epochs=9, eval_every=1)
    strategy.train(benchmark.train_stream[0], eval_streams=[benchmark.test_stream[:1]])
    assert strategy.classifier.class_count_.sum() == len(benchmark.train_stream[0].dataset)


@pytest.mark.parametrize("make", [dendsom, MultinomialNB])
def test_another_field_is_no_task_label_and_targets_are_not_needed(stream_of, make):
    def with_index(part):
        fields = map(torch.from_numpy, (part.x, part.y, np.arange(len(part))))
        return AvalancheDataset([torch.utils.data.TensorDataset(*fields)])

    stream = stream_of("class")
    parts = {"train": [*map(with_index, stream.train)], "test": [*map(with_index, stream.test)]}
    strategy = LearnerStrategy(make())
    found = accuracy_after(strategy, benchmark_from_datasets(**parts), slice(None))
    tests = stream.all_tests
    x = tests.x if make is dendsom else tests.x.reshape(len(tests), -1)
    assert found == pytest.approx(strategy.classifier.score(x, tests.y))


@pytest.mark.parametrize("make", [dendsom, MultinomialNB])
def test_there_is_a_column_for_each_class_of_the_benchmark(digits, make):
    benchmark = foreign(digits, task_labels=False)
    evaluator = EvaluationPlugin(metrics.confusion_matrix_metrics(save_image=False, stream=True))
    strategy = LearnerStrategy(make(), evaluator=evaluator)
    strategy.train(benchmark.train_stream[0])
    [matrix] = strategy.eval(benchmark.test_stream).values()
    assert matrix.shape == (10, 10)
    assert strategy.model(torch.zeros(1, 1, 8, 8)).shape == (1, 10)
