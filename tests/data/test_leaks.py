"""Nothing in a user's data gives the classes away."""

import numpy as np
import pandas as pd
import pytest

from dendsom_avalanche.data import Dataset
from dendsom_avalanche.data.own import ReadOptions, read_dataset
from dendsom_avalanche.data.own.leaks import first_occurrences
from dendsom_avalanche.data.split import split
from dendsom_avalanche.errors import InputError

RANDOM = np.random.default_rng(0)
ROWS = np.arange(300)
NOISE = pd.DataFrame(RANDOM.random((300, 3)), columns=[*"abc"]).assign(label=ROWS // 100)


@pytest.fixture
def read(tmp_path):
    def read(frame):
        frame.to_csv(tmp_path / "t.csv", index=False)
        return read_dataset(tmp_path / "t.csv", ReadOptions(scale="none"))

    return read


@pytest.mark.parametrize("name", ["SampleID", "patientId", "ID_sample", "uuid", "No.", "run.id"])
def test_identifiers_by_name(read, name):
    dataset = read(NOISE.assign(**{name: ROWS // 7}))
    assert dataset.fingerprint == read(NOISE).fingerprint
    assert dataset.remarks[0] == f"Not taken as features: {name}."


@pytest.mark.parametrize(
    "counter",
    [ROWS, -ROWS, RANDOM.integers(1, 9999, 300).cumsum(), 2**40 + 3 * RANDOM.permutation(300)],
    ids=["up", "down", "gaps", "shuffled"],
)
def test_identifiers_by_their_values(read, counter):
    dataset = read(NOISE.assign(n=counter))
    assert dataset.fingerprint == read(NOISE).fingerprint
    assert dataset.remarks[0] == "Columns that number the rows are left out: n."


def test_a_counter_that_restarts_in_each_split(read):
    divided = NOISE.assign(split=["train", "test"] * 150)
    assert read(divided.assign(n=ROWS // 2)).fingerprint == read(divided).fingerprint


def test_real_features_stay(read):
    prices, rare = RANDOM.choice(10**7, 300, replace=False), (ROWS == 299).astype(int)
    frame = NOISE.assign(acid=ROWS % 7, body_mass_index=ROWS % 9, price=prices, rare=rare)
    assert read(frame.assign(NO=ROWS % 11, feathers=ROWS < 100)).train_x.shape[1] == 9


@pytest.mark.parametrize("drop_first", [False, True])
def test_a_one_hot_copy_of_the_label_is_refused(read, drop_first):
    one_hot = pd.get_dummies(NOISE["label"], prefix="is", drop_first=drop_first)
    with pytest.raises(InputError, match="'is_1', 'is_2' are the label, one-hot encoded"):
        read(NOISE.join(one_hot))


@pytest.mark.parametrize("column", [1.7e8 + ROWS / 4, -(ROWS // 5)], ids=["time", "batch"])
def test_a_column_in_the_order_of_the_classes_is_ambiguous(read, column):
    with pytest.raises(InputError, match="'t' is in order, as the classes are"):
        read(NOISE.assign(t=column))
    assert read(NOISE.assign(t=column, label=ROWS % 3)).train_x.shape[1] == 4


def test_repeated_rows_stay_on_one_side_of_both_splits(read):
    dataset = read(pd.concat([NOISE, NOISE, NOISE.assign(label=ROWS % 3)]))
    assert dataset.remarks[1].startswith("600 samples repeat others")
    for each, share in (dataset, 1 / 5), (dataset.for_validation(), 4 / 5 / 6):
        assert not np.isin(each.test_x[:, 0], each.train_x[:, 0]).any()
        assert len(each.test_x) == pytest.approx(900 * share, abs=9)


def test_a_given_test_set_that_repeats_training_samples_gets_a_remark(read):
    dataset = read(pd.concat([NOISE[:250].assign(split="train"), NOISE[210:].assign(split="test")]))
    assert dataset.remarks == ["40 of its 90 test samples repeat training samples."]


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32, np.float64])
def test_first_occurrences_against_a_dictionary(dtype):
    x = RANDOM.integers(2, size=(500, 2, 4)).astype(dtype)
    if x.dtype.kind == "f":
        x[::2][x[::2] == 0] = -0.0
    seen = {}
    expected = [seen.setdefault(tuple(row.flat), i) for i, row in enumerate(x)]
    assert first_occurrences(x).tolist() == expected


def test_a_rare_class_is_named_with_the_split_that_lacks_it():
    dataset = Dataset.from_samples(np.eye(22), ["common"] * 20 + ["rare"] * 2)
    split(dataset, "class", RANDOM, tasks=2)
    with pytest.raises(InputError, match="no validation samples: its class 'rare' has only 1"):
        split(dataset.for_validation(), "class", RANDOM, tasks=2)
