import numpy as np
import pytest

from dendsom_avalanche.data import Dataset
from dendsom_avalanche.data.regimes import regime_stream
from dendsom_avalanche.experiments.clustering import run_clustering
from dendsom_avalanche.registry import Clusterer, Context, Parameters
from tests.factories import run_here

# Three classes of 60 samples, at 0, 10 and 20 on a line. The second feature names the sample.
LABELS = np.arange(180) // 60
LINE = Dataset.from_samples(np.stack([10 * LABELS, np.arange(180) * 1e-6], axis=1), LABELS)


def stream(regime, seed=0):
    return regime_stream(LINE, regime, np.random.default_rng(seed), epochs=4, batches=7)


def names(part):
    return np.round(part.x[:, 1] * 1e6).astype(int).tolist()


@pytest.mark.parametrize(("regime", "groups"), [("regular", 1), ("batch", 7), ("drift", 3)])
def test_each_group_is_learnt_four_times_and_is_its_own_test(regime, groups):
    made = stream(regime)
    assert len(made.train) == groups
    assert sorted(names(made.all_tests)) == list(range(180))
    for train, test in zip(made.train, made.test, strict=True):
        assert names(train) != sorted(names(train)) == sorted(4 * names(test))
        assert (len(set(test.y)) == 1) == (regime == "drift")


class Follower:
    """One prototype, which sits on the latest sample, but only after a call of 101 or more."""

    cluster_centers_ = np.zeros((1, 2))

    def partial_fit(self, X):
        if len(X) > 100:
            self.cluster_centers_ = X[-1:]


def test_recovery_and_retention_by_hand():
    made = stream("drift")
    first, second, third = (float(part.x[0, 0]) for part in made.test)
    context = Context(
        dataset="line",
        scenario="drift",
        sample_shape=(2,),
        sample_type="float32",
        outputs=3,
        tasks=3,
        training_samples=720,
        test_samples=180,
        seed=0,
        device="cpu",
        threads=1,
    )
    follower = Clusterer(name="follower", build=lambda *_: Follower())
    scores = run_clustering([(follower, Parameters())], made, context)[0].scores
    expected = {
        "mse_early": ((second - first) ** 2 + (third - second) ** 2) / 2,
        "mse_current": 0,
        "mse_earlier": ((third - first) ** 2 + (third - second) ** 2) / 2,
        "purity": 1 / 3,
        "silhouette": None,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-3)


def results(data_dir=None, **suite):
    return [(run, result.scores) for run, result in run_here(data_dir, **suite)]


def test_every_clusterer_runs_in_its_regimes_and_repeats():
    pytest.importorskip("kmedoids")
    found = results(protocol="clustering")
    assert len(found) == 8 + 8 + 4
    assert found == results(protocol="clustering")
    for run, scores in found:
        assert scores["purity"] > (0.2 if run.entry.method == "dbscan" else 0.5)
        assert ("topographic_error" in scores) == (
            run.entry.method in ("dynamic-som", "dynamic-gng", "batch-som")
        )


@pytest.mark.parametrize(
    ("name", "parameters", "published"),
    [
        ("dynamic-competitive", {"law": "classic"}, 0.478),
        ("dynamic-som", {"law": "classic"}, 0.517),
        ("dynamic-gng", {"law": "constant", "gain": 0.2}, 0.471),
    ],
)
def test_the_classic_baselines_reach_their_published_purity(shared, name, parameters, published):
    methods = [{"name": name, "parameters": parameters}]
    found = results(
        shared / "data", datasets="cora", scenarios="regular", methods=methods, seeds=100
    )
    assert np.mean([scores["purity"] for _, scores in found]) == pytest.approx(published, abs=0.02)
