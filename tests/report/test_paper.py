"""A paper's table and plots, from records whose figures can be worked out by hand."""

import csv
import shutil
import subprocess
from itertools import product

import numpy as np
import pytest

from dendsom_avalanche import load_predictions, paper_table, plot_confusion, plot_curve, plot_sweep
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.records import Search
from dendsom_avalanche.runner.store import Store
from tests.factories import record


@pytest.fixture
def add(tmp_path):
    """Stores a row with one accuracy for each seed."""

    def add(method, accuracies, setting=None, forgetting=None, **entry):
        for seed, accuracy in enumerate(accuracies):
            made = record(method, accuracy, seed=seed, seeds=len(accuracies), **entry)
            run = made.run.model_copy(
                update={"setting": made.run.setting.model_copy(update=setting)}
            )
            if made.result:
                made.result.scores.update(forgetting=forgetting, own=accuracy)
                made.result.accuracy_matrix[:] = [[100, 0], [accuracy - 10, accuracy + 10]]
            Store(tmp_path).append(made.model_copy(update={"run": run}))

    return add


@pytest.fixture
def memories(add, tmp_path):
    for memory, scores in {
        1000: ([80, 82, 84], [70] * 3),
        200: ([50, 51, 52], [60, 61, 65]),
    }.items():
        for method, accuracies in zip(("er", "my_$"), scores, strict=True):
            options = {"parameters": {"memory": memory}, "changed": ["memory"]}
            add(method, accuracies, forgetting=100 - accuracies[0], **options)
    add("som", [55, 55, 58], forgetting=5)
    add("joint", [90, 90, 90], bound=True)
    return tmp_path


def test_methods_by_memories(memories):
    assert paper_table(memories, format="md", methods=["joint", "som", "er", "my_$"]) == (
        "| Method | Memory 200 | Memory 1000 |\n"
        "| --- | ---: | ---: |\n"
        "| som | 56.0 ± 1.7 | 56.0 ± 1.7 |\n"
        "| er | 51.0 ± 1.0 | **82.0** ± 2.0 |\n"
        "| my\\_\\$ | **62.0** ± 2.6 | 70.0 ± 0.0 |\n"
        "| joint | 90.0 ± 0.0 | 90.0 ± 0.0 |\n\n"
        "Accuracy: d, Class-IL, one pass. Mean ± standard deviation over 3 seeds. The best mean of "
        "each column is in bold. The last row is a reference.\n"
    )


def test_the_best_depends_on_the_measure_and_intervals_are_students(memories):
    measures = ["accuracy", "forgetting", "own", "own:min"]
    text = paper_table(
        memories, measures=measures, where={"memory": 1000}, spread="interval", format="csv"
    )
    rows = {row[0]: row[1:] for row in csv.reader(text.splitlines())}
    assert float(rows["er"][1]) == pytest.approx(4.303 * 2 / 3**0.5, abs=1e-3)
    assert rows["er"][2::3] == ["best", "", "", ""]
    assert rows["som"][2::3] == ["", "best", "", "best"]


def test_settings_are_never_mixed_in_a_cell(add, tmp_path):
    for scenario, fingerprint, accuracy in ("class", "a", 10), ("task", "a", 20), ("task", "b", 30):
        add("m", [accuracy], {"scenario": scenario}, fingerprint=fingerprint)
    add("m", [99], {"scored_on": "validation"})
    header, _, row, *_ = paper_table(tmp_path, columns="dataset", format="md").splitlines()
    assert header == "| Method | d, Task-IL, Data a | d, Task-IL, Data b | d, Class-IL, Data a |"
    assert row == "| m | 20.0 | 30.0 | 10.0 |"


def test_a_method_without_the_columns_parameter_stays_in_its_own_benchmark(add, tmp_path):
    add("lda", [99], {"options": {"tasks": 2}})
    for memory in 50, 200:
        add("er", [80], {"options": {"tasks": 5}}, parameters={"memory": memory})
    lines = paper_table(tmp_path, columns="memory", format="md").splitlines()
    assert {"| er | 80.0 | 80.0 | - |", "| lda | - | - | 99.0 |"} < {*lines}


def test_a_swept_value_is_one_row_even_where_it_is_the_default(add, tmp_path):
    for (scenario, default), rate in product({"task": 1, "class": 2}.items(), (1, 2)):
        changed = ["rate"] * (rate != default)
        add("m", [rate], {"scenario": scenario}, parameters={"rate": rate}, changed=changed)
    lines = paper_table(tmp_path, format="md", digits=0).splitlines()
    assert sorted(lines[2:4]) == ["| m (rate=1) | 1 | 1 |", "| m (rate=2) | **2** | **2** |"]


def test_validation_data_is_named_and_no_chosen_method_is_dropped(add, tmp_path):
    add("tried", [50], {"scored_on": "validation"})
    assert "On validation data." in paper_table(tmp_path, caption="Mine")
    add("tested", [60])
    with pytest.raises(InputError, match="tried has no runs in the chosen settings"):
        paper_table(tmp_path, methods=["tested", "tried"])


def test_an_encoder_is_named_even_if_the_dataset_implies_it(add, tmp_path):
    add("m", [10], {"dataset": "a"})
    add("m", [20], {"dataset": "b", "features": "vit"})
    assert paper_table(tmp_path, format="md").startswith("| Method | a, no encoder | b, vit |")


def test_unranked_failed_and_replaced_rows_are_never_the_best(add, tmp_path):
    search = Search(grid={"rate": [1, 2]}, seeds=1, fingerprint="v", score=0)
    for rate, accuracy in (1, 80), (2, 40):
        add("tuned", [accuracy], parameters={"rate": rate}, search=search)
    add("other", [30], search=search)
    add("plain", [90], tuned_defaults=["rate"])
    add("broken", [95, None])
    text = paper_table(tmp_path, format="md", rename={"tuned": "Ours"})
    for line in "| Ours | **40.0** |", "| plain† | (90.0) |", "| broken | failed |", "(untuned)":
        assert line in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(memories, add):
    add("[odd]#&~^\\", [1, 2, 3], tuned_defaults=["x"])
    table = paper_table(memories, measures=["accuracy", "forgetting"], caption="100% {of} it_all")
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (memories / "t.tex").write_text(rf"{start}{table}\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "t.tex"]
    assert subprocess.run(command, cwd=memories, capture_output=True).returncode == 0
    assert "Overfull" not in (memories / "t.log").read_text("latin-1")


def test_the_latex_has_its_marks_and_escapes_users_text(memories):
    table = paper_table(memories, measures=["accuracy", "forgetting"], caption="5%", label="tab:x")
    for part in r"\caption{5\%.", r"\label{tab:x}", r"\multicolumn{2}{c}{Memory 200}":
        assert part in table
    assert r"my\_\$ & $\mathbf{62.0} \pm 2.6$" in table


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "memroy"}, "did you mean 'memory'"),
        ({"measures": "acuracy"}, "did you mean 'accuracy'"),
        ({"methods": "sum"}, "did you mean 'som'"),
        ({"where": {"memory": 5}}, "no run has memory 5; there are 1000, 200"),
        ({"label": "a}b"}, "a label has letters"),
        ({"spread": "sem"}, "unknown spread"),
        ({"rename": {"er": "som"}}, "two rows the same name"),
        ({"rename": {"sum": "SOM"}}, "did you mean 'som'"),
        ({"measures": "per-class"}, "has no predictions here"),
    ],
)
def test_a_wrong_choice_is_named(memories, options, message):
    with pytest.raises(InputError, match=message):
        paper_table(memories, **options)


def lines(ax):
    return {line.get_label(): np.asarray(line.get_data(), float).tolist() for line in ax.lines}


def test_a_sweep_has_a_line_for_each_method_and_a_level_for_those_without_the_parameter(memories):
    [ax] = (figure := plot_sweep(memories, parameter="memory")).axes
    assert lines(ax)["er"] == [[200, 1000], [51, 82]]
    assert lines(ax)["som"][1] == [56, 56]
    assert (ax.get_xscale(), ax.get_yscale()) == ("linear", "linear")
    band = next(each for each in ax.collections if each.get_paths()[0].vertices[:, 1].max() == 84)
    assert band.get_paths()[0].vertices[:, 1].min() == 50
    assert len({text.get_text() for text in figure.legends[0].get_texts()}) == 4


def test_curves_have_a_panel_for_each_setting(memories):
    small, large = plot_curve(memories, methods=["er", "som"]).axes
    assert (small.get_title(), large.get_title()) == ("memory 200", "memory 1000")
    assert lines(large) == {"er": [[1, 2], [100, 82]], "som": [[1, 2], [100, 56]]}


def test_from_a_sweep_of_memories_to_tables_plots_and_predictions(dendsom, digits):
    dendsom(
        "run --scenario class --method online-replay --method ncm --sweep memory=20,50 "
        "--seeds 2 --set batch_size=64"
    )
    assert len(dendsom.records()) == 6
    dendsom("table --columns memory --rename ncm=NCM --out t.tex")
    assert "NCM" in (dendsom.folder / "t.tex").read_text()
    for plot in "curve", "sweep --parameter memory", "confusion --method ncm":
        dendsom(f"plot {plot} --out p.pdf")
        assert b"Type3" not in (dendsom.folder / "p.pdf").read_bytes()
    refusal = dendsom("plot confusion --method online-replay", status=2).stderr
    assert "--where memory=20" in refusal

    results = dendsom.folder / "results"
    frame = load_predictions(results, methods="ncm").query("seed == 0")
    assert sorted(frame.label.astype(int)) == sorted(digits.test_y)
    assert 100 * (frame.label == frame.prediction).mean() == pytest.approx(
        dendsom.accuracies()["ncm", "class"]
    )
    threes = 100 * (frame.prediction[frame.label == "3"] == "3").mean()
    [row] = csv.DictReader(
        dendsom("table --measure per-class --method ncm --format csv").stdout.splitlines()
    )
    assert float(row["digits, 3"]) == pytest.approx(threes)
    assert plot_confusion(results, methods="ncm").axes[0].images[0].get_array()[
        3, 3
    ] == pytest.approx(threes)
    dendsom("publish results --out page")
    assert not list(dendsom.folder.glob("page/**/*.npz"))
