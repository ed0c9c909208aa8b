"""A user's values are scaled by their training rows alone."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dendsom_avalanche.data.own import ReadOptions, read_dataset
from dendsom_avalanche.errors import InputError

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.random((120, 5)), np.arange(120) % 3
IMAGES = RANDOM.integers(4, size=(120, 1, 4, 4))


@pytest.fixture
def read(tmp_path):
    def read(scale="auto", **arrays):
        np.savez(tmp_path / "t.npz", **arrays)
        return read_dataset(tmp_path / "t.npz", ReadOptions(scale=scale))

    return read


def test_by_hand(read):
    train = [[10, 0, 7], [20, 0, 7], [50, 4, 7], [30, 1, 7]]
    dataset = read(
        x_train=train, y_train=[0, 1, 0, 1], x_test=[[40, 9, 8], [0, 2, 7]], y_test=[0, 1]
    )
    assert dataset.train_x.tolist() == [[0, 0, 0], [0.25, 0, 0], [1, 1, 0], [0.5, 0.25, 0]]
    assert dataset.test_x.tolist() == [[0.75, 1, 0], [0, 0.5, 0]]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_units_and_offsets_make_no_difference_in_any_format(read, tmp_path, suffix):
    changed = X * [1e-5, 1, 1e-3, 1e12, 3] + [0, 40, 1e6, 0, -1.7e9]
    frame = pd.DataFrame(changed).add_prefix("f").assign(label=Y)
    getattr(frame, f"to_{suffix}")(file := tmp_path / f"t.{suffix}", index=False)
    for dataset in read_dataset(file), read(x=changed, y=Y):
        assert_allclose(dataset.train_x, read(x=X, y=Y).train_x, atol=1e-6)


def test_signed_columns_are_centred(read):
    train = [[-4, 0], [0, 1], [4, 2], [4, 4]]
    dataset = read(x_train=train, y_train=[0, 1, 0, 1], x_test=[[9, 3], [-9, 3]], y_test=[0, 1])
    assert dataset.train_x.T.tolist() == [[-1.25, -0.25, 0.75, 0.75], [0, 0.25, 0.5, 1]]
    assert dataset.test_x[:, 0].tolist() == [0.75, -1.25]


def test_counts_stay_sparse(read):
    counts = RANDOM.poisson(0.2, (120, 30))
    scaled, unscaled = read(x=counts, y=Y), read("none", x=counts, y=Y)
    assert_array_equal(scaled.train_x == 0, unscaled.train_x == 0)
    assert unscaled.train_x.max() > scaled.train_x.max() == 1


def test_test_and_validation_rows_do_not_reach_the_scale(read):
    dataset = read(x_train=X, y_train=Y, x_test=X[:9] * 100, y_test=Y[:9])
    assert_array_equal(dataset.train_x, read(x_train=X, y_train=Y, x_test=X, y_test=Y).train_x)
    validation = dataset.for_validation()
    assert validation.train_x.min(axis=0).tolist() == [0] * 5
    assert validation.train_x.max(axis=0).tolist() == [1] * 5
    assert (validation.preprocessing.scale < dataset.preprocessing.scale).any()


@pytest.mark.parametrize("form", [np.uint8, lambda x: np.uint16(1365 * x), lambda x: x * 1e-4])
def test_images_have_one_scale_and_keep_their_zeros(read, form):
    expected = read("none", x=IMAGES / 3, y=Y)
    assert_allclose(read(x=form(IMAGES), y=Y).train_x, expected.train_x, atol=1e-6)


def test_signed_images_keep_their_zeros_too(read):
    assert np.unique(read(x=IMAGES - 1, y=Y).train_x).tolist() == [-0.5, 0, 0.5, 1]


def test_ordinary_photographs_stay_bytes(read):
    assert read(x=np.uint8(IMAGES * 80), y=Y).train_x.dtype == np.uint8


def test_booleans_and_bytes_of_zero_and_one(read):
    bits = RANDOM.random((120, 40)) < 0.5
    assert len({read(x=bits.astype(kind), y=Y).fingerprint for kind in (bool, "u1", float)}) == 1


def test_data_without_variation_is_refused(read):
    with pytest.raises(InputError, match="all its training samples are the same"):
        read(x=np.ones((120, 3)), y=Y)
