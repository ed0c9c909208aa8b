"""RanPAC on ten tasks, with a test after each, beside its paper's procedure in plain torch."""

from pathlib import Path

import numpy as np
import torch

from benchmarks.speed.timing import best_seconds, print_table, ratio, ready
from dendsom_avalanche import RanPAC

_FEATURES, _CLASSES, _TASKS = 512, 100, 10
_SIZES = (10_000, 2000), (50_000, 10_000)  # Samples and components. The second is CIFAR-100's.
_PENALTIES = 10.0 ** np.arange(-8, 9)

type Task = tuple[np.ndarray, np.ndarray]


def report(_: Path, rounds: int) -> None:
    rows = {}
    for samples, width in _SIZES:
        x = np.random.default_rng().random((samples, _FEATURES), np.float32)
        y = np.sort(np.arange(samples) % _CLASSES)
        tasks = list(zip(np.split(x, _TASKS), np.split(y, _TASKS), strict=True))
        trials = {"ours": ready(_ours, tasks, width), "fixed": ready(_plain, tasks, width, False)}
        if is_small := (samples, width) == _SIZES[0]:  # At full size the search takes half an hour.
            trials["published"] = ready(_plain, tasks, width, True)
        seconds = best_seconds(trials, rounds if is_small else 1)
        peers = {"published": "the published procedure", "fixed": "it with a fixed penalty"}
        rows[f"{samples:,} samples, {width:,} components"] = {"Seconds": ratio(seconds["ours"])} | {
            f"Speed over {title}": ratio(seconds[name] / seconds["ours"])
            for name, title in peers.items()
            if name in seconds
        }
    print_table("RanPAC on ten tasks", rows)


def _ours(tasks: list[Task], width: int) -> None:
    model = RanPAC(n_components=width, random_state=0)
    for x, y in tasks:
        model.partial_fit(x, y).predict(x[:100])


def _plain(tasks: list[Task], width: int, search: bool) -> None:
    weights = torch.randn(_FEATURES, width)
    gram, sums = torch.zeros(width, width), torch.zeros(width, _CLASSES)
    for x, y in tasks:
        hidden = (torch.from_numpy(x) @ weights).relu()
        targets = torch.eye(_CLASSES)[y]
        gram += hidden.T @ hidden
        sums += hidden.T @ targets
        penalty = _best_penalty(hidden, targets) if search else 1e4
        (hidden[:100] @ _ridge(gram, sums, penalty)).argmax(dim=1)


def _best_penalty(hidden: torch.Tensor, targets: torch.Tensor) -> float:
    """Fit on four fifths of a task, and take the least squared error on the rest."""
    end = len(hidden) * 4 // 5
    gram, sums = hidden[:end].T @ hidden[:end], hidden[:end].T @ targets[:end]
    return min(
        _PENALTIES.tolist(),
        key=lambda penalty: float(
            (hidden[end:] @ _ridge(gram, sums, penalty) - targets[end:]).norm()
        ),
    )


def _ridge(gram: torch.Tensor, sums: torch.Tensor, penalty: float) -> torch.Tensor:
    return torch.linalg.solve_ex(gram + penalty * torch.eye(len(gram)), sums)[0]
