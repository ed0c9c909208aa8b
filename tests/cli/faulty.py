"""A plugin file whose runs fail as their `fault` says. It is a clusterer, so needs no torch."""

import ctypes
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from dendsom_avalanche.registry import Clusterer, Parameters, hookimpl

_HOARD = []


def fork_and_crash():
    multiprocessing.get_context("fork").Process(target=time.sleep, args=[1000]).start()
    time.sleep(0.5)
    os.abort()


def hoard():
    _HOARD.append(np.ones(50_000_000))
    time.sleep(1)  # loky checks a worker's memory once a second.


def litter():
    tempfile.mkdtemp()  # As importing wandb does.
    Path("child").write_text(str(subprocess.Popen(["sleep", "1000"]).pid))
    time.sleep(1000)


FAULTS = {
    "litters": litter,
    "fine": lambda: None,
    "hoards": hoard,
    "raises": lambda: 1 / 0,
    "exits": lambda: sys.exit(3),
    "vanishes": lambda: os._exit(7),
    "segfaults": lambda: ctypes.string_at(0),
    "is-killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "forks": fork_and_crash,
    "overeats": lambda: np.ones(1 << 50),
    "hangs": lambda: sum(range(1 << 60)),  # It never releases the GIL.
}


class Settings(Parameters):
    fault: str = "fine"


class Faulty:
    def __init__(self, fault, context):
        self.fault, self.seed = fault, context.seed
        with Path("started").open("a") as log:
            threads = max(pool["num_threads"] for pool in threadpool_info())
            print(os.getpid(), context.seed, threads, context.threads, file=log)

    def fit(self, X):
        while self.seed >= 3 and Path("gate").exists():
            time.sleep(0.05)
        FAULTS[self.fault]()
        self.labels_ = np.random.randint(5, size=X.shape[0])


@hookimpl
def dendsom_clusterers():
    yield Clusterer(name="faulty", parameters=Settings, build=lambda s, c: Faulty(s.fault, c))
