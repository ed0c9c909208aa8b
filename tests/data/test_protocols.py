import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from dendsom_avalanche.data import Dataset
from dendsom_avalanche.data.blurry import blurry
from dendsom_avalanche.data.transformed import permuted, rotate, rotated
from dendsom_avalanche.errors import InputError


def seeded(seed=0):
    return np.random.default_rng(seed)


@pytest.fixture
def numbered():
    """Two images of two channels, whose every value is different."""
    images = np.arange(48, dtype=np.uint8).reshape(2, 2, 3, 4)
    return Dataset(images, [0, 1], images, [0, 1])


def test_a_task_permutes_all_its_samples_and_channels_alike(numbered):
    stream = permuted(numbered, "domain", seeded(), tasks=3)
    orders = [test.x[0, 0].flatten() for test in stream.test]
    assert len({tuple(order) for order in [*orders, range(12)]}) == 4
    for order, train, test in zip(orders, stream.train, stream.test, strict=True):
        assert_array_equal(test.x.reshape(4, 12), numbered.test_x.reshape(4, 12)[:, order])
        assert_array_equal(train.x, test.x[train.y])


@pytest.mark.parametrize(
    ("scenario", "answers", "task"),
    [("task", [4, 5], 2), ("domain", [0, 1], 0), ("class", [4, 5], 0)],
)
def test_the_third_tasks_answers(numbered, scenario, answers, task):
    test = permuted(numbered, scenario, seeded(), tasks=3).test[2]
    assert (test.y.tolist(), test.task.tolist()) == (answers, [task] * 2)


def test_disjoint_tasks_share_out_each_class_and_hold_each_sample_once():
    images = np.arange(30, dtype=np.uint8).repeat(4).reshape(30, 1, 2, 2)
    labels = np.repeat([0, 1, 2], [6, 15, 9])
    dataset = Dataset(images, labels, images + 100, labels)
    stream = permuted(dataset, "domain", seeded(), tasks=3, disjoint=True)
    for parts, first in (stream.train, 0), (stream.test, 100):
        numbers = [part.x[:, 0, 0, 0] - first for part in parts]
        assert sorted(np.concatenate(numbers)) == list(range(30))
        for part, rows in zip(parts, numbers, strict=True):
            assert_array_equal(part.y, labels[rows])
            assert np.bincount(part.y).tolist() == [2, 5, 3]
            assert list(part.y) != sorted(part.y)
    with pytest.raises(InputError, match="7 disjoint tasks cannot share a class of 6 samples"):
        rotated(dataset, "domain", seeded(), tasks=7, span=180, disjoint=True)


@pytest.mark.parametrize("degrees", [0, 17, 90, 200])
@pytest.mark.parametrize("sides", [(5, 8), (8, 5), (7, 7)])
def test_rotation_agrees_with_scipy(sides, degrees):
    images = seeded().random((2, 3, *sides), np.float32)
    expected = ndimage.rotate(images, degrees, (2, 3), False, order=1, mode="grid-constant")
    assert_allclose(rotate(images, degrees), expected, atol=1e-5)


def test_tasks_turn_in_equal_steps_from_upright():
    image = np.uint8([[[1, 2], [3, 255]]])
    stream = rotated(Dataset(image, [0], image, [0]), "domain", seeded(), tasks=3, span=270)
    for turns, test in enumerate(stream.test):
        assert_array_equal(test.x[0, 0], np.rot90(image[0], turns), strict=True)


def test_refusals(numbered, digits):
    rows = Dataset(np.eye(2), [0, 1], np.eye(2), [0, 1])
    assert permuted(rows, "class", seeded(), tasks=1).train[0].x.shape == (2, 2)
    with pytest.raises(InputError, match="needs images"):
        rotated(rows, "class", seeded(), tasks=2, span=180)
    with pytest.raises(InputError, match="beyond the limit"):
        permuted(digits, "class", seeded(), tasks=10**6)
    with pytest.raises(InputError, match="cannot score 2 samples at 3 points"):
        blurry(numbered, "class", seeded(), tasks=2, blur=0, points=3)


def test_a_blurry_stream_shows_each_sample_once_in_equal_parts(digits):
    stream = blurry(digits, "class", seeded(), tasks=5, blur=0.5, points=8)
    assert {len(part) for part in stream.train} == {179, 180}
    shown = np.concatenate([part.x for part in stream.train])
    assert sorted(map(bytes, shown)) == sorted(map(bytes, digits.train_x))
    assert not any(part.task.any() for part in stream.train)
    assert list(map(len, stream.test)) == [len(digits.test_y)]


def test_blur_mixes_neighbouring_tasks_and_points_do_not_change_the_order(digits):
    def tasks(blur, points):
        stream = blurry(digits, "class", seeded(), tasks=5, blur=blur, points=points)
        return np.concatenate([part.y // 2 for part in stream.train])

    sharp, blurred = tasks(0, 7), tasks(0.5, 7)
    assert (np.diff(sharp) >= 0).all()
    assert 0.25 < np.mean(sharp != blurred) < 0.45
    assert np.mean(abs(sharp - blurred) > 1) < 0.03
    assert_array_equal(tasks(0.5, 3), blurred)
