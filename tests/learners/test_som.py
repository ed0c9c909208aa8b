import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from dendsom_avalanche import RSOM, SOM, DendSOM
from dendsom_avalanche.learners.schedule import Clock, Schedule
from tests import reference

IMAGES = np.random.default_rng(0).integers(256, size=(150, 3, 7, 6), dtype=np.uint8)
FAST = {"map_shape": (3, 4), "time_constant": 8, "critical_rate": 0.05, "random_state": 0}
PATCHES = {"patch_size": (4, 3), "stride": (3, 2)}


def learners():
    return [SOM(**FAST), DendSOM(**FAST, **PATCHES), RSOM(**FAST, **PATCHES)]


def test_a_restart_halves_the_clock():
    schedule = Schedule(0.5, 2.0, time_constant=20, critical_rate=0.02, expansion=2)
    rates, radii, clock = schedule.advance(Clock(), 66)
    assert schedule.period == 64
    assert_allclose(rates[63:], 0.5 * np.exp(-np.array([63, 32, 33]) / 20))
    assert_allclose(radii, 4 * rates)
    assert clock == Clock(samples=66, time=34)


@pytest.mark.parametrize("expansion", [1, 1.5, 2, 5])
def test_schedule_matches_the_reference_in_any_pieces(expansion):
    schedule, clock, rates = Schedule(0.9, 1, 3, 0.1, expansion), Clock(), []
    for count in (1, 5, 6, 40, 8):
        piece, _, clock = schedule.advance(clock, count)
        rates.extend(piece)
    assert_allclose(rates, 0.9 * np.exp(-reference.clock(60, 0.9, 3, 0.1, expansion) / 3))


def test_rsom_ticks_once_per_image():
    model = RSOM(
        patch_size=1, stride=1, map_shape=1, init=[[0.0]], learning_rate=0.5, time_constant=1
    )
    assert_allclose(model.fit([[[8.0, 8.0]]]).weights_, [[6.0]])


@pytest.mark.parametrize("model", learners())
def test_batching_and_pickling_between_calls_change_nothing(model):
    whole = clone(model).partial_fit(IMAGES).weights_
    model = clone(model).partial_fit(IMAGES[:1])
    for piece in np.split(IMAGES[1:], [1, 22, 23, 100]):
        model = pickle.loads(pickle.dumps(model)).partial_fit(piece)
    assert_array_equal(model.weights_, whole)


@pytest.mark.parametrize("model", learners())
def test_every_form_of_the_same_images_gives_the_same_model(model):
    expected = model.fit(IMAGES).weights_
    assert_array_equal(model.fit(IMAGES / np.float32(255)).weights_, expected)
    assert_array_equal(model.fit(np.asfortranarray(IMAGES)).weights_, expected)
    rows = IMAGES.reshape(150, -1)
    if isinstance(model, SOM):
        assert_array_equal(model.fit(sparse.coo_array(rows)).weights_, expected)
    else:
        model.set_params(image_shape=(3, 7, 6))
    assert_array_equal(model.fit(rows).weights_, expected)


def test_shapes_of_weights_and_winners():
    shapes = [(m.fit(IMAGES).weights_.shape, m.predict(IMAGES[:5]).shape) for m in learners()]
    assert shapes == [((12, 126), (5,)), ((4, 12, 36), (5, 4)), ((12, 36), (5, 4))]


@pytest.mark.parametrize(("metric", "winner"), [("cosine", 0), ("euclidean", 1)])
def test_prediction_and_reconstruction_use_the_trained_metric(metric, winner):
    init = [[10.0, 10.0], [1.0, 0.0]]
    model = SOM(map_shape=(1, 2), metric=metric, init=init, radius=0).fit([init[0]])
    assert model.predict([[1.0, 1.0]]).tolist() == [winner]
    assert_allclose(model.reconstruct([[1.0, 1.0]]), [init[winner]], rtol=1e-6)


def test_reconstruction_averages_overlaps_and_leaves_uncovered_pixels_blank():
    init = [[[1.0, 2.0, 3.0]], [[5.0, 6.0, 7.0]]]
    model = DendSOM(
        patch_size=(1, 3), stride=2, map_shape=1, init=init, learning_rate=1e-9, expansion=1
    )
    image = np.ones((1, 1, 6))
    assert model.fit(image).reconstruct(image).tolist() == [[[1, 2, 4, 6, 7, 0]]]


def test_a_long_stream_without_restarts_stays_finite():
    model = SOM(map_shape=2, time_constant=0.1, expansion=1, random_state=0).fit(IMAGES)
    assert np.isfinite(model.weights_).all()


def test_working_memory_does_not_grow_with_the_stream():
    def peak(count):
        images = np.broadcast_to(IMAGES[0].astype(float), (count, 3, 7, 6))
        model = DendSOM(**PATCHES, n_jobs=1).partial_fit(images[:1])
        tracemalloc.start()
        model.partial_fit(images)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    assert peak(400_000) < 1.05 * peak(40_000)


@pytest.mark.parametrize(
    ("settings", "samples", "message"),
    [
        ({"patch_size": 8}, IMAGES, "patch_size 8x8 is larger than the 7x6 image"),
        ({}, IMAGES.reshape(150, -1), "for flat rows, give image_shape"),
        ({"patch_size": 4}, IMAGES.transpose(0, 2, 3, 1), "channels must come first"),
        ({"image_shape": (7, 7)}, IMAGES, r"images are \(1, 7, 7\)"),
        ({}, IMAGES[None], r"not \(H, W\) or \(C, H, W\)"),
        ({}, np.where(IMAGES == 3, np.nan, 1), "X contains NaN"),
        ({}, np.where(IMAGES == 3, -np.inf, 1), "X contains infinity"),
        ({}, IMAGES * 1e12, "beyond the limit"),
        ({"metric": "Cosin"}, IMAGES, "did you mean 'cosine'"),
        ({"device": "cpuu"}, IMAGES, "did you mean 'cpu'"),
        ({"map_shape": (0, 3)}, IMAGES, "map_shape must be 2 positive"),
        ({"map_shape": 10**5}, IMAGES, "beyond the limit"),
        (
            {"learning_rate": 1.5},
            IMAGES,
            "learning_rate must be a number above 0 and at most 1",
        ),
        ({"radius": np.nan}, IMAGES, "radius must be"),
        ({"critical_rate": 0.96}, IMAGES, "no time between restarts"),
        ({"init": np.ones((12, 36))}, IMAGES, r"not \(4, 12, 36\)"),
        ({"n_jobs": 0}, IMAGES, "n_jobs"),
    ],
)
def test_invalid_input_is_named_and_leaves_the_model_unchanged(settings, samples, message):
    model = DendSOM(**FAST, **PATCHES).fit(IMAGES)
    before = model.weights_
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(samples)
    assert_array_equal(model.weights_, before)


def test_later_calls_must_keep_the_image_shape_and_the_metric():
    model = DendSOM(**FAST, **PATCHES).fit(IMAGES)
    with pytest.raises(ValueError, match=r"images are \(3, 7, 6\)"):
        model.predict(IMAGES.swapaxes(2, 3))
    with pytest.raises(ValueError, match="changed since training began"):
        model.set_params(metric="euclidean").partial_fit(IMAGES)
