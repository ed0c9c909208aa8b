import multiprocessing
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

from dendsom_avalanche.data.public import load_digits
from dendsom_avalanche.data.split import split
from dendsom_avalanche.kernels import devices
from dendsom_avalanche.kernels.cuda import runtime, self_test
from dendsom_avalanche.runner import encoding, execute, gpus, plan
from dendsom_avalanche.runner.encoding import EncoderPool
from dendsom_avalanche.runner.execute import LocalPool
from tests.command import Command, InProcessEncoders, ProcessCommand
from tests.emulator import cupy

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of golden vectors and data sets that lies beside the checkout."""
    if not (SHARED / "golden").is_dir():
        pytest.skip("needs the golden vectors and data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def digits():
    return load_digits(Path())


@pytest.fixture
def stream_of(digits):
    return lambda scenario: split(digits, scenario, np.random.default_rng(0), tasks=5)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DENDSOM_CACHE", str(tmp_path / ".cache"))


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    """Execute runs in this process, because a new worker takes seconds to import torch."""
    monkeypatch.setattr(execute, "LocalPool", lambda *_: execute.ThisProcess())
    monkeypatch.setattr(encoding, "EncoderPool", InProcessEncoders)


@pytest.fixture
def real_workers(no_workers, monkeypatch):
    """Let `dendsom` and `run_suite` execute their runs in worker processes."""
    monkeypatch.setattr(execute, "LocalPool", LocalPool)
    monkeypatch.setattr(encoding, "EncoderPool", EncoderPool)


@pytest.fixture
def dendsom(tmp_path):
    """The command, called in this process."""
    return Command(tmp_path)


@pytest.fixture
def dendsom_process(tmp_path):
    """The command as a real process, in the same folder: for signals, crashes and imports."""
    return ProcessCommand(tmp_path)


@pytest.fixture
def emulated(monkeypatch):
    """Make the device "cuda" run the real .cu files and launch code on the host."""
    if not shutil.which("g++") or sys.platform != "linux":
        pytest.skip("emulating a GPU needs g++ on Linux")
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setitem(sys.modules, "cupyx.scipy.linalg", cupy)
    # A worker would not have the emulator, and the GPU self-test has tests of its own.
    monkeypatch.setattr(plan, "usable_gpus", gpus.probe_gpus)
    monkeypatch.setattr(self_test, "first_difference", lambda: None)
    cupy.launches.clear()
    cupy.uploads.clear()
    clear_gpu_caches()
    yield cupy
    clear_gpu_caches()


def clear_gpu_caches():
    for cached in (
        devices.why_no_cupy,
        devices._self_test_error,
        runtime._kernel,
        runtime._device_limits,
    ):
        cached.cache_clear()


@pytest.fixture(params=["cpu", "emulated", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """Each back end in turn, as a learner's `device`."""
    if request.param == "emulated":
        request.getfixturevalue("emulated")
    return "cpu" if request.param == "cpu" else "cuda"


def pytest_configure():
    if sys.platform == "linux":  # As in a worker. Otherwise each loader process imports torch anew.
        multiprocessing.set_start_method("fork", force=True)
    # A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (reason := devices.why_no_gpu()):
        pytest.skip(f"needs a GPU: {reason}")
