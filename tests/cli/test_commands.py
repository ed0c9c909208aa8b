import re
from pathlib import Path

import pytest

from dendsom_avalanche.runner.store import read_records

EXAMPLE = (Path(__file__).parents[2] / "plugins/nearest-mean/dendsom_nearest_mean.py").read_text()
SOMS = ["dendsom", "som", "rsom", "dynamic-competitive", "dynamic-som", "dynamic-gng", "pooled-som"]
BASELINES = ["naive", "joint", "ewc", "si", "lwf", "replay"]


def imported(done):
    return set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))


def test_the_default_run_is_sensible_repeatable_and_resumed(dendsom, dendsom_process):
    done = dendsom("run")
    assert "Warning" not in done.stderr
    assert done.stderr.count("Using the CPU") == 1
    assert "digits, Class-IL" in done.stdout
    assert (dendsom.folder / "results/leaderboard.md").read_text() == dendsom(
        "leaderboard results"
    ).stdout

    accuracy = dendsom.accuracies()
    for method in SOMS + BASELINES:
        assert accuracy[method, "task"] > (85 if method.startswith("dynamic") else 90)
        assert accuracy[method, "domain"] > 70
    for method in [*SOMS, "joint", "replay"]:
        assert accuracy[method, "class"] > 65
    assert accuracy["naive", "class"] < 35

    assert "Runs: 0 to do" in dendsom("run").stderr

    methods = "--method replay --method si --method dendsom"
    assert (
        "Warning" not in dendsom_process(f"run --out other --jobs 2 --threads 2 {methods}").stderr
    )
    matrices = {
        r.run.key: r.result.accuracy_matrix for r in read_records([dendsom.folder / "results"])
    }
    others = list(read_records([dendsom.folder / "other"]))
    assert len(others) == 9
    assert all(r.result.accuracy_matrix == matrices[r.run.key] for r in others)


@pytest.mark.parametrize("command", ["--help", "run --help", "list", "leaderboard ."])
def test_light_commands_import_nothing_heavy(dendsom_process, command):
    status = 2 if command == "leaderboard ." else 0
    modules = imported(dendsom_process(command, status, PYTHONPROFILEIMPORTTIME="1"))
    assert "typer" in modules
    assert not modules & {"torch", "numba", "avalanche"}


def test_planning_a_gradient_free_method_does_not_import_torch(dendsom_process):
    done = dendsom_process("run --method som --dry-run", PYTHONPROFILEIMPORTTIME="1")
    assert "typer" in imported(done)
    assert "torch" not in imported(done)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --method ewcc", "unknown method 'ewcc'; did you mean 'ewc'?"),
        ("run --set dendsom.patch_size=12", "patch_size 12x12 is larger than the 8x8 image"),
        ("run --set smoothing=0 --set smoothing=1", "use --sweep smoothing=A,B"),
        ("run --set smoothing", "--set takes NAME=VALUE"),
        ("run --device cuda", "cannot use the device 'cuda': CuPy"),
        ("run absent.toml", "cannot read the suite absent.toml"),
        ("leaderboard absent", "absent does not exist"),
        ("leaderboard . --format cvs", "did you mean 'csv'?"),
    ],
)
def test_bad_input_is_one_line_before_any_training(dendsom, arguments, message):
    [line] = dendsom(arguments, status=2).stderr.splitlines()
    assert message in line
    assert not (dendsom.folder / "results").exists()


def test_a_plugin_runs_beside_a_broken_one_and_an_edit_makes_it_stale(dendsom):
    dendsom.install("example", EXAMPLE)
    dendsom.install("broken", "raise OSError('no luck')")
    assert "nearest-mean" in dendsom("list").stdout
    assert "of broken was not loaded: OSError: no luck" in dendsom("list --strict", 2).stderr

    command = "run --method nearest-mean --method som --scenario class"
    assert "warning: plugin 'broken'" in dendsom(command).stderr
    assert dendsom.accuracies()["nearest-mean", "class"] > 85

    dendsom.install("example", EXAMPLE.replace("return -pairwise", "return 1 / 0 - pairwise"))
    for _ in range(2):  # A failure is tried again.
        done = dendsom(command, status=1)
        assert "Runs: 1 to do, 1 already done" in done.stderr
        assert "nearest-mean, seed 0, failed: ZeroDivisionError" in done.stdout


def test_budgets_and_protocols_never_share_a_table(dendsom):
    dendsom("run --method naive --scenario class --budget 3")
    done = dendsom(
        "run --method som --method ewc --method si --scenario class --protocol blurry --tune"
    )
    assert done.stderr.count("Skipping") == 1
    assert "Skipping ewc, si on digits, class: it needs task boundaries" in done.stderr
    assert "som (tuned" in done.stdout
    tables = re.findall("^## (.*)", dendsom("leaderboard results").stdout, re.MULTILINE)
    assert [title.rpartition(")")[2] for title in tables] == [
        "",
        ", on validation data",
        ", 3 steps a task",
    ]


def test_dendsom_reaches_its_published_accuracy_on_mnist(dendsom, shared):
    dendsom(
        "run --dataset mnist --method dendsom --scenario class", DENDSOM_DATA=str(shared / "data")
    )
    assert dendsom.accuracies()["dendsom", "class"] > 92.2


def test_on_cora_image_methods_are_skipped_and_the_default_gain_works(dendsom, shared):
    command = "run --dataset cora --method dendsom --method dynamic-gng --scenario task"
    done = dendsom(command, DENDSOM_DATA=str(shared / "data"))
    assert "Skipping dendsom on cora, task: it needs images" in done.stderr
    assert dendsom.accuracies()["dynamic-gng", "task"] > 60
