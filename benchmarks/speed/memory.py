"""The peak memory of a command and its workers, at one and at ten times the images."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.speed.features import RESNET, run_command, write_images
from benchmarks.speed.timing import print_table, ratio

_CASES = {"ResNet-18 features": (500, ("--features", RESNET)), "Pixels": (3000, ())}


def report(_: Path, __: int) -> None:
    rows = {}
    for title, (count, options) in _CASES.items():
        peaks = []
        for images in count, 10 * count:
            with TemporaryDirectory() as name:
                folder = write_images(Path(name, "images"), images, 224, "jpg")
                peaks.append(_peak_bytes(folder, Path(name), *options))
        rows[f"{title}, {count:,} and {10 * count:,} images of 224x224"] = {
            kind: f"{few / 1e9:.2f} and {many / 1e9:.2f} GB: {ratio(many / few)}"
            for kind, few, many in zip(("Allocated", "With mapped files"), *peaks, strict=True)
        }
    print_table("Peak memory", rows)


def _peak_bytes(images: Path, scratch: Path, *options: str) -> tuple[int, int]:
    """Sum over the processes: without the pages of files, which Linux can drop, and with them."""
    allocated = resident = 0
    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(run_command, images, scratch, *options)
        while not done.done():
            with suppress(psutil.NoSuchProcess):
                usage = [child.memory_info() for child in psutil.Process().children(recursive=True)]
                allocated = max(allocated, sum(each.rss - each.shared for each in usage))
                resident = max(resident, sum(each.rss for each in usage))
            time.sleep(0.05)
        done.result()
    return allocated, resident
