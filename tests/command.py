import csv
import os
import subprocess
import sys
from pathlib import Path


class Command:
    """The real `dendsom` command, in a folder of its own that is also on its Python path."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, arguments, status=0, **environment):
        done = subprocess.run(
            [Path(sys.executable).with_name("dendsom"), *arguments.split()],
            cwd=self.folder,
            env=os.environ
            | {"PYTHONPATH": str(self.folder), "COLUMNS": "80", "CUDA_VISIBLE_DEVICES": ""}
            | environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done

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
