from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.defaults import best_defaults
from dendsom_avalanche import run_suite
from dendsom_avalanche.data import Dataset
from dendsom_avalanche.data.split import split
from dendsom_avalanche.registry import DatasetSource, installed
from dendsom_avalanche.registry.tuned import shipped_defaults
from dendsom_avalanche.report.tables import make_tables
from dendsom_avalanche.runner import problems
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.store import read_records
from dendsom_avalanche.runner.suite import MethodChoice, Suite, load_suite
from dendsom_avalanche.runner.tuning import GridSearch, select_best
from tests.factories import context_for, record

ROOT = Path(__file__).parents[2]
GRID = {"map_shape": [2, 9, 3], "smoothing": [0.01, 1]}
SUITE = {"methods": [{"name": "som", "grid": GRID}], "scenarios": "class", "tune": True}


def tune(out, succeeds=True, **changes):
    run_suite(out=out, **SUITE | changes)
    records = list(read_records([out]))
    assert all(record.result for record in records) == succeeds
    return [[r for r in records if r.run.setting.scored_on == on] for on in ("validation", "test")]


def test_the_best_on_validation_data_is_run_and_its_record_says_what_was_searched(tmp_path):
    search, final = tune(tmp_path, seeds=3, tuning_seeds=2)
    assert (len(search), len(final)) == (12, 3)

    def values(record):
        return tuple(str(record.run.entry.parameters[name]) for name in GRID)

    scores = {}
    for candidate in search:
        scores.setdefault(values(candidate), []).append(candidate.result.scores["accuracy"])
    best, entry = max(scores, key=lambda row: fmean(scores[row])), final[0].run.entry
    assert values(final[0]) == best
    assert entry.parameters["map_shape"] == [9, 9]
    assert (entry.search.grid, entry.search.seeds) == (GRID, 2)
    assert entry.search.score == fmean(scores[best])
    # This grid leaves some of the tuned defaults in place.
    assert "| som† (tuned" in (tmp_path / "leaderboard.md").read_text()
    assert tune(tmp_path, seeds=3, tuning_seeds=2) == [search, final]

    def seeds(records):
        return {problems.random_seed(r.run.setting, r.run.seed) for r in records}

    assert not seeds(search) & seeds(final)


def test_a_shortened_search_tries_each_value_and_says_how_many_settings(tmp_path):
    search, [final] = tune(tmp_path / "short", tuning_settings=3)
    tried = [record.run.entry.parameters for record in search]
    assert sorted(values["map_shape"][0] for values in tried) == [2, 3, 9]
    assert {values["smoothing"] for values in tried} == {0.01, 1}
    assert (final.run.entry.search.grid, final.run.entry.search.tried) == (GRID, 3)

    search, [final] = tune(tmp_path / "whole", tuning_settings=6)
    assert (len(search), final.run.entry.search.tried) == (6, None)


def test_plain_runs_and_a_search_of_the_same_parameters_keep_their_own_rows(tmp_path):
    suite = {"scenarios": "class", "methods": [{"name": "som", "grid": {"smoothing": [0.01]}}]}
    run_suite(out=tmp_path, seeds=4, scored_on="validation", **suite)
    run_suite(out=tmp_path, seeds=3, tune=True, **suite)
    run_suite(out=tmp_path, seeds=2, **suite)
    rows = [row for table in make_tables(read_records([tmp_path])) for row in table.rows]
    seeds = sorted((row.seeds, row.label) for row in rows)
    assert seeds == [(1, "som† (candidate)"), (2, "som†"), (3, "som† (tuned)"), (4, "som†")]


def test_a_search_tests_once_and_scores_as_a_whole_run_would(tmp_path):
    methods = [{"name": "replay", "grid": {"batch_size": [16]}}]
    [searched], [final] = tune(tmp_path / "search", methods=methods)
    [whole], _ = tune(tmp_path / "whole", methods=methods, tune=False, scored_on="validation")
    assert len(whole.result.accuracy_matrix) == len(final.result.accuracy_matrix) == 5
    assert searched.result.accuracy_matrix == whole.result.accuracy_matrix[-1:]
    assert searched.result.scores == {"accuracy": whole.result.scores["accuracy"]}


def test_test_labels_change_neither_the_search_nor_the_choice(tmp_path, digits, monkeypatch):
    def run(labels, out):
        data = Dataset(digits.train_x, digits.train_y, digits.test_x, labels)
        source = DatasetSource(name="digits", load=lambda _: data)
        monkeypatch.setitem(installed().datasets._loaded, "digits", source)
        search, [final] = tune(tmp_path / out)
        return [(r.run, r.result.scores) for r in search], final.run.entry, final.result.scores

    *true, true_scores = run(digits.test_y, "true")
    *false, false_scores = run(np.roll(digits.test_y, 1), "false")
    assert true == false
    assert false_scores["accuracy"] < 30 < 60 < true_scores["accuracy"]


def test_a_setting_that_diverges_loses_and_a_method_with_none_left_shows_as_failed(tmp_path):
    methods = [
        {"name": "naive", "grid": {"learning_rate": [1e30, 1e-3]}},
        {"name": "joint", "grid": {"learning_rate": [1e30]}},
    ]
    _, [final, failed] = tune(tmp_path, succeeds=False, methods=methods)
    assert (final.run.entry.method, final.run.entry.parameters["learning_rate"]) == ("naive", 1e-3)
    assert (failed.run.entry.search, failed.result) == (None, None)
    assert "diverged" in failed.error


def test_a_setting_that_could_not_be_ranked_does_not_win():
    def tried(epochs, accuracy):
        return record("a", accuracy, parameters={"epochs": epochs}, costs={"passes": epochs})

    records = [tried(1, 60), tried(2, 70), tried(3, 80)]
    candidates = [(each.run.entry.parameters, each.run.entry) for each in records]
    search = GridSearch(records[0].run.setting, MethodChoice(name="a"), 1, candidates)
    assert select_best({"key": search}, records)["key"][0] == {"epochs": 2}


def test_the_defaults_on_mnist_are_the_leaderboards_winners_and_stay_with_their_protocol(digits):
    stream = split(digits, "class", np.random.default_rng(0), tasks=5)

    def defaults(name, scenario, protocol="split"):
        context = context_for(stream, scenario, dataset="mnist", protocol=protocol)
        return installed().methods[name].defaults_for(context)

    searched = {
        (run.entry.method, run.setting.scenario): run.entry
        for run in (each.run for each in read_records([ROOT / "leaderboard/records"]))
        if run.entry.search and (run.setting.dataset, run.setting.protocol) == ("mnist", "split")
    }
    for scenario in ("task", "domain", "class"):
        for name in ("som", "dynamic-gng", "ewc"):
            entry, found = searched[name, scenario], defaults(name, scenario)
            assert all(found[key] == entry.parameters[key] for key in entry.search.grid)
    assert "law" not in defaults("dynamic-gng", "domain", "rotated")


def test_only_a_whole_search_gives_a_shipped_default(tmp_path):
    search, _ = tune(tmp_path, methods="som", scored_on="validation")
    assert dict(best_defaults(search)).keys() == {"digits split class som"}
    assert not dict(best_defaults(search[1:]))


def test_a_fixed_parameter_is_not_searched():
    suite = Suite.parse(SUITE | {"methods": "ewc"}, "suite")
    [search] = make_plan(suite, {"strength": 5}, Datasets(), 1).searches.values()
    assert list(search.choice.grid) == ["learning_rate", "batch_size"]


def test_the_defaults_on_digits_are_among_twelve_settings_for_every_method(digits):
    validation = digits.for_validation()
    suite = load_suite(ROOT / "benchmarks/suites/tune-digits.toml", {}, {})
    searches = make_plan(suite, {}, Datasets(), 1).searches.values()
    assert len(searches) == sum(len(method.scenarios) for method in installed().methods.values())
    for search in searches:
        stream = problems.make_stream(search.setting, 0, validation)
        values, entries = zip(*search.candidates, strict=True)
        assert len({entry.identity for entry in entries}) == (
            2 if search.choice.name == "ncm" else 12
        )
        assert (
            shipped_defaults(entries[0].method, problems.make_problem(search.setting, stream))
            in values
        )
