import csv
import json
import math

import pytest
from markdown_it import MarkdownIt
from scipy.stats import ttest_rel

from dendsom_avalanche.records import Result, Search
from dendsom_avalanche.report.cells import cells
from dendsom_avalanche.report.formats import to_csv, to_json, to_latex, to_markdown
from dendsom_avalanche.report.statistics import accuracy_logit, holm, paired_p_value
from dendsom_avalanche.report.tables import make_tables
from tests.factories import record


def shown(records):
    [table] = make_tables(records)
    return [(row[0], row[1], row[2], row[-1]) for row in cells(table)[1:]]


def test_mean_and_interval_by_hand():
    records = [record("a", value, seed=seed, seeds=3) for seed, value in enumerate([49, 50, 51])]
    assert shown(records) == [("1", "a", "50.00 ± 2.48", "3")]  # 4.303 x 1 / sqrt(3)


def test_ties_share_a_rank_and_bounds_and_gaps_have_none():
    records = [
        record("gap", 99, seeds=2),
        record("top", 100, bound=True),
        record("c", 10),
        record("b", 60),
        record("a", 60),
        record("broken", 99, seeds=2),
        record("broken", None, seed=1, seeds=2),
    ]
    assert shown(records) == [
        ("1", "a", "60.00", "1"),
        ("1", "b", "60.00", "1"),
        ("3", "c", "10.00", "1"),
        ("reference", "top", "100.00", "1"),
        ("", "broken", "failed", "1 of 2"),
        ("", "gap", "incomplete", "1 of 2"),
    ]
    assert "- broken, seed 1, failed: it broke" in to_markdown(make_tables(records))
    assert json.loads(to_json(make_tables(records)))[-1]["accuracy"] is None


def seeded(method, accuracies, **details):
    return [
        record(method, value, seed=seed, seeds=len(accuracies), **details)
        for seed, value in enumerate(accuracies)
    ]


def test_the_test_is_paired_by_seed():
    """Seeds differ far more than methods do, yet a steady gap of one point is found."""
    records = seeded("a", [50, 60, 70]) + seeded("steady", [49, 59.1, 68.9])
    records += seeded("erratic", [55, 40, 70]) + seeded("once", [10])
    assert [row[:2] for row in shown(records)] == [
        ("1", "a"),
        ("2", "steady"),
        ("≈ 3", "erratic"),
        ("4", "once"),
    ]


def test_accuracies_are_tested_as_logits_and_the_gap_has_its_interval():
    """In points, the noisy row could not be told from the first, and the steady one could."""
    leader, noisy = [99.9, 99.92, 99.88, 99.9, 100], [99, 98, 85, 97, 98]
    assert ttest_rel(leader, noisy).pvalue > 0.05
    records = seeded("a", leader) + seeded("noisy", noisy) + seeded("b", [99.5] * 4 + [100])
    [table] = make_tables(records)
    assert [row[:2] + row[3:4] for row in cells(table)] == [
        ["#", "Method", "Gap"],
        ["1", "a", ""],
        ["2", "b", "-0.32 ± 0.22"],
        ["3", "noisy", "-4.52 ± 7.24"],
    ]
    assert [accuracy_logit(100, 50), -accuracy_logit(0, 50)] == pytest.approx([math.log(99)] * 2)


def places(records):
    return {
        table.title.removeprefix("d, Class-IL (p)"): [row[:2] for row in cells(table)[1:]]
        for table in make_tables(records)
    }


def test_only_like_memories_and_networks_are_ranked_together():
    def replay(accuracy, **parameters):
        return record("replay", accuracy, parameters=parameters)

    records = [replay(60, memory=200), replay(90, memory=2000), record("som", 70)]
    records.append(record("plugin", 50, costs={"stored_samples": 198}))
    assert places(records) == {
        ", memory 200": [["1", "som"], ["2", "replay"], ["3", "plugin"]],
        ", memory 2000": [["1", "replay"], ["2", "som"]],
    }
    networks = [replay(60, memory=9, network="mlp"), replay(90, memory=9, network="conv")]
    assert list(places(networks)) == [", network conv", ", network mlp"]
    warming = record("pooled", 80, costs={"stored_samples": 99, "buffered_samples": 500})
    assert list(places([records[0], warming])) == [""]


def test_extra_passes_and_an_unknown_memory_are_shown_and_not_ranked():
    costs = {"a": {"passes": 3}, "b": {"stored_samples": None}, "c": {"passes": 2}, "d": {}}
    usual = {"passes": 1, "stored_samples": 0}
    [table] = make_tables([record(name, costs=usual | own) for name, own in costs.items()])
    columns = [cells(table)[0].index(name) for name in ("#", "Stored", "Passes", "Notes")]
    assert [[row[column] for column in columns] for row in cells(table)[1:]] == [
        ["1", "0", "2", "rereads"],
        ["1", "0", "1", ""],
        ["extra passes", "0", "3", "rereads"],
        ["unknown memory", "unknown", "1", ""],
    ]


def test_tuned_defaults_are_marked():
    text = to_markdown(make_tables([record("a", tuned_defaults=["rate"]), record("b")]))
    assert "| a† |" in text
    assert "| b |" in text
    assert "† has defaults that were tuned on this dataset" in text


@pytest.mark.parametrize(("imbalance", "is_shown"), [(1.3, False), (19, True)])
def test_balanced_accuracy_is_shown_where_classes_are_uneven(imbalance, is_shown):
    result = Result(scores={"accuracy": 95, "balanced_accuracy": 50}, costs={}, imbalance=imbalance)
    tables = make_tables([record().model_copy(update={"result": result})])
    assert ("| Balanced |" in to_markdown(tables)) == is_shown
    assert json.loads(to_json(tables))[0]["balanced_accuracy"] == 50


def test_scores_of_two_definitions_never_share_a_table():
    assert places([record("a", 90, scoring=1), record("b", 10)]) == {
        "": [["1", "b"]],
        ", mean over tasks": [["1", "a"]],
    }


def test_p_values_are_scipys_and_are_corrected_by_holm():
    one, other = [3, 5, 4, 9], [1, 5.5, 2, 6]
    found = paired_p_value(dict(enumerate([*one, 99])), dict(enumerate(other)))
    assert found == pytest.approx(ttest_rel(one, other).pvalue)
    assert holm([0.04, 0.016, 0.024]) == [True, True, True]  # Under 0.05 / 3, / 2 and / 1.
    assert holm([0.04, 0.016, 0.026]) == [False, True, False]


def test_beside_a_tuned_row_defaults_have_no_rank():
    search = Search(grid={}, seeds=1, fingerprint="", score=1)
    records = [record("a", 90), record("b", 50, search=search)]
    assert [row[:2] for row in shown(records)] == [("1", "b (tuned)"), ("untuned", "a")]
    assert make_tables(records[:1], only_tuned=True)[0].rows[0].rank is None


def test_a_later_search_replaces_an_earlier_one_whatever_their_scores():
    search = Search(grid={"rate": [1, 2]}, seeds=1, fingerprint="", score=1)
    records = [record("a", 90 / rate, search=search, parameters={"rate": rate}) for rate in (1, 2)]
    assert [(row[0], row[2]) for row in shown(records)] == [("1", "45.00"), ("replaced", "90.00")]


def test_times_of_different_machines_are_told_apart_and_never_averaged():
    records = [record("a", 3), record("b", 2), record("c", 1, processor="q")]
    records += [record("mixed", 0, seed=n, seeds=2, processor="pq"[n]) for n in range(2)]
    [table] = make_tables(records)
    times = [row[cells(table)[0].index("Train")] for row in cells(table)[1:]]
    assert times == ["2.00 s [1]", "2.00 s [1]", "2.00 s [2]", "-"]
    assert r"\[2\] q" in to_markdown([table])


def test_latex_keeps_names_as_text():
    latex = to_latex(make_tables(seeded(r"a_b & 5% \input{x}", [49, 50, 51])))
    assert r"1 & a\_b \& 5\% \textbackslash{}input\{x\} & 50.00 $\pm$ 2.48 &" in latex


def test_the_newest_record_wins_in_any_order():
    old, new = record("a", 90), record("a", 40)
    assert shown([old, new]) == shown([new, old]) == [("1", "a", "40.00", "1")]


def test_other_versions_parameters_or_data_never_share_a_row():
    versions = [record("a", 2, version=2), record("a", 1)]
    assert [row[1] for row in shown(versions)] == ["a (v2)", "a (v1)"]
    rates = [record("a", rate, parameters={"rate": rate, "same": 0}) for rate in (0.2, 0.1)]
    assert [row[1] for row in shown(rates)] == ["a (rate=0.2)", "a (rate=0.1)"]
    tables = make_tables([record(), record(fingerprint="0" * 16)])
    assert [table.title[-13:] for table in tables] == ["data 00000000", "data ffffffff"]


@pytest.mark.parametrize(
    "name", ["a|b", "<b>x</b>", "*a* _b_ `c`", "[a](b)", "&lt;", "a\\", "=1+1"]
)
def test_names_stay_text(name):
    tables = make_tables([record(name)])
    tokens = MarkdownIt().enable("table").parse(to_markdown(tables))
    inline = [[(part.type, part.content) for part in token.children or []] for token in tokens]
    assert [("text", name)] in inline
    [row] = csv.DictReader(to_csv(tables).splitlines())
    assert row["method"] == ("'=1+1" if name == "=1+1" else name)
    assert (row["seeds"], row["accuracy"], row["train_seconds"]) == ("1", "50.0", "2.0")
