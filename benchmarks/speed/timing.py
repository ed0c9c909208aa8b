"""Timing, and printing a table."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sklearn.base import clone

type Trial = Callable[[], Callable[[], Any]]
"""Sets up, untimed, and returns the work to time."""


def ready(work: Callable[..., Any], *arguments: Any, **options: Any) -> Trial:
    """A trial that needs no setting up."""
    return lambda: lambda: work(*arguments, **options)


def one_pass(model: Any, *data: Any) -> Any:
    """A fresh copy of a learner, after one pass in the order given."""
    return clone(model).partial_fit(*data)


def command(*arguments: Any, **options: Any) -> None:
    """Run a program of this environment, such as `dendsom`."""
    program, *rest = map(str, arguments)
    path = Path(sys.executable).with_name(program)
    subprocess.run([path, *rest], check=True, capture_output=True, **options)


def best_seconds(
    trials: Mapping[str, Trial], rounds: int, wait: Callable[[], Any] = lambda: None
) -> dict[str, float]:
    """The best time of each trial. They take turns, so that a slow spell hits all alike.

    `wait` returns when a device has finished its work.
    """
    times: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(rounds):
        for name, prepare in trials.items():
            work = prepare()
            wait()
            start = time.perf_counter()
            work()
            wait()
            times[name].append(time.perf_counter() - start)
    return {name: min(seconds) for name, seconds in times.items()}


def ratio(value: float) -> str:
    return f"{value:,.{0 if value >= 20 else 1 if value >= 3 else 2}f}"


def print_table(title: str, rows: Mapping[str, Mapping[str, str]]) -> None:
    columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
    body = [[name, *(cells.get(column, "") for column in columns)] for name, cells in rows.items()]
    for cells in ([title, *columns], ["---"] + ["---:"] * len(columns), *body):
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
