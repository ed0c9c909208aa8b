"""What a researcher sees of a method while it runs, and what its run leaves behind."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dendsom_avalanche import run_suite
from dendsom_avalanche.api import progress
from dendsom_avalanche.experiments.options import Status
from dendsom_avalanche.runner import attempt, execute, rescoring

METHOD = """
import os, time
from pathlib import Path
from dendsom_avalanche.registry import hookimpl
from dendsom_avalanche.strategies import GradientStrategy, gradient_method

class Mine(GradientStrategy):
    def _before_training_exp(self, **kwargs):
        task = self.clock.train_exp_counter + 1
        print("starting task", task)
        os.write(2, b"from C\\n")
        (self.context.folder / "own.jsonl").write_text("{}\\n")
        with open("started", "a") as log:
            log.write(str(task))
        if task == 2 and Path("stop").exists():
            breakpoint()
        if Path("missing").exists():
            open("nowhere.txt")
        if Path("slow").exists():
            time.sleep({1: 2.1, 2: 1, 3: 1000}[task])
        super()._before_training_exp(**kwargs)

@hookimpl
def dendsom_methods():
    yield gradient_method(name="mine", strategy=Mine)
"""
RUN = "run --method mine.py --scenario class"


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "mine.py").write_text(METHOD)


def started(dendsom):
    return file.read_text() if (file := dendsom.folder / "started").exists() else ""


def test_what_a_run_prints_and_writes_is_in_its_own_folder(dendsom, caplog):
    done = dendsom(f"{RUN} --method ncm")
    [log] = dendsom.folder.glob("results/runs/*/log.txt")
    assert log.read_text() == "".join(f"starting task {n}\nfrom C\n" for n in range(1, 6))
    assert log.with_name("own.jsonl").exists()
    assert f"notices are in {log.relative_to(dendsom.folder)}" in done.stderr
    assert "starting" not in done.stdout + done.stderr
    assert len(dendsom.rows()) == 2
    assert not caplog.text  # The method's .jsonl is not taken for records.


def test_debug_shows_prints_repeats_finished_runs_and_records_nothing(dendsom):
    dendsom(RUN)
    before = dendsom.records()
    done = dendsom(f"{RUN} --debug")
    assert "starting task 5" in done.stdout
    assert f"{before[0].result.primary_score:.2f}" in done.stdout
    assert dendsom.records() == before


def test_debug_stops_at_a_breakpoint_and_shows_tracebacks(dendsom, monkeypatch):
    (dendsom.folder / "stop").touch()
    stops = []
    monkeypatch.setattr(
        sys, "breakpointhook", lambda: stops.append(sys._getframe(1).f_locals["task"])
    )
    dendsom(f"{RUN} --debug")
    assert stops == [2]
    (dendsom.folder / "missing").touch()
    assert 'open("nowhere.txt")' in dendsom(f"{RUN} --debug", status=2).stderr
    with dendsom.activated(), pytest.raises(FileNotFoundError):
        run_suite(methods="mine.py", scenarios="class", debug=True)
    assert "no --scheduler or --timeout" in dendsom(f"{RUN} --debug --timeout 9", status=2).stderr


def test_a_killed_run_shows_its_progress_and_resumes_in_its_third_task(
    dendsom, real_workers, monkeypatch
):
    def kill_in_task_3(self, lines):
        if lines and started(dendsom) == "123" and "task 3" in lines[0]:
            shown.append(lines[0])
            raise KeyboardInterrupt  # The workers are then killed.

    shown = []
    (dendsom.folder / "slow").touch()
    with monkeypatch.context() as patch:
        patch.setattr(progress.ProgressDisplay, "show", kill_in_task_3)
        dendsom(RUN, status=130)
    assert re.fullmatch(
        r"mine, class, seed 0: task 3 of 5, accuracy \d+\.\d, 0:00:\d\d left", *shown
    )
    (dendsom.folder / "slow").unlink()
    monkeypatch.setattr(execute, "LocalPool", lambda *_: execute.ThisProcess())
    dendsom(RUN)
    assert started(dendsom) == "123345"
    assert not list(dendsom.folder.glob(".cache/checkpoints-*/*"))

    (dendsom.folder / "stop").touch()
    monkeypatch.setattr(sys, "breakpointhook", lambda: None)
    with dendsom.activated():
        unbroken = run_suite(methods="mine.py", scenarios="class", debug=True)
    scores = dendsom.records()[0].result.scores
    assert {name: unbroken[name][0] for name in scores} == scores


def test_a_status_reads_as_one_line():
    assert str(Status(1, 5, 0, None, None, None)) == "task 1 of 5"
    expected = "task 2 of 5, step 30 of 1,200, accuracy 91.2, 1:01:05 left"
    assert str(Status(2, 5, 30, 1200, 91.23, 3665)) == expected


def test_a_log_gets_progress_now_and_then(dendsom, monkeypatch):
    assert "task 2 of 5" not in dendsom(f"{RUN} --debug").stderr
    monkeypatch.setattr(progress, "LOG_SECONDS", 0)
    assert (
        "Runs: 0 of 1 done.\n  mine, class, seed 0: task 2 of 5" in dendsom(f"{RUN} --debug").stderr
    )
    monkeypatch.setattr(attempt, "LOG_SECONDS", 0)
    dendsom(RUN)
    [log] = dendsom.folder.glob("results/runs/*/log.txt")
    assert "task 2 of 5, accuracy" in log.read_text()


def test_tensorboard_gets_the_tables_accuracy_for_any_method(dendsom, stream_of):
    ends = np.cumsum(list(map(len, stream_of("task").train))).tolist()
    command = "run --method naive --method ncm --scenario task"
    dendsom(command)
    plain = dendsom.accuracies()
    assert "2 to do" in dendsom(f"{command} --log tensorboard").stderr
    assert "0 to do" in dendsom(f"{command} --log tensorboard").stderr
    assert dendsom.accuracies() == plain
    for method in "naive", "ncm":
        [folder] = dendsom.folder.glob(f"results/runs/*-{method}-*")
        events = EventAccumulator(str(folder)).Reload()
        accuracies = [event.value for event in events.Scalars("test/accuracy")]
        assert [event.step for event in events.Scalars("test/accuracy")] == ends
        assert accuracies[-1] == pytest.approx(plain[method, "task"])
        assert ("train/loss" in events.Tags()["scalars"]) == (method == "naive")


CLASSIFIERS = """
from sklearn.naive_bayes import GaussianNB
from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import LearnerStrategy

class Opaque(GaussianNB):
    tree_ = None
    def partial_fit(self, X, y, classes):
        self.tree_ = object()
        return super().partial_fit(X, y, classes)

@hookimpl
def dendsom_methods():
    for name, kind in ("bayes", GaussianNB), ("opaque", Opaque):
        yield Method(name=name, build=lambda *_, k=kind: LearnerStrategy(k(), evaluator=None))
"""


def test_any_methods_weights_are_saved_or_it_is_said_that_they_cannot_be(dendsom, digits):
    (dendsom.folder / "nb.py").write_text(CLASSIFIERS)
    command = "run --method nb.py --method naive --scenario class --save-models"
    for to_do in 3, 0:
        messages = dendsom(command).stderr
        assert f"{to_do} to do" in messages
        assert "No models are saved of opaque:" in messages
    bayes, naive = map(load_file, sorted(dendsom.folder.glob("results/models/*")))
    zeros = digits.train_x[digits.train_y == 0].reshape(-1, 64)
    assert bayes["theta_"][0] == pytest.approx(zeros.mean(axis=0), abs=1e-5)
    assert (400, 64) in {weights.shape for weights in naive.values()}


METRICS = """
from dendsom_avalanche.registry import Metric, hookimpl

@hookimpl
def dendsom_metrics():
    yield Metric(name="worst", compute=lambda matrix: matrix[-1].min())
    nines = lambda evaluation: sum((each == 9).sum() for each in evaluation.predictions)
    yield Metric(name="nines", compute=nines, takes_evaluation=True)
"""


def test_a_new_or_edited_metric_trains_nothing(dendsom, monkeypatch):
    monkeypatch.setattr(
        rescoring, "ProcessPoolExecutor", ThreadPoolExecutor
    )  # Torch is loaded here.
    (file := dendsom.folder / "m.py").write_text(METRICS)
    measured = f"{RUN} --plugin m.py --metric worst --metric nines"
    dendsom(f"{measured} --seeds 2 --out direct")
    dendsom(f"{RUN} --seeds 2")
    assert "Scored 2 finished runs again" in dendsom(measured).stderr
    [row], [direct] = dendsom.rows(), dendsom.rows("direct")
    assert (row["worst"], row["nines"], row["seeds"]) == (direct["worst"], direct["nines"], "2")
    assert "Scored" not in dendsom(measured).stderr
    file.write_text(METRICS.replace(".min()", ".max()"))
    dendsom(measured)
    assert float(dendsom.rows()[0]["worst"]) > float(row["worst"])
    assert started(dendsom) == "12345" * 4

    file.write_text(METRICS.replace("== 9", "== 8"))
    for predictions in dendsom.folder.glob("results/runs/*/predictions.npz"):
        predictions.unlink()
    assert "1 to do" in dendsom(measured).stderr


def test_an_edit_in_one_session_rescores_every_row_that_has_the_metric(dendsom):
    (helper := dendsom.folder / "scale.py").write_text("FACTOR = 1")
    (dendsom.folder / "m.py").write_text(
        f"import scale{METRICS}".replace("matrix[-1].min()", "scale.FACTOR")
    )
    options = {"scenarios": "class", "plugins": "m.py", "metrics": "worst"}
    with dendsom.activated():
        assert run_suite(methods=["ncm", "slda"], **options).worst.tolist() == [1, 1]
        helper.write_text("FACTOR = 100")
        assert run_suite(methods="ncm", **options).worst.tolist() == [100, 100]
        assert run_suite(methods="ncm", debug=True, **options).worst.tolist() == [100]
