"""`transform` and the measures of a fitted map."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from dendsom_avalanche import (
    RSOM,
    SOM,
    BatchSOM,
    DendSOM,
    DynamicCompetitive,
    DynamicGNG,
    DynamicSOM,
    PooledSOMClassifier,
    plot_prototypes,
    plot_u_matrix,
)
from dendsom_avalanche.errors import InputError

PATCHES = {"patch_size": 4, "stride": 2, "map_shape": (3, 4), "image_shape": (8, 8)}
QUANTIZERS = [
    SOM(map_shape=5),
    SOM(map_shape=5, metric="euclidean"),
    BatchSOM(map_shape=5),
    DendSOM(**PATCHES),
    RSOM(**PATCHES, metric="euclidean"),
    DynamicCompetitive(),
    DynamicSOM(),
    DynamicGNG(n_units=500),
]
POOLED = [PooledSOMClassifier(map_shape=3, image_shape=(8, 8), hidden=h) for h in (0, 99)]


@pytest.mark.parametrize("model", QUANTIZERS, ids=repr)
def test_the_nearest_column_is_the_winner(model, digits):
    model = clone(model).set_params(random_state=0).fit(digits.train_x[:400])
    x = digits.test_x[:50] + np.random.default_rng(0).random((50, 1, 8, 8), np.float32) / 100
    winners = model.predict(x).reshape(50, -1)
    distances = model.transform(x).reshape(*winners.shape, -1)
    units = [
        int(name.rpartition("unit")[2].lstrip("abcdeghimnopstvy"))
        for name in model.get_feature_names_out()
    ]
    assert_array_equal(np.array(units)[distances.argmin(axis=2)], winners)
    assert model.quantization_error(x) == pytest.approx(distances.min(axis=2).mean())
    assert plot_prototypes(model).axes[0].images


@pytest.mark.parametrize("model", [*QUANTIZERS, *POOLED], ids=repr)
def test_it_is_a_step_of_a_pipeline(model, digits):
    train, test = (x.reshape(-1, 64) for x in (digits.train_x, digits.test_x))
    steps = make_pipeline(clone(model).set_params(random_state=0), RidgeClassifier(alpha=0.1))
    steps.set_output(transform="pandas").fit(train, digits.train_y)
    assert steps.score(test, digits.test_y) > 0.85
    assert_array_equal(steps[-1].feature_names_in_, steps[0].get_feature_names_out())


@pytest.mark.parametrize(
    "model", [SOM(map_shape=2), DynamicGNG(), PooledSOMClassifier(map_shape=2)]
)
def test_scikit_learns_checks_of_names(model):
    model = clone(model).set_params(random_state=0)
    estimator_checks.check_transformer_get_feature_names_out("model", model)
    estimator_checks.check_get_feature_names_out_error("model", model)


def test_measures_by_hand():
    weights = [[0.0], [1.0], [5.0], [3.0], [7.0], [9.0]]  # Two rows of three.
    som = BatchSOM(map_shape=(2, 3), init=weights, radius=0, final_radius=0).fit(weights)
    x = [[0.25], [2.5], [8.5], [5.5]]  # Their nearest units are 0 and 1, 3 and 1, 5 and 4, 2 and 4.
    assert som.quantization_error(x) == pytest.approx(1.75 / 4)
    assert som.topographic_error(x) == 0.5
    assert_allclose(som.u_matrix(), [[2, 11 / 3, 4], [3.5, 4, 3]])
    assert_allclose(plot_u_matrix(som).axes[0].images[0].get_array(), som.u_matrix())


def test_a_cosine_maps_u_matrix():
    weights = [[2.0, 0], [0, 5], [0, 1]]
    som = SOM(map_shape=(1, 3), init=weights, radius=0).partial_fit([[1.0, 0]])
    assert_allclose(som.u_matrix(), [[1, 0.5, 0]])


def test_what_a_learner_lacks_is_named(digits):
    model = DynamicCompetitive().fit(rows := digits.train_x[:200].reshape(200, -1)[:, :60])
    with pytest.raises(InputError, match="no neighbouring units"):
        model.topographic_error(rows)
    with pytest.raises(InputError, match="no grid"):
        plot_u_matrix(model)
    with pytest.raises(InputError, match="60 weights; give an image_shape"):
        plot_prototypes(model)
