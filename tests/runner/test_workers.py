"""What a worker is given for a GPU. Real processes, with cards that are only named."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import torch

from dendsom_avalanche.experiments.isolation import _exact_gpu
from dendsom_avalanche.runner import gpus, worker, workers
from dendsom_avalanche.runner.attempt import Failure
from tests.factories import record

TERMS = worker.Terms((), {}, timeout=None, save_models=False, uses_gpu=True, uses_torch=False)


def test_workers_take_the_cards_in_turn_and_one_that_failed_is_replaced(digits, monkeypatch):
    def fail(*_):
        names = "CUDA_VISIBLE_DEVICES", "VECLIB_MAXIMUM_THREADS"
        return Failure(" ".join(os.environ[name] for name in names), str(os.getpid()))

    def twice(device):
        together.wait()
        run = record().run.model_copy(update={"device": device})
        first, second = (pool.do([run], digits)[0].outcome for _ in range(2))
        assert first.cause == second.cause
        return first.cause, first.traceback == second.traceback

    monkeypatch.setattr(worker, "work", fail)
    monkeypatch.setattr(workers, "usable_gpus", lambda _: gpus.Gpus(["3", "5"]))
    together = Barrier(3)
    with closing(workers.Workers(TERMS)) as pool, ThreadPoolExecutor(3) as threads:
        causes, is_reused = zip(*threads.map(twice, ["cuda", "cuda", "cpu"]), strict=True)
    assert sorted(causes) == ["3 1", "3 1", "5 1"]
    assert is_reused == (False, False, True)


def test_the_cards_are_tried_in_another_process(tmp_path, monkeypatch):
    (tmp_path / "cupy.py").write_text("import os\nraise RuntimeError(os.getpid())")
    monkeypatch.syspath_prepend(tmp_path)
    cards, obstacle = gpus.usable_gpus.__wrapped__(needs_torch=False)
    assert cards == []
    assert obstacle.startswith("CuPy does not work (RuntimeError: ")
    assert f" {os.getpid()})" not in obstacle
    assert "cupy" not in sys.modules


def test_cards_keep_the_names_that_the_user_made_visible(emulated, monkeypatch):
    monkeypatch.setattr(emulated.cuda.runtime, "getDeviceCount", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "6,2")
    assert gpus.try_gpus(needs_torch=False) == (["6", "2"], None)


def test_a_run_on_a_gpu_is_deterministic_and_has_full_precision():
    def flags():
        cudnn = torch.backends.cudnn
        return cudnn.enabled, cudnn.deterministic, cudnn.benchmark, cudnn.allow_tf32

    before = flags()
    with _exact_gpu():
        assert flags() == (True, True, False, False)
    assert flags() == before
