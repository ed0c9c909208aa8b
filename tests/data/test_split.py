import numpy as np
import pytest

from dendsom_avalanche.data import Dataset
from dendsom_avalanche.data.images import to_grey
from dendsom_avalanche.data.split import split

LABELS = np.repeat([1, 4, 5, 8, 20], 12)
# Each sample is its label and its own number.
SAMPLES = np.stack([LABELS, np.arange(60)], axis=1)
DATASET = Dataset.from_samples(SAMPLES, LABELS)


def stream(scenario="class", seed=0, **options):
    return split(DATASET, scenario, np.random.default_rng(seed), **{"tasks": 2} | options)


def summary(parts):
    """For each part: original label -> (answer, task label)."""
    return [{int(x[0]): (y, t) for x, y, t in zip(p.x, p.y, p.task, strict=True)} for p in parts]


@pytest.mark.parametrize(
    ("scenario", "second"),
    [
        ("class", {8: (3, 0), 20: (4, 0)}),
        ("domain", {8: (0, 0), 20: (1, 0)}),
        ("task", {8: (3, 1), 20: (4, 1)}),
    ],
)
def test_gapped_labels_in_uneven_tasks(scenario, second):
    expected = [{1: (0, 0), 4: (1, 0), 5: (2, 0)}, second]
    assert summary(stream(scenario).train) == summary(stream(scenario).test) == expected


def test_every_sample_appears_once_and_tasks_are_shuffled():
    made = stream(tasks=3)
    assert sorted(x[1] for part in made.train + made.test for x in part.x) == list(range(60))
    assert made.train[0].y.tolist() != sorted(made.train[0].y)


def test_the_class_order_follows_the_seed_or_a_list():
    def order(seed, class_order):
        return [int(p.x[0, 0]) for p in stream(seed=seed, tasks=5, class_order=class_order).train]

    assert order(0, "shuffled") == order(0, "shuffled") != order(1, "shuffled")
    assert order(0, "fixed") == order(1, "fixed") == [1, 4, 5, 8, 20]
    assert order(0, [20, 1, 8, 4, 5]) == [20, 1, 8, 4, 5]


def test_joining_mixes_tasks_and_keeps_each_sample_whole():
    [part] = stream("task").joined(np.random.default_rng(0)).train
    assert summary([part]) == [{1: (0, 0), 4: (1, 0), 5: (2, 0), 8: (3, 1), 20: (4, 1)}]
    assert part.task.tolist() != sorted(part.task)


def test_validation_draws_on_training_samples_alone():
    tuning = DATASET.for_validation()
    assert sorted([*tuning.train_x[:, 1], *tuning.test_x[:, 1]]) == sorted(DATASET.train_x[:, 1])
    other_tests = Dataset(DATASET.train_x, DATASET.classes[DATASET.train_y], SAMPLES[:1], [1])
    assert other_tests.fingerprint != DATASET.fingerprint
    assert other_tests.for_validation().fingerprint == tuning.fingerprint


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: stream(tasks=6), "cannot split 5 classes into 6 tasks"),
        (lambda: stream(class_order=[1, 1, 4, 5, 8]), r"an order of \[1, 4, 5, 8, 20\]"),
        (lambda: Dataset([[0], [np.nan]], [0, 1], [[0]], [0]), "training sample 1 contains NaN"),
        (lambda: Dataset([[0]], [0, 1], [[0]], [0]), "1 training samples, but labels"),
        (lambda: Dataset([[0]], [0], [[0, 0]], [0]), r"but test samples are \(\(2,\)"),
        (lambda: Dataset([[0]], [0], [[0]], [3]), "class 3 has no training samples"),
    ],
)
def test_bad_data_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_grey_weighs_the_channels():
    image = np.uint8([255, 0, 51]).reshape(1, 3, 1, 1)
    assert to_grey(image).tolist() == [[[[pytest.approx(0.299 + 0.2 * 0.114)]]]]


def test_a_larger_first_task():
    classes = [sorted(task) for task in summary(stream(tasks=3, first_task=3).train)]
    assert classes == [[1, 4, 5], [8], [20]]


def test_a_seed_gives_pycils_order_whatever_the_runs_seed():
    labels = np.arange(200) % 100
    dataset = Dataset.from_samples(labels[:, None], labels)
    for seed in (0, 1):
        made = split(dataset, "class", np.random.default_rng(seed), tasks=100, class_order=1993)
        assert [part.y[0] for part in made.train[:10]] == [68, 56, 78, 8, 23, 84, 90, 65, 74, 76]
