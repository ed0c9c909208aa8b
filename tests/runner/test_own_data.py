"""From a user's file to scores, notes and saved models."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_wine

from dendsom_avalanche import load_model, run_suite
from dendsom_avalanche.registry import Problem, installed
from tests.factories import run_here


@pytest.fixture
def wine(tmp_path):
    data = load_wine(as_frame=True)
    frame = data.data.assign(SampleID=range(178), label=np.array([*"ABC"])[data.target])
    frame.to_csv(tmp_path / "wine.csv", index=False)
    return tmp_path / "wine.csv"


def test_wine_as_it_comes(wine):
    def accuracy(method, scale="auto"):
        suite = {"datasets": wine, "methods": method, "scenarios": "class", "seeds": 3}
        return np.mean([result.scores["accuracy"] for _, result in run_here(**suite, scale=scale)])

    assert min(accuracy("joint"), accuracy("replay")) > 80
    assert accuracy("joint", "none") < 65


def test_a_saved_model_takes_the_users_rows_and_gives_their_labels(wine, tmp_path):
    options = {"methods": "dynamic-gng", "scenarios": "class", "save_models": True}
    run_suite(datasets=wine, out=tmp_path / "out", **options)
    page = (tmp_path / "out/leaderboard.md").read_text()
    assert "- The data: Not taken as features: SampleID. It has no test split" in page

    [file], frame = tmp_path.glob("out/models/*.npz"), pd.read_csv(wine)
    model, rows = load_model(file), frame.to_numpy()[:, :13].astype(float)
    assert model.score(frame, frame.label) > 0.8
    assert_array_equal(model.predict(frame[frame.columns[::-1]]), model.predict(rows))
    with pytest.raises(ValueError, match="X has no column 'hue'"):
        model.predict(frame.drop(columns="hue"))

    model.partial_fit(rows[:3], ["D"] * 3).save(file)
    assert load_model(file).classes_.tolist() == [*"ABCD"]
    assert_array_equal(load_model(file).predict(frame), model.predict(frame))


def test_a_saved_image_model_takes_unscaled_images(digits, tmp_path):
    images, labels = np.uint16(4080 * digits.train_x[:, 0]), 10 * digits.train_y
    np.savez(file := tmp_path / "deep.npz", x=images, y=labels)
    options = {"methods": "pooled-som", "scenarios": "class", "save_models": True}
    run_suite(datasets=file, out=tmp_path / "out", **options)
    assert load_model(*tmp_path.glob("out/models/*.npz")).score(images, labels) > 0.97


def defaults(method, **facts):
    problem = {"dataset": "mine.npz", "scenario": "class", "sample_shape": (32,), "outputs": 10}
    sizes = {"sample_type": "uint8", "tasks": 5, "training_samples": 50_000, "test_samples": 99}
    return installed().methods[method].defaults_for(Problem(**problem | sizes | facts))


@pytest.mark.parametrize("facts", [{"outputs": 900}, {"outputs": 180, "scenario": "domain"}])
def test_default_maps_have_four_units_for_each_class(facts):
    assert (
        defaults("som", **facts)["map_shape"] == defaults("dynamic-som", **facts)["map_shape"] == 60
    )
    assert defaults("dynamic-gng", **facts)["n_units"] == 3600


def test_pooled_som_knows_photographs_by_their_shape_and_not_their_name():
    photographs = {"sample_shape": (3, 32, 32)}
    by_name = defaults("pooled-som", dataset="cifar10", **photographs)
    assert defaults("pooled-som", **photographs) == by_name
    assert by_name["mirror"]
    assert defaults("pooled-som", sample_shape=(1, 28, 28))["hidden"] == 4000
