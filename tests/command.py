import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from dendsom_avalanche.runner.store import read_records


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def heed_signals():
    """Tests that run under nohup, or in the background, inherit these as ignored."""
    for number in (signal.SIGHUP, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)


class Command:
    """The real `dendsom` command, in a folder of its own that is also on its Python path."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, arguments, status=0, **environment):
        process = self.start(arguments, **environment)
        done = subprocess.CompletedProcess(arguments, None, *process.communicate())
        assert process.returncode == status, done.stderr + done.stdout
        return done

    def start(self, arguments, program="dendsom", **environment):
        """In a process group of its own, as a shell would."""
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
            preexec_fn=heed_signals,
        )

    def records(self, folder="results"):
        place = self.folder / folder
        return list(read_records([place])) if place.exists() else []

    def rows(self, folder="results"):
        return list(csv.DictReader(self(f"leaderboard {folder} --format csv").stdout.splitlines()))

    def accuracies(self, folder="results"):
        return {(r["method"], r["scenario"]): float(r["accuracy"]) for r in self.rows(folder)}

    def install(self, module, source):
        """Lay a plugin out as pip would."""
        (self.folder / f"{module}.py").write_text(source)
        metadata = self.folder / f"{module}-1.dist-info"
        metadata.mkdir(exist_ok=True)
        (metadata / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[dendsom_avalanche]\n{module} = {module}\n")
