"""Replay on a slim ResNet-18 with its tests, beside stock Avalanche's."""

from pathlib import Path

import numpy as np
import torch

from benchmarks.speed.timing import best_seconds, print_table, ratio, ready
from benchmarks.stock_replay import Comparison
from dendsom_avalanche.data import Dataset
from dendsom_avalanche.networks.wrappers import cpu_has_bfloat16

_SUITES = {"Batches of 10 + 10": "online-cifar10", "Batches of 32 + 32": "offline-cifar10"}


def report(_: Path, rounds: int, device: str = "cpu") -> None:
    precisions = ["float32", "bfloat16"] if device == "cuda" or cpu_has_bfloat16() else ["float32"]
    dataset, rows = _noise(6400 if device == "cuda" else 1600), {}
    Comparison(_noise(100), "online-cifar10", 1, False, device).ours(0)  # Loads the libraries.
    for title, suite in _SUITES.items():
        run = Comparison(dataset, suite, epochs=1, curve=True, device=device)
        trials = {name: ready(run.ours, 0, name) for name in precisions}
        wait = torch.get_device_module(device).synchronize
        seconds = best_seconds(trials | {"stock": ready(run.stock, 0)}, rounds, wait)
        rows[title] = {"Seconds": ratio(seconds["float32"])} | {
            f"Speed over stock Avalanche's, {name}": ratio(seconds["stock"] / seconds[name])
            for name in precisions
        }
    print_table("Replay on a slim ResNet-18", rows)


def _noise(count: int) -> Dataset:
    """Images of CIFAR-10's shape, with its share of test images. Their values cost no time."""
    x = np.random.default_rng(0).integers(256, size=(count * 6 // 5, 3, 32, 32), dtype=np.uint8)
    y = np.arange(len(x)) % 10
    return Dataset(x[:count], y[:count], x[count:], y[count:])
