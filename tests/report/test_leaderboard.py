import csv
import json

import pytest
from markdown_it import MarkdownIt

from dendsom_avalanche.report.cells import cells
from dendsom_avalanche.report.formats import to_csv, to_json, to_markdown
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
        ("bound", "top", "100.00", "1"),
        ("", "broken", "failed", "1 of 2"),
        ("", "gap", "incomplete", "1 of 2"),
    ]
    assert "- broken, seed 1, failed: it broke" in to_markdown(make_tables(records))
    assert json.loads(to_json(make_tables(records)))[-1]["accuracy"] is None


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
