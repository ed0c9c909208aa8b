from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

from dendsom_avalanche.api.publishing import publish
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.records import Search
from dendsom_avalanche.report.figures import draw_table
from dendsom_avalanche.report.tables import make_tables
from dendsom_avalanche.runner.store import Store, read_records
from tests.factories import record

TUNED = Search(grid={}, seeds=1, fingerprint="", score=1)
REPORTED = """
[[reported]]
dataset = "d"
scenario = "class"
protocol = "p"
source = "its authors"
accuracy = { a = 71.5 }
"""


@pytest.fixture
def blank_figures(monkeypatch):
    """Skip the drawing, which takes most of the time, in tests of a page's text and files."""
    monkeypatch.setattr("dendsom_avalanche.report.page.draw_table", lambda _: Figure((1, 1)))


def write_records(path, *records):
    store = Store(path)
    for each in records:
        store.append(each)
    return path


def test_a_contributor_adds_records_and_none_is_lost_or_doubled(tmp_path):
    page, search = tmp_path / "page", record("searching")
    setting = search.run.setting.model_copy(update={"scored_on": "validation"})
    search = search.model_copy(update={"run": search.run.model_copy(update={"setting": setting})})
    first = write_records(tmp_path / "first", record("a", 70, search=TUNED), search)
    second = write_records(
        tmp_path / "second", record("$b|$", 80), record("c", None, processor="q")
    )
    publish([first], page)
    (page / "page.toml").write_text(REPORTED)
    for sources in ([first, second], [second], []):
        text = publish(sources, page).read_text()
    kept = {each.run.entry.method: each.machine["processor"] for each in read_records([page])}
    assert len(list(read_records([page]))) == 3
    assert kept["a"] == "p"
    assert "| a | ★70.0 |\n| \\$b\\|\\$ | (80.0) |\n| c | failed |" in text
    assert "| 1 | a | 70.00 | 71.50 |" in text
    assert "searching" not in text
    [figure] = page.glob("figures/*")
    assert f"(figures/{figure.name})" in text


@pytest.mark.usefixtures("blank_figures")
def test_a_trial_does_not_displace_a_published_row_unasked(tmp_path):
    readme = publish([write_records(tmp_path / "good", record(search=TUNED))], tmp_path / "page")
    before, later = (
        readme.read_text(),
        write_records(tmp_path / "later", record(search=TUNED, seeds=2)),
    )
    with pytest.raises(InputError, match="--replace"):
        publish([later], readme.parent)
    assert publish([], readme.parent).read_text() == before
    assert publish([later], readme.parent, replace=True).read_text() != before


@pytest.mark.usefixtures("blank_figures")
def test_the_overview_has_a_methods_latest_version_and_not_its_best(tmp_path):
    records = record("a", 90, search=TUNED), record("a", 60, search=TUNED, version=2)
    text = publish([write_records(tmp_path / "runs", *records)], tmp_path / "page").read_text()
    assert "| a | ★60.0 |" in text


@pytest.mark.usefixtures("blank_figures")
def test_the_overview_says_what_sets_a_row_apart(tmp_path):
    def tuned(method, accuracy, **fixed):
        return record(method, accuracy, search=TUNED, parameters=fixed, changed=list(fixed))

    records = tuned("a", 60, memory=200), tuned("a", 90, memory=2000), tuned("b", 70, size=4)
    text = publish([write_records(tmp_path / "runs", *records)], tmp_path / "page").read_text()
    assert "| Method | p d Class-IL, memory 200 | p d Class-IL, memory 2000 |" in text
    assert "| b (size=4) | ★70.0 | 70.0 |\n| a | 60.0 | ★90.0 |" in text


@pytest.mark.usefixtures("blank_figures")
def test_named_datasets_lead_and_a_table_that_ranks_few_is_linked_but_not_in_the_overview(tmp_path):
    def on(dataset, **details):
        base = record(**details)
        setting = base.run.setting.model_copy(update={"dataset": dataset})
        run = base.run.model_copy(update={"setting": setting, "key": f"{dataset}{base.run.key}"})
        return base.model_copy(update={"run": run})

    methods = {"a": "xyz", "[b]": "x", "c": "xy"}
    records = [on(data, method=m, search=TUNED) for data, names in methods.items() for m in names]
    runs = write_records(tmp_path / "runs", *records)
    (tmp_path / "page.toml").write_text('datasets = ["c"]')
    text = publish([runs], tmp_path).read_text()
    assert "| Method | p c Class-IL | p a Class-IL |\n" in text
    assert "- Tables of p \\[b\\]: [Class-IL](#b-class-il-p)\n" in text
    assert "\n## \\[b\\], Class-IL (p)\n" in text


@pytest.mark.parametrize("accuracies", [[25, 33], [99.7], [0], [100], [60]])
def test_an_accuracy_axis_shows_two_ticks_however_close_the_scores(accuracies):
    [table] = make_tables([record(f"m{accuracy}", accuracy) for accuracy in accuracies])
    for panel in draw_table(table).axes:
        low, high = panel.get_ylim()
        assert sum(low <= tick <= high for tick in panel.get_yticks()) >= 2
        assert high < 101


def test_the_names_of_points_in_one_place_do_not_hide_each_other():
    [table] = make_tables([record(f"method {n}") for n in range(4)], only_tuned=True)
    figure = draw_table(table)
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for panel in figure.axes for label in panel.texts]
    assert len(boxes) >= 4
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


@pytest.mark.usefixtures("blank_figures")
def test_only_the_pages_own_old_figures_are_removed(tmp_path):
    page = publish([write_records(tmp_path / "one", record())], tmp_path / "page").parent
    [old] = page.glob("figures/*")
    (page / "figures/mine.png").touch()
    publish([write_records(tmp_path / "two", record(accuracy=None, version=0))], page)
    assert old.exists()
    for file in page.glob("records/*"):
        file.unlink()
    publish([tmp_path / "two"], page)
    assert [file.name for file in page.glob("figures/*")] == ["mine.png"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("README.md", "mine", "would be lost"),
        ("page.toml", "titel = 'x'", "titel: Extra inputs"),
        ("page.toml", "title =", "cannot read"),
    ],
)
def test_faults_are_named_and_nothing_is_written(tmp_path, name, text, message):
    source, page = write_records(tmp_path / "source", record()), tmp_path / "page"
    page.mkdir()
    (page / name).write_text(text)
    with pytest.raises(InputError, match=message):
        publish([source], page)
    assert [(file.name, file.read_text()) for file in page.iterdir()] == [(name, text)]


def test_the_committed_leaderboard_is_what_its_records_give(tmp_path, monkeypatch):
    # Every figure is still drawn, but only their names are compared, so PNG output is skipped.
    monkeypatch.setattr("dendsom_avalanche.report.page.as_bytes", lambda *_: b"")
    committed = Path(__file__).parents[2] / "leaderboard"
    (tmp_path / "page.toml").write_bytes((committed / "page.toml").read_bytes())
    publish([committed / "records"], tmp_path)
    for name in ("README.md", "leaderboard.tex"):
        assert (tmp_path / name).read_text() == (committed / name).read_text(), "dendsom publish"
    ours, theirs = (pd.read_csv(folder / "leaderboard.csv") for folder in (tmp_path, committed))
    pd.testing.assert_frame_equal(ours, theirs)
    figures = [sorted(f.name for f in folder.glob("figures/*")) for folder in (tmp_path, committed)]
    assert figures[0] == figures[1]
