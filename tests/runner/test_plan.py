from pathlib import Path

import pytest

from dendsom_avalanche import DendSOM
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.registry import Problem, installed
from dendsom_avalanche.runner import keys
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.suite import Suite, load_suite

BASE = {"methods": ["som"], "scenarios": ["class"]}


def runs(overrides=None, threads=1, **suite):
    return make_plan(Suite.parse(BASE | suite, "suite"), overrides or {}, Datasets(), threads).runs


def test_each_setting_changes_the_key(monkeypatch):
    variants = [
        runs(),
        runs(methods=["rsom"]),
        runs({"smoothing": 0}),
        runs(scenarios=["task"]),
        runs(scored_on="validation"),
        runs(methods=["naive"]),
        runs(methods=["naive"], budget="papers"),
        runs(methods=["naive"], budget=100),
        runs(protocol={"tasks": 2}),
        runs(protocol={"class_order": "shuffled"}),
        runs(seeds=2)[1:],
    ]
    older = keys.library_versions() | {"numpy": "0"}
    monkeypatch.setattr(keys, "library_versions", lambda: older)
    variants.append(runs())
    assert len({run.key for [run] in variants}) == len(variants)


def test_order_neighbours_threads_and_spelling_do_not_change_the_key():
    [alone] = runs()
    assert alone.key in {r.key for r in runs(methods=["ewc", "som"], scenarios=["task", "class"])}
    assert alone.key == runs(seeds=3, threads=2)[0].key
    assert alone.key == runs({"som.metric": "cosine"}, protocol={"tasks": 5})[0].key
    assert runs({"som.expansion": 2})[0].key == runs({"expansion": 2.0})[0].key
    assert len(runs(methods=["som", "som"], datasets=["digits", "digits"])) == 1


def test_grids_multiply_and_an_override_beats_them():
    methods = [{"name": "som", "grid": {"map_shape": [2, [3, 4]], "smoothing": [0, 1]}}]
    assert len(runs(methods=methods)) == 4
    found = [run.entry.parameters for run in runs({"smoothing": 5}, methods=methods)]
    assert [(p["map_shape"], p["smoothing"]) for p in found] == [([2, 2], 5), ([3, 4], 5)]


def test_a_log_range_includes_both_ends():
    methods = [{"name": "som", "grid": {"smoothing": {"log": [0.001, 10], "count": 5}}}]
    found = [run.entry.parameters["smoothing"] for run in runs(methods=methods)]
    assert found == [0.001, 0.01, 0.1, 1, 10]


def test_the_papers_grid_has_4500_configurations():
    suite = load_suite(Path(__file__).parents[2] / "benchmarks/suites/cora-grid.toml", {}, {})
    assert len(runs(**dict(suite) | {"datasets": "digits", "seeds": 1})) == 4500


def test_flags_override_the_file_and_keep_its_parameters(tmp_path):
    path = tmp_path / "suite.toml"
    path.write_text(
        "seeds = 4\npreset = 'thesis'\nprotocol = {tasks = 2, class_order = 'shuffled'}\n"
        "methods = ['ewc', {name = 'som', parameters = {smoothing = 0}}]",
        encoding="utf-8-sig",
    )
    suite = load_suite(path, {"seeds": 2, "preset": None, "methods": ["som", "si"]}, {"tasks": 3})
    assert (suite.seeds, suite.preset) == (2, "thesis")
    assert [(m.name, m.parameters) for m in suite.methods] == [
        ("som", {"smoothing": 0}),
        ("si", {}),
    ]
    assert suite.protocol.model_dump() == {"name": None, "tasks": 3, "class_order": "shuffled"}


def test_plugins_metrics_and_ignored_columns_add_to_the_files(tmp_path):
    (path := tmp_path / "suite.toml").write_text(
        "plugins = 'a.py'\nmetrics = 'm'\nignore_columns = 'id'"
    )
    suite = load_suite(path, {"plugins": ["b.py"], "metrics": "m", "ignore_columns": ["age"]}, {})
    assert suite.plugins == [str(tmp_path / "a.py"), "b.py"]
    assert (suite.metrics, suite.ignore_columns) == (["m"], ["id", "age"])


def test_a_record_names_the_tuned_defaults_that_it_keeps():
    def tuned(*overrides, **suite):
        return runs(*overrides, methods="naive", **suite)[0].entry.tuned_defaults

    assert tuned() == ["learning_rate", "batch_size"]
    assert tuned({"batch_size": 8}) == ["learning_rate"]
    assert tuned(budget=9) == tuned(protocol="rotated") == tuned(tune=True) == []


def test_another_protocol_drops_the_options_of_the_files_own(tmp_path):
    path = tmp_path / "suite.toml"
    path.write_text("protocol = {class_order = 'shuffled'}")
    assert load_suite(path, {}, {"name": "split"}).protocol.class_order == "shuffled"
    assert dict(load_suite(path, {}, {"name": "joint"}).protocol) == {"name": "joint"}


def test_some_methods_run_only_on_request():
    default, every = ({run.entry.method for run in runs(methods=names)} for names in ([], "all"))
    assert "ewc" in default
    assert "dgr" not in default
    assert every == installed().methods.keys() - {"xdg"}


def test_a_record_says_what_a_method_needs():
    found = runs({"grey": True}, methods=["ewc", "si", "der++", "som"])
    traits = [["boundaries", "rereads"], ["boundaries"], [], ["grey"]]
    assert [run.entry.traits for run in found] == traits


@pytest.mark.parametrize(
    ("suite", "message"),
    [
        ({"methods": ["dendsum"]}, "unknown method 'dendsum'; did you mean 'dendsom'?"),
        ({"datasets": ["MNIST"]}, "did you mean 'mnist'?"),
        ({"scenarios": ["Class-IL"]}, "did you mean 'class'?"),
        ({"scenarios": ["class", "drift"]}, "no protocol has all of the scenarios"),
        (
            {"methods": [{"name": "som", "grid": {"radius": {"log": [0, 1], "count": 3}}}]},
            "greater than 0",
        ),
        (
            {"methods": [{"name": "som", "parameters": {"radius": 1}, "grid": {"radius": [2]}}]},
            "som has radius both in its parameters and in its grid",
        ),
        ({"scenarios": "task", "protocol": {"tasks": 6}}, "a task has one class"),
        ({"scenarios": "domain", "protocol": {"tasks": 9}}, "a task has one class"),
        ({"methods": "k-means"}, "k-means is a clusterer"),
        (
            {"methods": "k-means", "scenarios": "batch", "overrides": {"n_clusters": 250}},
            "from 179 samples",
        ),
        ({"seed": 3}, "unknown suite parameter 'seed'; did you mean 'seeds'?"),
        ({"seeds": 0}, "seeds must be a count from 1"),
        ({"seeds": 10**9}, "beyond the limit"),
        ({"budget": "paper"}, "the budget is one-pass, papers, 1 to 1,000,000 steps"),
        ({"budget": True}, "the budget is one-pass, papers"),
        ({"budget": 2}, "som on digits, class: it learns in one pass"),
        ({"budget": 9, "protocol": "blurry"}, "the blurry protocol has no tasks to budget"),
        ({"budget": 9, "methods": "si", "overrides": {"batch_size": 8}}, "fixes batch_size at 128"),
        ({"methods": "ewc", "protocol": "blurry"}, "it needs task boundaries"),
        ({"methods": "icarl", "overrides": {"memory": 9}}, "memory must be at least 10"),
        ({"preset": "theses"}, "did you mean 'thesis'?"),
        ({"metrics": ["forgeting"]}, "did you mean 'forgetting'?"),
        ({"protocol": {"task": 2}}, "unknown split parameter 'task'; did you mean 'tasks'?"),
        ({"protocol": {"tasks": 11}}, "cannot split 10 classes into 11 tasks"),
        ({"methods": [{"name": "som", "params": {}}]}, "did you mean 'parameters'?"),
        ({"methods": [{"name": "som", "grid": {"radious": [1]}}]}, "did you mean 'radius'?"),
        ({"overrides": {"smothing": 1}}, "did you mean 'smoothing'?"),
        ({"overrides": {"learning_rate": float("nan")}}, "should be a finite number"),
        ({"overrides": {"patch_size": 9}, "methods": "rsom"}, "rsom on digits: patch_size 9x9"),
    ],
)
def test_a_fault_is_one_line_that_names_it(suite, message):
    with pytest.raises(InputError) as caught:
        runs(**suite)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("dataset", "shape", "maps", "units"),
    [
        ("mnist", (1, 28, 28), 49, 64),
        ("fashion-mnist", (1, 28, 28), 36, 100),
        ("cifar10", (3, 32, 32), 225, 144),
    ],
)
def test_the_thesis_preset_gives_the_thesis_networks(dataset, shape, maps, units):
    problem = Problem(
        dataset=dataset,
        scenario="class",
        sample_shape=shape,
        sample_type="uint8",
        outputs=10,
        tasks=5,
        training_samples=50000,
        test_samples=10000,
    )
    settings = dict(installed().methods["dendsom"].presets["thesis"](problem))
    assert settings.pop("grey") == (shape[0] == 3)
    layout = DendSOM(**settings).check_settings(shape[1:])
    assert (layout.maps, layout.units) == (maps, units)
