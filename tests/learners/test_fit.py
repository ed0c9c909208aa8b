"""The estimators with their defaults, on data as scikit-learn's users have it."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import cross_val_score

from dendsom_avalanche import (
    RSOM,
    SOM,
    DendSOM,
    DynamicCompetitive,
    DynamicGNG,
    DynamicSOM,
    PMIClassifier,
    PooledSOMClassifier,
    load_model,
)
from dendsom_avalanche.learners import warm_up

DIGITS = load_digits()
BYTES, Y = (DIGITS.images * 15).astype("uint8"), DIGITS.target
X = BYTES / 255
PATCHES = {"patch_size": 4, "stride": 2}
DYNAMIC = [kind(random_state=0) for kind in (DynamicCompetitive, DynamicSOM, DynamicGNG)]
MAP = {"metric": "euclidean", "map_shape": 8, "time_constant": 75, "random_state": 0}
EUCLIDEAN = [SOM(**MAP), DendSOM(**PATCHES, **MAP), RSOM(**PATCHES, **MAP)]
POOLED = PooledSOMClassifier(map_shape=4, warm_up=200, random_state=0)
CLASSIFIERS = [*map(PMIClassifier, [*EUCLIDEAN, *DYNAMIC]), POOLED]


def score(model, x):
    return model.partial_fit(x[:1400], Y[:1400]).score(x[1400:], Y[1400:])


@pytest.mark.parametrize("quantizer", [SOM(random_state=0), *DYNAMIC])
def test_fit_takes_few_rows_that_are_sorted_by_label(quantizer):
    assert cross_val_score(PMIClassifier(quantizer), *load_iris(return_X_y=True)).mean() > 0.85


def test_pooled_soms_warm_up_sees_all_classes_in_fit():
    order = np.argsort(Y, kind="stable")
    model = clone(POOLED).set_params(warm_up=2000).fit(X[order], Y[order])
    assert len(set(model._model._groups[:50])) == 10


def test_default_schedules_of_fit_and_partial_fit():
    fitted, streamed = SOM(map_shape=4).fit(X[:300]), SOM(map_shape=4).partial_fit(X[:300])
    assert (fitted.time_constant_, fitted.clock_.samples) == (160, 900)
    assert (streamed.time_constant_, streamed.clock_.samples) == (1000, 300)
    assert fitted.partial_fit(X[:5]).time_constant_ == 160
    assert SOM(map_shape=4, time_constant=9).fit(X[:300]).clock_.samples == 300
    assert DynamicGNG().fit(X[:300]).n_samples_seen_ == 5100


@pytest.mark.parametrize("quantizer", [*EUCLIDEAN, *DYNAMIC])
def test_one_epoch_in_order_is_partial_fit(quantizer):
    in_order = clone(quantizer).set_params(shuffle=False, epochs=1).fit(X[:400])
    assert_array_equal(in_order.weights_, clone(quantizer).partial_fit(X[:400]).weights_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("quantizer", [EUCLIDEAN[0], DYNAMIC[2]])
def test_fit_is_partial_fit_of_its_order_even_within_a_warm_up(quantizer, form):
    model = PMIClassifier(clone(quantizer).set_params(epochs=2))
    x, order = form(X[:400].reshape(400, -1) + 50), model.quantizer._epoch_order(90, 0)
    streamed = clone(model).partial_fit(x[order], Y[order]).partial_fit(x[90:], Y[90:400])
    assert_array_equal(
        model.fit(x[:90], Y[:90]).partial_fit(x[90:], Y[90:400]).pmi(x), streamed.pmi(x)
    )


@pytest.mark.parametrize("opening", [[128] * 300, [0] * 250, [9, *[128] * 300, *[0] * 300]])
@pytest.mark.parametrize("model", [*map(PMIClassifier, DYNAMIC), POOLED])
def test_a_stream_may_open_with_constant_frames(model, opening):
    frames = np.uint8(opening)[:, None, None] * np.ones((8, 8), np.uint8)
    x, y = np.concatenate([frames, BYTES[:1400]]), np.r_[[10] * len(frames), Y[:1400]]
    whole, pieces = clone(model).partial_fit(x, y), clone(model)
    for rows in np.array_split(np.arange(len(x)), 11):
        pieces.partial_fit(x[rows], y[rows])
    assert whole.score(BYTES[1400:], Y[1400:]) > score(clone(model), BYTES) - 0.12
    assert_array_equal(pieces.predict(BYTES[1400:]), whole.predict(BYTES[1400:]))


def test_a_network_refuses_a_constant_stream_and_keeps_its_state(monkeypatch):
    monkeypatch.setattr(warm_up, "MAX_EXTENSION", 100)
    model = DynamicCompetitive(warm_up=20).partial_fit(np.ones((50, 3)))
    with pytest.raises(ValueError, match="first 120 samples are all equal"):
        model.partial_fit(np.ones((70, 3)))
    assert model.partial_fit(np.random.default_rng(0).random((30, 3))).n_samples_seen_ == 80


@pytest.mark.parametrize("quantizer", EUCLIDEAN)
def test_a_euclidean_map_ignores_an_offset(quantizer, tmp_path):
    near, far = PMIClassifier(quantizer), PMIClassifier(quantizer)
    assert score(far, X + 1e5) == pytest.approx(score(near, X), abs=0.05)
    errors = (abs(m.quantizer_.reconstruct(x) - x).mean() for m, x in ((far, X + 1e5), (near, X)))
    assert_allclose(*errors, rtol=0.1)

    pieces = PMIClassifier(quantizer)
    for rows in np.array_split(np.arange(1400), [1, 2, 100, 300]):
        pieces.partial_fit(X[rows] + 1e5, Y[rows]).save(tmp_path / "model")
        pieces = load_model(tmp_path / "model")
    assert_array_equal(pieces.pmi(X + 1e5), far.pmi(X + 1e5))


def test_given_weights_stay_where_they_are_when_a_map_centres():
    model = SOM(map_shape=(1, 2), metric="euclidean", init=[[1e6], [1e6 + 1]], radius=0)
    model.set_params(learning_rate=0.5, time_constant=1e9).partial_fit([[1e6 + 0.25], [1e6 + 2]])
    assert_allclose(model.weights_ - 1e6, [[0.125], [1.5]], atol=1e-6)


@pytest.mark.parametrize("model", CLASSIFIERS)
@pytest.mark.parametrize(
    ("first", "then"),
    [
        (BYTES * 1.0, BYTES),
        (BYTES, BYTES * 1.0),
        (BYTES, BYTES.astype(int)),
        (X > 0, np.uint8(X > 0)),
    ],
)
def test_equal_values_of_another_type_are_refused(model, first, then):
    model = clone(model).partial_fit(first[:50], Y[:50])
    for call in (model.score, model.partial_fit):
        with pytest.raises(ValueError, match="only uint8 is divided by 255"):
            call(then[:50], Y[:50])


def test_bytes_and_their_floats_mix_and_a_saved_model_knows_its_scale(tmp_path):
    model = clone(CLASSIFIERS[0]).partial_fit(BYTES[:300], Y[:300])
    assert_array_equal(model.predict(X), model.predict(BYTES))
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match="only uint8"):
        load_model(tmp_path / "model").predict(BYTES * 1.0)


@pytest.mark.parametrize("model", CLASSIFIERS[::3])
def test_masked_values_are_refused(model):
    with pytest.raises(ValueError, match="X has masked values"):
        clone(model).fit(np.ma.masked_equal(X, 0), Y)
    with pytest.raises(ValueError, match="y has masked values"):
        clone(model).fit(X, np.ma.masked_equal(Y, 0))


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("model", [PMIClassifier(DendSOM(patch_size=1)), POOLED])
def test_channels_last_is_refused_without_image_shape(model, channels):
    images = BYTES[:20, ..., None].repeat(channels, axis=3)
    with pytest.raises(ValueError, match="channels must come first"):
        clone(model).partial_fit(images, Y[:20])
    name = "image_shape" if model is POOLED else "quantizer__image_shape"
    explicit = clone(model).set_params(**{name: (8, 8, channels)}).partial_fit(images, Y[:20])
    assert explicit.n_features_in_ == 64 * channels


def test_nested_parameters_act_as_in_the_bare_quantizer():
    bare = SOM(map_shape=8, time_constant=200, random_state=0)
    model = PMIClassifier(clone(bare)).partial_fit(X[:300], Y[:300])
    model.set_params(quantizer__learning_rate=0.05).partial_fit(X[300:], Y[300:])
    bare.partial_fit(X[:300]).set_params(learning_rate=0.05).partial_fit(X[300:])
    assert_array_equal(model.quantizer_.weights_, bare.weights_)
    with pytest.raises(ValueError, match="has changed since training began"):
        model.set_params(quantizer__map_shape=3).partial_fit(X, Y)
    with pytest.raises(ValueError, match="kind of quantizer has changed"):
        model.set_params(quantizer=DynamicSOM()).predict(X)


def test_the_default_quantizer_has_parameters_too():
    model = PMIClassifier().set_params(quantizer__patch_size=4).partial_fit(X[:9], Y[:9])
    assert model.quantizer_.layout_.fields.patch == (4, 4)


@pytest.mark.parametrize("stop", [50, 600])
@pytest.mark.parametrize("model", CLASSIFIERS)
def test_a_model_that_is_memory_mapped_read_only_can_train(model, stop, tmp_path):
    model = clone(model).partial_fit(X[:stop], Y[:stop])
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    scores = [m.partial_fit(X[stop:], Y[stop:]).decision_function(X[:99]) for m in (mapped, model)]
    assert_array_equal(*scores)
