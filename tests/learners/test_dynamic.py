import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from sklearn.base import clone

from dendsom_avalanche import DynamicCompetitive, DynamicGNG, DynamicSOM, PMIClassifier
from tests.reference_dynamic import Network

GROWTH = {
    "insert_every": 5,
    "max_age": 3,
    "split_factor": 0.6,
    "error_decay": 0.97,
    "neighbour_ratio": 0.1,
}
LEARNERS = [
    DynamicCompetitive(n_units=7, warm_up=40, random_state=0),
    DynamicSOM(map_shape=(2, 3), warm_up=40, law="classic", horizon=300, random_state=0),
    DynamicGNG(n_units=9, warm_up=40, law="inverse", random_state=0, **GROWTH),
]
_random = np.random.default_rng(0)
SAMPLES = _random.normal(size=(300, 11)) * (_random.random((300, 11)) < 0.6)
SAMPLES[150:, :3] += 2
LABELS = (SAMPLES[:, 5] > 0) + 2 * (np.arange(300) > 20)


@pytest.mark.parametrize("per_unit", [False, True])
@pytest.mark.parametrize(
    ("law", "gain", "window"),
    [
        ("linear", 0.1, 1),
        ("quadratic", 0.05, 4),
        ("inverse", 0.7, 37),
        ("constant", 1, 2),
        ("classic", 1, 2),
    ],
)
@pytest.mark.parametrize("shape", ["competitive", "gas", (7, 5), (5, 7)])
def test_every_law_and_network_matches_the_reference(shape, law, gain, window, per_unit, device):
    init = np.random.default_rng(1).normal(size=(35, 11))
    settings = {"law": law, "gain": gain, "window": window, "per_unit": per_unit}
    params = {
        "init": init,
        "horizon": 300,
        "min_rate": 0.02,
        "max_rate": 0.5,
        "device": device,
        **settings,
    }
    if shape == "gas":
        init[2:] = np.nan
        model, topology = DynamicGNG(n_units=35, **GROWTH, **params), {"growth": GROWTH}
    elif shape == "competitive":
        model, topology = DynamicCompetitive(n_units=35, **params), {}
    else:
        model, topology = (
            DynamicSOM(map_shape=shape, **params),
            {"positions": np.array(list(np.ndindex(shape)))},
        )
    network = Network(init, **settings, limits=(0.02, 0.5), **topology)
    assert_allclose(model.trace(SAMPLES), network.train(SAMPLES), atol=1e-4)
    assert_allclose(model.weights_, network.weights, atol=1e-4)
    distances = np.linalg.norm(SAMPLES[:, None] - network.weights, axis=2)
    winners, runners_up, nearest = model.match(SAMPLES)
    assert_array_equal(np.stack([winners, runners_up], axis=1), distances.argsort(axis=1)[:, :2])
    assert_allclose(nearest, np.nanmin(distances, axis=1), atol=1e-4)


@pytest.mark.parametrize(
    "learner",
    [
        DynamicSOM(map_shape=(9, 11)),
        DynamicGNG(n_units=100, **GROWTH | {"insert_every": 2, "max_age": 30}),
    ],
)
def test_dense_and_sparse_samples_give_identical_results(learner):
    samples = np.random.default_rng(2).normal(size=(900, 37))
    results = []
    for form in (samples, sparse.csr_array(samples)):
        model = clone(learner).set_params(random_state=0)
        results.append([*model.trace(form), model.weights_, *model.match(form)])
    assert_equal(*results)


def test_a_learning_rate_of_one_copies_each_sample(device):
    model = DynamicCompetitive(n_units=1, law="constant", gain=1, device=device).partial_fit(
        SAMPLES
    )
    assert_allclose(model.weights_, SAMPLES[-1:], atol=1e-6)


def test_no_error_under_the_inverse_law_gives_the_highest_rate(device):
    model = DynamicCompetitive(n_units=1, init=[[0.0]], law="inverse", max_rate=0.3, device=device)
    assert model.trace([[0.0]]).rates == pytest.approx([0.3])


@pytest.mark.parametrize("cuts", [[1, 2, 39, 41, 200], [40], [30, 290]])
@pytest.mark.parametrize("learner", LEARNERS)
def test_batching_does_not_change_the_classifier_even_in_the_warm_up(learner, cuts, device):
    learner = clone(learner).set_params(device=device)
    tasks = np.arange(300) % 2
    whole, pieces = (
        PMIClassifier(learner).partial_fit(SAMPLES, LABELS, task=tasks),
        PMIClassifier(learner),
    )
    for number, rows in enumerate(np.split(np.arange(300), cuts)):
        x = sparse.csr_matrix(SAMPLES[rows]) if number % 2 else SAMPLES[rows]
        pieces = pickle.loads(pickle.dumps(pieces.partial_fit(x, LABELS[rows], task=tasks[rows])))
        assert set(pieces.predict(SAMPLES)) <= set(LABELS[: rows[-1] + 1])
        assert pieces.quantizer_.held == (rows[-1] + 1 if rows[-1] < 39 else 0)
    assert_array_equal(pieces.quantizer_.weights_, whole.quantizer_.weights_)
    assert_array_equal(pieces.pmi(SAMPLES, tasks), whole.pmi(SAMPLES, tasks))


@pytest.mark.parametrize("law", ["linear", "quadratic", "inverse", "constant"])
def test_the_default_gain_makes_the_scale_of_the_data_irrelevant(law):
    small, large = (
        DynamicCompetitive(law=law, random_state=0).trace(SAMPLES * k) for k in (1, 1024)
    )
    assert_array_equal(small.winners, large.winners)
    assert_allclose(small.rates, large.rates, rtol=1e-5)
    assert 0.04 < np.median(small.rates) < 0.2


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("learner", LEARNERS)
def test_features_far_from_zero_lose_no_precision(learner, form):
    offset = np.array([2020, -1e8] + [0] * 9)
    near, far = clone(learner).fit(SAMPLES), clone(learner).fit(form(SAMPLES + offset))
    assert_allclose(far.weights_ - offset, near.weights_, atol=1e-4)
    assert_array_equal(far.predict(form(SAMPLES + offset)), near.predict(SAMPLES))


def test_images_are_pixels_over_255_and_threads_change_nothing():
    images = np.random.default_rng(0).integers(256, size=(3000, 2, 9, 9), dtype=np.uint8)
    one = DynamicGNG(n_units=70, insert_every=20, random_state=0, n_jobs=1).fit(images)
    two = clone(one).set_params(n_jobs=2).fit(images / 255)
    assert_array_equal(one.match(images), two.match(images))
    assert_array_equal(one.reconstruct(images[:1]).ravel(), one.weights_[one.predict(images)[0]])


def test_fit_infers_the_horizon():
    given = DynamicCompetitive(law="classic", horizon=300, random_state=0).partial_fit(SAMPLES)
    in_order = DynamicCompetitive(law="classic", shuffle=False, epochs=1, random_state=0)
    inferred = PMIClassifier(in_order).fit(SAMPLES, LABELS)
    assert_array_equal(inferred.quantizer_.weights_, given.weights_)


def test_neighbours_on_a_grid_exclude_diagonals_and_do_not_wrap():
    model = DynamicSOM(map_shape=(2, 3)).fit(SAMPLES)
    assert np.flatnonzero(model.are_neighbours(2, np.arange(6))).tolist() == [1, 5]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"law": "liner"}, "did you mean 'linear'"),
        ({"law": "classic"}, "needs horizon"),
        ({"gain": 0}, "gain must be a number above 0"),
        ({"min_rate": 0.6, "max_rate": 0.5}, "min_rate must be .* at most 0.5"),
        ({"window": 10**6}, "window must be an integer from 1 to 10,000"),
        ({"n_units": 1}, "n_units must be an integer of at least 2"),
        ({"n_units": 10**5}, "beyond the limit"),
        ({"per_unit": "no"}, "True or False"),
        ({"init": np.full((25, 11), np.nan)}, "at least two units"),
        ({"init": np.zeros((25, 3))}, r"not \(25, 11\)"),
    ],
)
def test_errors_name_the_invalid_parameter(settings, message):
    with pytest.raises(ValueError, match=message):
        DynamicGNG(**settings).partial_fit(SAMPLES)
