"""The second plugin package, from its folder in this repository."""

import re
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax
from sklearn.covariance import oas
from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_limits

PACKAGE = Path(__file__).parents[1] / "plugins/rivals/dendsom_rivals"


@pytest.fixture
def rival(monkeypatch):
    monkeypatch.syspath_prepend(PACKAGE.parent)
    with threadpool_limits(1):  # The models are tiny, so more threads would only wait.
        yield lambda module: import_module(f"dendsom_rivals.{module}")


def randumb(rival, **changes):
    settings = {"features": 60, "bandwidth": 1, "mirror": False, "seed": 0} | changes
    return rival("randumb").RanDumb((1, 8, 8), **settings)


def features_of(model, images):
    return np.concatenate([features for _, features in model._features(images)]).astype(float)


def test_randumbs_features_approximate_the_gaussian_kernel(rival, digits):
    model, x = randumb(rival, features=2000), digits.train_x[:30]
    model.partial_fit(x, digits.train_y[:30])
    features = features_of(model, x)
    expected = rbf_kernel(x.reshape(30, -1), gamma=1 / (64 * x.var()))
    assert_allclose(features @ features.T / 1000, expected, atol=0.1)


@pytest.mark.parametrize("mirror", [False, True])
def test_randumb_is_lda_with_scikit_learns_shrinkage(rival, digits, mirror):
    model, x, y = randumb(rival, mirror=mirror), digits.train_x[:200], digits.train_y[:200]
    for rows in (y >= 5, y < 5):
        model.partial_fit(x[rows], y[rows])
        found = model.decision_function(digits.test_x)
    if mirror:
        x, y = np.concatenate([x, x[..., ::-1]]), np.tile(y, 2)
    features = features_of(model, x)
    means = np.array([features[y == label].mean(axis=0) for label in range(10)])
    weights = np.linalg.solve(oas(features - means[y], assume_centered=True)[0], means.T)
    expected = features_of(model, digits.test_x) @ weights - (means @ weights).diagonal() / 2
    assert_allclose(log_softmax(found, axis=1), log_softmax(expected, axis=1), atol=0.01)


@pytest.mark.parametrize("convolutional", [False, True])
def test_a_pec_student_learns_its_own_class_and_no_other(rival, digits, convolutional):
    torch.manual_seed(0)
    sizes = {"width": 8, "teacher_width": 50, "outputs": 20, "horizon": 100}
    model = rival("pec").PEC((1, 8, 8), convolutional=convolutional, learning_rate=0.01, **sizes)
    x, y, selected = digits.train_x, digits.train_y, digits.test_y < 2
    model.partial_fit(x[y == 0], y[y == 0])
    first = model.decision_function(digits.test_x[selected])
    model.partial_fit(x[y == 1], y[y == 1])
    both = model.decision_function(digits.test_x[selected])
    assert_array_equal(both[:, :1], first)
    assert np.mean(both.argmax(axis=1) == digits.test_y[selected]) > 0.95


@pytest.mark.parametrize("shape", [(3, 32, 32), (1, 7, 12), (2, 3, 1)])
def test_pecs_convolutional_teacher_matches_its_layers(rival, shape):
    torch.manual_seed(0)
    network = rival("pec").convolutional_network(shape, 300, 7).requires_grad_(False)
    images = torch.cat([torch.rand(3, *shape), torch.zeros(1, *shape), torch.ones(1, *shape)])
    teacher = rival("teacher").ConvolutionalTeacher(network, shape)
    assert_allclose(teacher(images), network(images), atol=1e-4)


def test_they_run_as_a_plugin(dendsom):
    shutil.copytree(PACKAGE, dendsom.folder / PACKAGE.name)
    dendsom.install("rivals", "from dendsom_rivals import dendsom_methods")
    dendsom("run --method randumb --method pec --scenario class --set features=500")
    accuracy = dendsom.accuracies()
    assert accuracy["randumb", "class"] > 95
    assert accuracy["pec", "class"] > 80


def test_they_use_only_the_public_api():
    source = "".join(file.read_text() for file in PACKAGE.glob("*.py"))
    used = set(re.findall(r"dendsom_avalanche[\w.]*", source))
    assert used == {f"dendsom_avalanche{module}" for module in ("", ".registry", ".strategies")}
