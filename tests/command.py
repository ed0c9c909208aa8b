"""Two ways for a test to call the `dendsom` command: in this process, or as a real process."""

import csv
import io
import os
import signal
import subprocess
import sys
import time
import warnings
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from dendsom_avalanche.cli import main
from dendsom_avalanche.kernels.devices import NO_CUPY
from dendsom_avalanche.registry import loading
from dendsom_avalanche.runner import plan
from dendsom_avalanche.runner.encoding import EncoderPool, fill_piece
from dendsom_avalanche.runner.gpus import Gpus
from dendsom_avalanche.runner.store import read_records


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


class InProcessEncoders(EncoderPool):
    def fill(self, choice, cache, pieces):
        for piece in pieces:
            fill_piece(choice, cache, piece)
            yield piece


class Command:
    """Calls `dendsom` in this process, in a folder of its own that is also on the Python path."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, arguments, status=0, **environment):
        done = self.run(arguments, **environment)
        assert done.returncode == status, done.stderr + done.stdout
        return done

    def run(self, arguments, **environment):
        encoding = environment.get("PYTHONIOENCODING", "utf-8")
        streams = [io.TextIOWrapper(io.BytesIO(), encoding, write_through=True) for _ in range(2)]
        with (
            self.activated(**environment) as patch,
            redirect_stdout(streams[0]),
            redirect_stderr(streams[1]),
            warnings.catch_warnings(record=True) as caught,
        ):
            patch.setattr(sys, "argv", ["dendsom", *arguments.split()])
            with pytest.raises(SystemExit) as stopped:
                main()
        out, err = (stream.buffer.getvalue().decode() for stream in streams)
        err += "".join(f"{warning.category.__name__}: {warning.message}\n" for warning in caught)
        return subprocess.CompletedProcess(arguments, stopped.value.code, out, err)

    @contextmanager
    def activated(self, **environment):
        """Enter the folder and find its plugins. Afterwards forget them, as a process would."""
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            patch.syspath_prepend(self.folder)
            patch.setattr(plan, "usable_gpus", lambda _: Gpus([], NO_CUPY))
            for name, value in ({"COLUMNS": "80"} | environment).items():
                patch.setenv(name, value)
            before = set(sys.modules)
            loading._registry.cache_clear()
            try:
                yield patch
            finally:
                loading._registry.cache_clear()
                for name in sys.modules.keys() - before:
                    file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
                    if file and Path(file).absolute().is_relative_to(self.folder):
                        del sys.modules[name]

    def records(self, folder="results"):
        path = self.folder / folder
        return list(read_records([path])) if path.exists() else []

    def rows(self, folder="results"):
        return list(csv.DictReader(self(f"leaderboard {folder} --format csv").stdout.splitlines()))

    def accuracies(self, folder="results"):
        return {(r["method"], r["scenario"]): float(r["accuracy"]) for r in self.rows(folder)}

    def install(self, module, source):
        """Write a plugin and its metadata as pip would."""
        (self.folder / f"{module}.py").write_text(source)
        metadata = self.folder / f"{module}-1.dist-info"
        metadata.mkdir(exist_ok=True)
        (metadata / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[dendsom_avalanche]\n{module} = {module}\n")


class ProcessCommand(Command):
    """Calls `dendsom` as a real process, with real workers."""

    def run(self, arguments, **environment):
        process = self.start(arguments, **environment)
        out, err = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def start(self, arguments, program="dendsom", **environment):
        """Start a program in a process group of its own, as a shell would."""
        return subprocess.Popen(
            [Path(sys.executable).with_name(program), *arguments.split()],
            cwd=self.folder,
            env=os.environ
            | {"PYTHONPATH": str(self.folder), "COLUMNS": "80", "CUDA_VISIBLE_DEVICES": ""}
            | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
            preexec_fn=_restore_signals,
        )


def _restore_signals():
    """Tests that run under nohup, or in the background, inherit these signals as ignored."""
    for number in (signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
