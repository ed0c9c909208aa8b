import re
import sys
from pathlib import Path

import pytest

from dendsom_avalanche import run_suite

ROOT = Path(__file__).parents[2]
GUIDE = re.findall("```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)


def test_a_new_plugin_installs_passes_its_test_and_is_ranked_with_no_edit(
    dendsom, dendsom_process, capsys
):
    assert "pip install" in dendsom("new-plugin My_idea-2").stdout
    offline = "--no-deps --no-build-isolation --no-index --target ."
    pip = dendsom_process.start(f"install {offline} ./My_idea-2", "pip")
    output = pip.communicate()
    assert pip.returncode == 0, output
    with dendsom.activated():
        assert (
            pytest.main(["-s", "-pno:cacheprovider", "-pno:faulthandler", "My_idea-2/tests"]) == 0
        )
    assert "1 passed" in capsys.readouterr().out
    assert "Warning" not in dendsom("run --method My_idea-2 --scenario class").stderr
    assert "| 1 | My_idea-2 | 9" in (dendsom.folder / "results/leaderboard.md").read_text()
    assert "is taken" in dendsom("new-plugin My_idea-2", status=2).stderr


def test_a_new_gradient_method_is_built_and_searched_as_the_baselines_are(dendsom):
    dendsom("new-plugin mine --kind gradient")
    file = "mine/dendsom_mine/__init__.py"
    assert "FAIL" not in dendsom(f"check {file} --set batch_size=16").stdout
    flags = f"--method {file} --method online-replay --scenario class"
    dendsom(f"run {flags} --set batch_size=16 --set learning_rate=0.001")
    mine, baseline = (record.result for record in dendsom.records())
    assert mine.accuracy_matrix == baseline.accuracy_matrix
    assert mine.costs["stored_samples"] == baseline.costs["stored_samples"] == 144
    assert "Runs: 24 to do" in dendsom(f"run {flags} --tune --dry-run").stderr


def test_an_edit_to_a_network_changes_the_keys_of_the_runs_that_use_it(dendsom):
    for width, count in ("64", 2), ("32", 1):
        (dendsom.folder / "tiny.py").write_text(GUIDE[1].replace("64", width))
        flags = "--method naive --method slda --scenario class --plugin tiny.py --set network=tiny"
        assert f"Runs: {count} to do" in dendsom(f"run {flags}").stderr


@pytest.mark.parametrize(
    ("name", "message"), [("../up", "letters, digits and hyphens"), ("mine", "exists already")]
)
def test_a_new_plugin_overwrites_nothing(dendsom, name, message):
    (dendsom.folder / "mine").mkdir()
    assert message in dendsom(f"new-plugin {name}", status=2).stderr
    assert [path.name for path in dendsom.folder.rglob("*")] == ["mine"]


def test_the_examples_of_the_guide(dendsom, capsys):
    *plugins, test, notebook = GUIDE
    names = [re.match(r"# (\w+\.py)", source)[1] for source in plugins]
    for name, source in zip(names, plugins, strict=True):
        (dendsom.folder / name).write_text(source)
    guide = (ROOT / "docs/plugins.md").read_text().replace("\\\n", "")
    dendsom(re.search("^dendsom (run .*--plugin .*)", guide, re.MULTILINE)[1])
    rows = dendsom.rows()
    assert {row["method"] for row in rows} == {"ace", "naive-bayes", "sgd"}
    for row in rows:
        assert row["dataset"] == "wine"
        assert float(row["worst_task"]) <= float(row["accuracy"])

    script = f"{test}\ntest_naive_bayes()\n{notebook}\nassert table.accuracy.min() > 75"
    with dendsom.activated():
        exec(script, {})
    assert "naive-bayes" in capsys.readouterr().out


def test_check_passes_an_avalanche_strategy_and_names_a_fault(dendsom):
    (dendsom.folder / "sgd.py").write_text(GUIDE[3])
    assert dendsom("check sgd.py").stdout.count("ok  ") == 24
    done = dendsom("check sgd.py --set learning_rate=1e30", status=1)
    assert "FAILED  sgd runs (class): FloatingPointError: the model diverged" in done.stdout
    assert "Traceback" in done.stderr


def test_a_diverged_model_is_a_failure_and_not_a_score(dendsom):
    done = dendsom("run --method naive --scenario class --set learning_rate=1e30", status=1)
    assert "the model diverged" in done.stderr
    assert dendsom.rows()[0]["accuracy"] == ""


def test_a_plugin_that_takes_a_name_is_set_aside(dendsom, faulty):
    source = (dendsom.folder / "faulty.py").read_text()
    dendsom.install("usurper", source.replace('name="faulty"', 'name="k-means"'))
    output = dendsom("run --method k-means --scenario regular").stderr
    assert "of usurper was not loaded: the clusterer name 'k-means' is taken by dendsom" in output


@pytest.mark.parametrize(
    ("source", "message"),
    [("1 +", "SyntaxError"), ("def dendsom_methods(): ...", "missing its @hookimpl")],
)
def test_a_file_that_was_asked_for_must_load(dendsom, source, message):
    (dendsom.folder / "mine.py").write_text(source)
    assert re.search(f"mine.py: .*{message}", dendsom("run --method mine.py", status=2).stderr)


def test_a_notebook_sees_each_edit_of_a_file(dendsom, faulty, real_workers, monkeypatch):
    monkeypatch.chdir(dendsom.folder)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(seeds=2):
        return run_suite(methods=Path("faulty.py"), scenarios="regular", seeds=seeds).iloc[0]

    file, helper = Path("faulty.py"), Path("faulty_helper.py")
    helper.write_text("CLUSTERS = 5")
    file.write_text(
        "import faulty_helper\n" + file.read_text().replace("(5", "(faulty_helper.CLUSTERS")
    )
    assert run().clusters == run().clusters == 5
    assert len(dendsom.records()) == 2
    helper.write_text("CLUSTERS = 12")
    assert run(seeds=1).clusters == 12  # The other seed is stale, and is not averaged in.
    file.write_text(file.read_text().replace("randint(", "randint(0 * "))
    assert "ValueError" in run().errors[0]


def test_a_plugin_that_raises_while_the_suite_is_planned_is_named(dendsom, faulty):
    file = dendsom.folder / "faulty.py"
    file.write_text(file.read_text().replace("parameters=", "defaults=len, parameters="))
    assert "error: the clusterer faulty of faulty.py failed: TypeError" in dendsom(faulty, 2).stderr
