"""Real worker processes: when they start and stop, and which GPU they get."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Barrier

import psutil
import pytest
import torch
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from dendsom_avalanche.api import sweep
from dendsom_avalanche.experiments import kinds
from dendsom_avalanche.experiments.isolation import _deterministic_gpu
from dendsom_avalanche.runner import execute, gpus, worker, workers
from dendsom_avalanche.runner.attempt import Failure, Outputs
from dendsom_avalanche.runner.loky_internals import exit_status
from tests.command import wait_until
from tests.factories import record

CONFIG = worker.WorkerConfig((), {}, timeout=None, outputs=Outputs(Path()), uses_gpu=True)
LIGHT = kinds.CLUSTERING._replace(entry_point="builtins:print")
RUN = "run --method k-means --scenario regular --device cpu"


@pytest.mark.parametrize(("flags", "status"), [("", 0), ("--method absent", 2)])
def test_workers_import_during_planning_and_are_killed_if_there_is_nothing_to_run(
    dendsom, monkeypatch, request, flags, status
):
    def plan_once_a_worker_imports(*arguments):
        started.append(int(wait_until(lambda: pid_file.exists() and pid_file.read_text())))
        return make_plan(*arguments)

    dendsom(RUN)
    pid_file, started, make_plan = dendsom.folder / "pid", [], sweep.make_plan
    (dendsom.folder / "slow.py").write_text(
        "import os, pathlib, time\npathlib.Path('pid').write_text(str(os.getpid()))\n"
        "time.sleep(300)"
    )
    request.getfixturevalue("real_workers")
    monkeypatch.setattr(execute, "experiment_kind", lambda _: LIGHT._replace(entry_point="slow:a"))
    monkeypatch.setattr(sweep, "make_plan", plan_once_a_worker_imports)
    start = time.monotonic()
    dendsom(f"{RUN} {flags}", status)
    assert time.monotonic() - start < 200
    assert not psutil.pid_exists(*started)


@pytest.mark.parametrize("flags", ["--dry-run", "--device auto"])
def test_no_worker_starts_early_for_a_dry_run_or_if_it_may_need_a_gpu(
    dendsom, monkeypatch, request, flags
):
    dendsom(RUN)
    request.getfixturevalue("real_workers")
    monkeypatch.setattr(execute, "has_cupy", lambda: True)
    monkeypatch.setattr(workers, "spawn", lambda _: pytest.fail("a worker was started"))
    dendsom(f"{RUN} {flags}")


@pytest.mark.skipif(sys.platform == "win32", reason="loky reports no status there")
@pytest.mark.parametrize(
    ("task", "status"),
    [((os._exit, 7), "EXIT(7)"), ((signal.raise_signal, signal.SIGTERM), "SIGTERM")],
)
def test_lokys_message_has_the_exit_status(task, status):
    with ProcessPoolExecutor(1) as executor, pytest.raises(BrokenProcessPool) as caught:
        executor.submit(*task).result()
    assert exit_status(caught.value) == status


def test_workers_take_the_gpus_in_turn_and_one_that_failed_is_replaced(digits, monkeypatch):
    def fail(*_):
        names = "CUDA_VISIBLE_DEVICES", "VECLIB_MAXIMUM_THREADS"
        return Failure(" ".join(os.environ[name] for name in names), str(os.getpid()))

    def twice(device):
        together.wait()
        run = record().run.model_copy(update={"device": device})
        [first], [second] = (pool.run([run], digits, CONFIG) for _ in range(2))
        assert first.cause == second.cause
        return first.cause, first.traceback == second.traceback

    monkeypatch.setattr(worker, "work", fail)
    monkeypatch.setattr(workers, "usable_gpus", lambda _: gpus.Gpus(["3", "5"]))
    together = Barrier(3)
    with closing(workers.Workers(LIGHT)) as pool, ThreadPoolExecutor(3) as threads:
        causes, is_reused = zip(*threads.map(twice, ["cuda", "cuda", "cpu"]), strict=True)
    assert sorted(causes) == ["3 1", "3 1", "5 1"]
    assert is_reused == (False, False, True)


def test_the_gpus_are_probed_in_another_process(tmp_path, monkeypatch):
    (tmp_path / "cupy.py").write_text("import os\nraise RuntimeError(os.getpid())")
    monkeypatch.syspath_prepend(tmp_path)
    ids, error = gpus.usable_gpus.__wrapped__(needs_torch=False)
    assert ids == []
    assert error.startswith("CuPy does not work (RuntimeError: ")
    assert f" {os.getpid()})" not in error
    assert "cupy" not in sys.modules


def test_gpus_keep_the_ids_that_the_user_made_visible(emulated, monkeypatch):
    monkeypatch.setattr(emulated.cuda.runtime, "getDeviceCount", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "6,2")
    assert gpus.probe_gpus(needs_torch=False) == (["6", "2"], None)


def test_a_run_on_a_gpu_is_deterministic_and_has_full_precision():
    def flags():
        cudnn = torch.backends.cudnn
        return cudnn.enabled, cudnn.deterministic, cudnn.benchmark, cudnn.allow_tf32

    before = flags()
    with _deterministic_gpu():
        assert flags() == (True, True, False, False)
    assert flags() == before
