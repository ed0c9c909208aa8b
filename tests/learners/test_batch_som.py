import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize

from dendsom_avalanche import BatchSOM, load_model
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.learners import batch_som
from tests.factories import run_here

SHAPE = 3, 4
WINNERS = "kohonen", "heskes", "soft"


def neighbourhood(radius, normalised):
    grid = np.indices(SHAPE).reshape(2, -1).T
    weights = np.exp(-((grid[:, None] - grid) ** 2).sum(axis=2) / (2 * radius**2))
    return weights / weights.sum(axis=1, keepdims=True) if normalised else weights


def half_squares(x, weights):
    return ((x[:, None] - weights) ** 2).sum(axis=2) / 2


def reference(x, weights, winner, cosine, radii, betas):
    scale = normalize if cosine else np.asarray
    x, weights = scale(x), scale(weights)
    for radius, beta in zip(radii, betas, strict=True):
        h = neighbourhood(radius, normalised=winner != "kohonen")
        errors = half_squares(x, weights) @ (np.eye(len(h)) if winner == "kohonen" else h.T)
        hard = np.eye(len(h))[errors.argmin(axis=1)]
        shares = (softmax(-beta * errors, axis=1) if winner == "soft" else hard) @ h
        weights = scale(shares.T @ x / shares.sum(axis=0)[:, None])
    return weights


def problem(seed, count=300):
    random = np.random.default_rng(seed)
    x = random.random((count, 6)) * (random.random((count, 6)) < 0.7)
    x[:, 0] += 0.1
    return x, random.random((12, 6))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("winner", WINNERS)
def test_each_rule_equals_its_reference(winner, metric, form, device):
    x, init = problem(0, count=1100)
    schedule = {"epochs": 3, "radius": 2, "final_radius": 0.5, "beta": (30, 120)}
    som = BatchSOM(
        map_shape=SHAPE, winner=winner, metric=metric, init=init, device=device, **schedule
    )
    expected = reference(x, init, winner, metric == "cosine", [2, 1, 0.5], [30, 60, 120])
    assert_allclose(som.fit(form(x)).weights_, expected, atol=1e-4)
    assert_array_equal(som.predict(form(x)), som.transform(x).argmin(axis=1))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("seed", range(4))
def test_heskess_energy_never_rises_at_a_fixed_radius(seed, metric):
    (x, weights), radius, energies = problem(seed), 0.4 + seed / 3, []
    x, h = normalize(x) if metric == "cosine" else x, neighbourhood(radius, normalised=True)
    for _ in range(12):
        options = {"radius": radius, "final_radius": radius, "epochs": 1, "metric": metric}
        weights = (
            BatchSOM(map_shape=SHAPE, winner="heskes", init=weights, **options).fit(x).weights_
        )
        energies.append((half_squares(x, weights) @ h.T).min(axis=1).sum())
    assert np.diff(energies).max() < 1e-7 * energies[0]
    assert energies[-1] < 0.99 * energies[0]


@pytest.mark.parametrize("winner", WINNERS)
def test_threads_chunks_offsets_and_units_change_nothing(winner, monkeypatch):
    x, _ = problem(1, count=3000)
    som = BatchSOM(map_shape=SHAPE, winner=winner, epochs=4, random_state=0, n_jobs=1)
    whole = som.fit(x).weights_
    assert_allclose(som.fit(1e-3 * x + 1e4).weights_, 1e-3 * whole + 1e4, atol=1e-5, rtol=0)
    monkeypatch.setattr(batch_som, "_CHUNK_VALUES", 1)
    assert_allclose(in_chunks := som.fit(x).weights_, whole, atol=1e-4)
    assert_array_equal(som.set_params(n_jobs=3).fit(x).weights_, in_chunks)


@pytest.mark.parametrize("winner", WINNERS)
def test_the_defaults_unfold_a_map_and_it_can_be_saved(winner, digits, tmp_path):
    som = BatchSOM(winner=winner, random_state=0).fit(digits.train_x)
    assert som.quantization_error(digits.test_x) < 1.45  # One unit would have 2.15.
    assert som.topographic_error(digits.test_x) < 0.4
    som.save(tmp_path / "som.npz")
    assert_array_equal(
        load_model(tmp_path / "som.npz").predict(digits.test_x), som.predict(digits.test_x)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"winner": "heske"}, "did you mean 'heskes'"),
        ({"radius": 0.1}, "radius"),
        ({"beta": 3}, "pair of numbers"),
        ({"epochs": 0}, "epochs"),
        ({"init": np.ones((2, 2))}, "init has the shape"),
        ({"map_shape": (1, 10**6)}, "a side of the map"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(InputError, match=message):
        BatchSOM(**options).fit(np.eye(3))


def test_it_is_a_clusterer_of_the_suite():
    [(_, result)] = run_here(methods="batch-som", scenarios="regular")
    assert result.scores["purity"] > 0.75
    assert 0 < result.scores["topographic_error"] < 0.5
