import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn import metrics

from dendsom_avalanche.kernels import NetworkLayout, create_network
from dendsom_avalanche.metrics import clustering
from dendsom_avalanche.metrics.clustering import Points, prototype_measures, topographic_error
from tests.factories import load_golden

SEPARATION = ["davies_bouldin", "calinski_harabasz", "silhouette", "dunn"]


def measures(samples, clusters, labels=None):
    labels = np.zeros(len(clusters), int) if labels is None else np.array(labels)
    return Points(samples).measures(np.array(clusters), labels)


def test_by_hand_with_a_gap_in_the_cluster_numbers():
    found = measures([[0], [2], [4], [10]], [-1, -1, -1, 7], [0, 0, 1, 1])
    assert found == pytest.approx(
        {
            "purity": 3 / 4,
            "mean_purity": (2 / 3 + 1) / 2,
            "mse": 2,
            "davies_bouldin": (4 / 3) / 8,
            "calinski_harabasz": 48 / (8 / 2),
            "silhouette": (7 / 10 + 6 / 8 + 3 / 6 + 0) / 4,
            "dunn": 6 / 4,
            "clusters": 2,
        }
    )
    assert prototype_measures(np.array([1.0, 3.0])) == {"mse": 5, "quantization_error": 2}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda x: x + 1e7])
@pytest.mark.parametrize("seed", range(6))
def test_agrees_with_scikit_learn(seed, form):
    random = np.random.default_rng(seed)
    count = random.integers(20, 200)
    samples = random.normal(size=(count, 9)) * (random.random((count, 9)) < 0.5)
    samples[1] = samples[0]
    clusters = (samples[:, : seed + 1] > 0.3) @ 2 ** np.arange(seed + 1)
    distances, together = pdist(samples), pdist(clusters[:, None]) == 0
    expected = [
        metrics.davies_bouldin_score(samples, clusters),
        metrics.calinski_harabasz_score(samples, clusters),
        metrics.silhouette_score(samples, clusters),
        distances[~together].min() / distances[together].max(),
    ]
    found = measures(form(samples), clusters)
    assert [found[name] for name in SEPARATION] == pytest.approx(expected, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("samples", "clusters", "undefined"),
    [
        ([[0], [1], [5]], [4, 4, 4], SEPARATION),
        ([[0], [1], [5]], [0, 1, 2], SEPARATION),
        ([[3]], [0], SEPARATION),
        ([[0.1], [0.1], [0.1], [0.7]], [0, 0, 0, 1], ["calinski_harabasz", "dunn"]),
    ],
    ids=["one cluster", "all alone", "one sample", "no spread"],
)
def test_what_is_not_defined_is_nan_and_the_rest_stands(samples, clusters, undefined):
    found = measures(samples, clusters)
    assert [name for name, value in found.items() if np.isnan(value)] == undefined
    assert found["purity"] == 1


def test_many_samples_are_paired_in_a_subset(monkeypatch):
    monkeypatch.setattr(clustering, "MAX_PAIRWISE", 300)
    clusters = np.arange(3000) // 1000
    samples = np.random.default_rng(0).normal(size=(3000, 2)) + 4 * clusters[:, None]
    found = measures(samples, clusters)
    assert found["silhouette"] == pytest.approx(
        metrics.silhouette_score(samples, clusters), abs=0.03
    )
    assert found["calinski_harabasz"] == pytest.approx(
        metrics.calinski_harabasz_score(samples, clusters)
    )


# `c_gng_quirk_empty_slot` pins a purity that loses samples; its other measures apply.
@pytest.mark.parametrize(
    "name", ["c_competitive", "c_cora", "c_gng", "c_gng_quirk_empty_slot", "c_som"]
)
def test_matches_the_authors_program(shared, name):
    case, params = load_golden(shared, name)
    samples, units = case["X"].astype(np.float32), params["units"]
    layout = NetworkLayout((1, units), samples.shape[1], window=1, per_unit=False)
    winners, runners_up, distances = create_network(case["w"], layout, "cpu").search(samples, 1)
    found = measures(samples, winners, case["labels"]) | prototype_measures(distances)

    assert winners.tolist() == case["winner"].tolist()
    # Their "MSE" is the sum of distances over the number of units.
    assert found["quantization_error"] * len(samples) / units == pytest.approx(
        case["mse"], rel=1e-4
    )
    assert found["dunn"] == pytest.approx(case["dunn"], rel=1e-4)
    assert (found["purity"] == pytest.approx(case["accuracy"])) == params["accuracy_is_purity"]
    if "topographic_error" in case:
        joined = (
            case["ttl"] > 0 if "ttl" in case else metrics.pairwise_distances(case["positions"]) == 1
        )
        error = topographic_error(lambda a, b: joined[a, b], winners, runners_up)
        assert error == pytest.approx(case["topographic_error"])
