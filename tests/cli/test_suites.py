"""Shipped suites, and the flags that the field's benchmarks need."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from dendsom_avalanche.data import Dataset
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.suite import Suite, load_suite, shipped_suites

ROOT = Path(__file__).parents[2]
MINE = (ROOT / "dendsom_avalanche/methods/er_ace.py").read_text().replace('"er-ace"', '"mine"')


@pytest.fixture
def small_cifar(monkeypatch):
    def load(self, name, options):
        classes = int(name.removeprefix("cifar"))
        x = np.random.default_rng(0).integers(256, size=(3 * classes, 3, 8, 8), dtype=np.uint8)
        return Dataset.from_samples(x, np.arange(len(x)) % classes)

    monkeypatch.setattr(Datasets, "_read", load)


def entries(overrides=None, **suite):
    plan = make_plan(
        Suite.parse({"scenarios": "class"} | suite, "suite"), overrides or {}, Datasets()
    )
    return [run.entry for run in plan.runs]


@pytest.mark.parametrize(
    "name", [*shipped_suites(), *ROOT.glob("benchmarks/reproduce/*.toml")], ids=str
)
def test_each_suite_plans_all_its_methods_on_a_resnet(small_cifar, name):
    suite = load_suite(Path(name), {"device": "cpu"}, {})
    runs = make_plan(suite, {}, Datasets()).runs
    assert len(runs) == len(suite.methods) * suite.seeds
    assert all(run.entry.parameters["network"].endswith("resnet18") for run in runs)


def test_a_users_method_and_our_learners_join_a_suite_by_its_name(dendsom, small_cifar):
    (dendsom.folder / "mine.py").write_text(MINE)
    (dendsom.folder / "online-cifar10").mkdir()
    methods = "--method mine.py --method online-replay --method som"
    shown = dendsom(f"run online-cifar10 {methods} --seeds [4] --out online-cifar10").stdout
    mine, replay, som = (record.run for record in dendsom.records("online-cifar10"))
    training = shipped_suites()["online-cifar10"].training
    assert mine.entry.parameters.items() >= training.items()
    assert [run.entry.parameters["learning_rate"] for run in (mine, replay)] == [0.03, 0.1]
    assert (som.entry.changed, som.seed) == ([], 4)
    assert sorted(row["rank"] for row in dendsom.rows("online-cifar10"))[0] == "1"
    assert shown.count("network=slim-resnet18") == 1
    assert "som has the seeds 4" in shown

    plain = "run --dataset cifar10 --scenario class --method naive --out online-cifar10"
    assert dendsom(plain, COLUMNS="300").stdout.count("optimizer=sgd") == 1
    dendsom("publish online-cifar10")
    assert (dendsom.folder / "leaderboard/README.md").read_text().count("optimizer=sgd") == 1


def test_the_list_says_which_suites_have_been_reproduced(dendsom):
    listed = dendsom("list").stdout.partition("\nSuites")[2]
    for name, suite in shipped_suites().items():
        [line] = [line for line in listed.splitlines() if line.startswith(f"{name} ")]
        assert ("Not run" in line) == name.startswith("offline")
        assert all(text[:15] in listed for text in (suite.about.source, *suite.about.departures))


def test_training_yields_to_a_methods_own_values_and_spares_the_maps():
    own = {"name": "naive", "parameters": {"learning_rate": 0.2}, "grid": {"updates": [2]}}
    training = {"learning_rate": 0.5, "updates": 3, "memory": 50}
    naive, replay, som = entries(methods=[own, "replay", "som"], training=training)
    assert (naive.parameters["learning_rate"], naive.parameters["updates"]) == (0.2, 2)
    assert replay.parameters.items() >= training.items()
    assert som.changed == []


def test_every_method_keeps_the_suites_values_until_all_are_searched_alike(small_cifar):
    def rates(**flags):
        suite = load_suite(Path("online-cifar100"), flags | {"device": "cpu"}, {})
        found = defaultdict(set)
        for run in make_plan(suite, {}, Datasets()).runs:
            found[run.entry.method].add(run.entry.parameters.get("learning_rate"))
        return [found[name] for name in ("online-replay", "er-ace", "lwf")]

    assert rates(methods="all") == [{0.0599}, {0.0248}, {0.03}]
    searched = rates(methods=["online-replay", "er-ace", "lwf"], tune=True)
    assert searched == [{0.01, 0.03, 0.1, 0.3}] * 3


def test_xdg_refuses_batch_norm():
    with pytest.raises(InputError, match="batch norm of resnet18"):
        entries({"network": "resnet18"}, methods="xdg", scenarios="task")


def test_sgd_gets_neither_adams_tuned_defaults_nor_its_grid():
    [adam], [sgd] = entries(methods="naive"), entries({"optimizer": "sgd"}, methods="naive")
    assert "learning_rate" in adam.tuned_defaults
    assert (sgd.parameters["learning_rate"], sgd.tuned_defaults) == (0.03, [])
    search = entries({"optimizer": "sgd"}, methods="naive", tune=True)
    assert {entry.parameters["learning_rate"] for entry in search} == {0.01, 0.03, 0.1, 0.3}


@pytest.mark.parametrize("budget", ["3-epochs", "4"])
def test_our_learners_stand_beside_a_larger_budget_with_one_pass(dendsom, budget):
    dendsom("run --scenario class --method som --out plain")
    dendsom(f"run --scenario class --method som --method replay --budget {budget}")
    rows = {row["method"]: row for row in dendsom.rows()}
    assert {row["rank"] for row in rows.values()} == {"1", "2"}
    assert (rows["som"]["traits"], rows["replay"]["traits"]) == ("one pass", "boundaries")
    assert rows["som"]["accuracy"] == dendsom.rows("plain")[0]["accuracy"]


def test_listed_seeds_are_those_of_a_count_and_join_its_row(dendsom):
    run = "run --scenario class --method som"
    dendsom(f"{run} --seeds 3,1")
    assert [(row["seeds"], row["rank"]) for row in dendsom.rows()] == [("2", "1")]
    assert "2 to do, 1 already done" in dendsom(f"{run} --seeds 3").stderr
    assert [(row["seeds"], row["rank"]) for row in dendsom.rows()] == [("4", "1")]


def test_anytime_accuracy_reaches_the_table(dendsom):
    shown = dendsom("run --scenario class --method som --test-every 100", COLUMNS="200").stdout
    assert all(text in shown for text in ("tested every 100 samples", "Anytime", "Worst case"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--dataset rows.npz --set network=resnet18", "needs images, not rows of features"),
        ("--dataset rows.npz --set augmentation=crop-flip", "augmentation needs images"),
        ("--protocol permuted --set augmentation=crop-flip", "pixels are in their places"),
        ("--first-task 11", "a first task of 11 classes leaves none of the 10"),
        ("--first-task 8", "must be from 2 to 3, not 5"),
        ("--set momentum=0.9", "momentum needs optimizer=sgd"),
        ("--set milestones=[0.5]", "milestones need schedule=step"),
        ("--set optimizer=lion", "input should be 'adam' or 'sgd'"),
        ("--set input_mean=[0.5,0.5,0.5]", "input_mean has 3 values"),
        ("--set candidates=2 --set replay_batch_size=3", "candidates must be at least the 3"),
        ("--budget papers --set updates=2", "updates at 1"),
        ("--budget 0-epochs", "as in 50-epochs"),
        ("--budget 2-epochs --protocol blurry", "no tasks to budget"),
        ("--budget 2-epochs --test-every 10", "one pass"),
        ("--set schedule=cosine --protocol blurry", "this stream has none"),
        ("--metric anytime_accuracy", "add --test-every"),
        ("--seeds 1,-1", "a list of seeds from 0"),
        ("--class-order -1", "class_order"),
        ("online-cifar1000", "did you mean 'online-cifar100'?"),
    ],
)
def test_what_cannot_work_is_refused_in_one_line_before_any_training(dendsom, flags, cause):
    x = np.random.default_rng(0).random((100, 5))
    np.savez(dendsom.folder / "rows.npz", x=x, y=np.arange(100) % 4)
    [line] = dendsom(f"run --method mir --scenario class {flags}", status=2).stderr.splitlines()
    assert cause in line
    assert not dendsom.records()
