import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax
from sklearn.covariance import oas
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from dendsom_avalanche import StreamingLDA
from dendsom_avalanche.errors import InputError


def log_proba(model, x):
    return log_softmax(model.decision_function(x), axis=1)


def reference_log_proba(x, y, queries, shrinkage):
    means = np.array([x[y == label].mean(axis=0) for label in np.unique(y)])
    residuals = x - means[y]
    if shrinkage == "oas":
        covariance, _ = oas(residuals, assume_centered=True)
    else:
        covariance = (1 - shrinkage) * residuals.T @ residuals / len(x)
        covariance += shrinkage * np.eye(x.shape[1])
    weights = np.linalg.solve(covariance, means.T)
    return log_softmax(queries @ weights - (means @ weights).diagonal() / 2, axis=1)


@pytest.mark.parametrize("shrinkage", [1e-5, 0.3, 1, "oas"])
def test_a_stream_of_uint8_images_matches_numpy(digits, device, shrinkage):
    order = np.argsort(digits.train_y, kind="stable")
    x, y = (digits.train_x[order] * 255).astype(np.uint8), digits.train_y[order]
    model = StreamingLDA(shrinkage=shrinkage, device=device)
    for rows in np.split(np.arange(len(y)), [1, 3, 100, len(y) - 5]):
        model.partial_fit(x[rows], y[rows]).predict(x[:1])
    flat = x.reshape(len(x), -1) / 255
    expected = reference_log_proba(flat, y, flat[::20], shrinkage)
    assert_allclose(log_proba(model, x[::20]), expected, rtol=1e-3, atol=1e-3)
    model = pickle.loads(pickle.dumps(model)).set_params(device="cpu")
    assert_allclose(log_proba(model, x[::20]), expected, rtol=1e-3, atol=1e-3)


def test_little_shrinkage_matches_scikit_learn_on_features_of_any_scale():
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    x = (rng.standard_normal((300, 4)) + y[:, None]) * [1, 10, 1e3, 1e6] + 500
    expected = LinearDiscriminantAnalysis().fit(x, y).predict_proba(x)
    assert_allclose(StreamingLDA(shrinkage=1e-9).fit(x, y).predict_proba(x), expected, atol=1e-3)


@pytest.mark.parametrize("features", [3, 30, 500])
def test_large_collinear_features_can_be_solved(features):
    rng, y = np.random.default_rng(0), np.arange(3000) // 1500
    x = (rng.standard_normal((3000, 2)) + 9 * y[:, None]) @ rng.standard_normal((2, features))
    assert StreamingLDA().fit(1e6 * x, y).score(1e6 * x, y) == 1


@pytest.mark.parametrize("shrinkage", [0.01, "oas"])
def test_one_sample_of_each_class_is_enough(digits, shrinkage):
    y, first = np.unique(digits.train_y, return_index=True)
    x = digits.train_x[first]
    assert_array_equal(StreamingLDA(shrinkage=shrinkage).fit(x, y).predict(x), y)
    assert_allclose(StreamingLDA(shrinkage=shrinkage).fit(0 * x, y).predict_proba(x), 0.1)


def test_tasks_may_reuse_labels(digits):
    model = StreamingLDA().fit(digits.train_x, digits.train_y % 2, task=digits.train_y // 2)
    assert model.tasks_ == [0, 1, 2, 3, 4]
    assert model.score(digits.test_x, digits.test_y % 2, task=digits.test_y // 2) > 0.97


@pytest.mark.parametrize("shrinkage", [0, 1.5, "auto", None])
def test_invalid_shrinkage_leaves_the_model_unchanged(digits, shrinkage):
    x, y = digits.test_x, digits.test_y
    model = StreamingLDA().fit(x, y)
    before = log_proba(model, x)
    with pytest.raises(InputError, match="shrinkage must be"):
        model.set_params(shrinkage=shrinkage).partial_fit(x, y + 10)
    assert_array_equal(log_proba(model.set_params(shrinkage=0.01), x), before)


def test_the_number_of_features_is_limited():
    StreamingLDA().check_settings((200, 200))
    with pytest.raises(InputError, match="40,001 values"):
        StreamingLDA().check_settings((40_001,))
