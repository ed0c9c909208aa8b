"""PooledSOM at the CIFAR settings of version 0.1.0, beside that version from the git history."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.timing import print_table, ratio

_RELEASE = "49ac3c2"
_ROOT = Path(__file__).parents[2]
_PROGRAM = """
import json, time
import numpy as np
from dendsom_avalanche import PooledSOMClassifier

x = np.random.default_rng().integers(256, size=(15_000, 3, 32, 32), dtype=np.uint8)
y = np.arange(len(x)) % 10
model = PooledSOMClassifier(patch_size=5, threshold=1, mirror=True, ridge=0.01)
PooledSOMClassifier(map_shape=2, warm_up=2, mirror=True).fit(x[:10], y[:10])  # Loads the kernels.
start = time.perf_counter()
model.partial_fit(x[:10_000], y[:10_000])
middle = time.perf_counter()
model.predict(x[10_000:])
print(json.dumps([middle - start, time.perf_counter() - middle]))
"""


def report(_: Path, rounds: int) -> None:
    with TemporaryDirectory() as release:
        archive = subprocess.check_output(
            ["git", "archive", _RELEASE, "dendsom_avalanche"], cwd=_ROOT
        )
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        times = [(_seconds(_ROOT), _seconds(Path(release))) for _ in range(rounds)]
    rows = {}
    for index, title in enumerate(("Training on 10,000 images", "Solving, and predicting 5,000")):
        now, then = (min(each[index] for each in side) for side in zip(*times, strict=True))
        rows[title] = {"Seconds": ratio(now), "Speed over 0.1.0's": ratio(then / now)}
    print_table("PooledSOM", rows)


def _seconds(checkout: Path) -> list[float]:
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(checkout)}
    command = [sys.executable, "-c", _PROGRAM]
    return json.loads(subprocess.check_output(command, cwd=checkout, env=environment))
