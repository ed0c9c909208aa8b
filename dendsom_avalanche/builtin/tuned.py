"""Defaults that won on validation data. `python -m benchmarks.defaults` writes tuned.json."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from dendsom_avalanche.records import Setting
from dendsom_avalanche.registry import Problem


def tuned(method: str, problem: Problem) -> dict[str, Any]:
    """The winner on this dataset, protocol and scenario, if they were searched."""
    return _winners().get(benchmark_name(problem, method), {})


def benchmark_name(problem: Problem | Setting, method: str) -> str:
    return f"{problem.dataset} {problem.protocol} {problem.scenario} {method}"


@cache
def _winners() -> dict[str, dict[str, Any]]:
    return json.loads(files(__package__).joinpath("tuned.json").read_text())
