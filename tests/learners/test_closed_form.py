"""Each closed-form classifier equals a batch computation of its equations, in any class order."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.base import clone

from dendsom_avalanche import KLDA, FeCAM, NearestClassMean, RanPAC
from dendsom_avalanche.errors import InputError


def class_means(x, y):
    return np.array([x[y == label].mean(axis=0) for label in np.unique(y)])


def nearest_mean(model, x, y, queries):
    if model.metric == "cosine":
        return 1 - cdist(queries, class_means(x, y), "cosine")
    return -cdist(queries, class_means(x, y), "sqeuclidean") / 2


def ranpac(model, x, y, queries):
    h, h_queries = (np.maximum(rows @ model.weights_, 0) for rows in (x, queries))
    penalty = model.alpha * (h**2).sum(axis=1).mean()
    return h_queries @ np.linalg.solve(h.T @ h + penalty * np.eye(h.shape[1]), h.T @ np.eye(10)[y])


def klda(model, x, y, queries):
    def features(rows):
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True) if model.normalize else rows
        return 2**0.5 * np.cos((2 * model.gamma) ** 0.5 * rows @ model.weights_ + model.phases_)

    means = class_means(h := features(x), y)
    covariance = (1 - model.shrinkage) * np.cov((h - means[y]).T, bias=True)
    weights = np.linalg.solve(covariance + model.shrinkage * np.eye(h.shape[1]), means.T)
    return features(queries) @ weights - (means @ weights).diagonal() / 2


def fecam(model, x, y, queries):
    h, h_queries = (np.sign(rows) * abs(rows) ** model.power for rows in (x, queries))
    scores, diagonal = [], np.eye(x.shape[1], dtype=bool)
    for label, mean in enumerate(class_means(h, y)):
        shrunk = np.cov(h[y == label].T)
        added = np.where(diagonal, shrunk[diagonal].mean(), shrunk[~diagonal].mean())
        shrunk += model.shrinkage * added
        inverse = np.linalg.inv(shrunk / np.sqrt(np.outer(shrunk[diagonal], shrunk[diagonal])))
        scores.append(-(cdist(h_queries, [mean], "mahalanobis", VI=inverse) ** 2) / 2)
    return np.hstack(scores)


CASES = [
    (NearestClassMean(), nearest_mean),
    (NearestClassMean(metric="euclidean"), nearest_mean),
    (RanPAC(n_components=200, random_state=0), ranpac),
    (RanPAC(n_components=1600, alpha=0.1, random_state=1), ranpac),
    (KLDA(n_components=200, random_state=0), klda),
    (KLDA(n_components=99, gamma=0.02, normalize=False, shrinkage=0.2, random_state=0), klda),
    (FeCAM(), fecam),
    (FeCAM(power=1, shrinkage=0.1), fecam),
]
MODELS = [model for model, _ in CASES[::2]]


@pytest.mark.parametrize(("model", "reference"), CASES, ids=lambda each: str(each)[:20])
def test_it_equals_its_equations(digits, device, model, reference):
    x, y = digits.train_x.reshape(-1, 64) - np.float32(0.1), digits.train_y
    for seed in (0, 1):
        order = np.argsort(np.random.default_rng(seed).permutation(10)[y], kind="stable")
        fitted = clone(model).set_params(device=device)
        for rows in np.split(order, [1, 3, 200, len(y) - 5]):
            fitted.partial_fit(x[rows], y[rows])
            if len(rows) > 1000:  # A solution must not outlive the next update.
                fitted.predict(x[:1])
        found = fitted.decision_function(x[::20])
        expected = reference(fitted, x.astype(float), y, x[::20].astype(float))
        found, expected = (scores - scores[:, :1] for scores in (found, expected))
        assert_allclose(found, expected, atol=1e-3 * abs(expected).max())


def test_kldas_features_approximate_the_gaussian_kernel():
    x = np.float32([[0, 0], [1, 0], [0, 2]])
    model = KLDA(n_components=3000, normalize=False, random_state=0).partial_fit(x, [0, 1, 1])
    features = model._transform(x)
    assert_allclose(
        features @ features.T / 3000, np.exp(-cdist(x, x, "sqeuclidean") / 2), atol=0.06
    )


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_one_sample_of_each_class_is_enough_and_zeros_do_no_harm(digits, model):
    y, first = np.unique(digits.train_y, return_index=True)
    x = digits.train_x[first]
    assert clone(model).fit(x, y).predict(x).tolist() == y.tolist()
    assert_allclose(clone(model).fit(0 * x, y).predict_proba(x), 0.1)


@pytest.mark.parametrize("model", [RanPAC(n_components=300, alpha=1e-12), FeCAM(shrinkage=1e-12)])
def test_collinear_features_can_be_solved(model):
    y = np.arange(3000) // 1500
    x = np.outer(np.random.default_rng(0).standard_normal(3000) + 20 * y - 10, np.ones(30))
    assert model.fit(1e4 * x, y).score(1e4 * x, y) > 0.99


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (KLDA(n_components=9), {"gamma": 2}),
        (RanPAC(n_components=9), {"n_components": 8}),
        (FeCAM(), {"power": 1}),
    ],
)
def test_the_features_cannot_change_in_mid_stream(digits, model, change):
    x, y = digits.test_x, digits.test_y
    with pytest.raises(InputError, match="it was trained with"):
        model.fit(x, y).set_params(**change).partial_fit(x, y)
    assert model.fit(x, y).score(x, y) > 0.3


def test_fecam_refuses_more_covariances_than_fit():
    with pytest.raises(InputError, match="a covariance for each class needs"):
        FeCAM().fit(np.zeros((60, 3000)), np.arange(60) // 2)
