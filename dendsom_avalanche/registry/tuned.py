"""The built-in methods' tuned defaults. `python -m benchmarks.defaults` writes tuned.json."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from dendsom_avalanche.records import Setting
from dendsom_avalanche.registry.problem import Problem


def shipped_defaults(method: str, problem: Problem) -> dict[str, Any]:
    """Return the best parameters for one pass over this benchmark, if it was searched."""
    if problem.steps or problem.epochs:
        return {}
    return _read().get(benchmark_name(problem, method), {})


def benchmark_name(problem: Problem | Setting, method: str) -> str:
    dataset = problem.data_name if isinstance(problem, Setting) else problem.dataset
    return f"{dataset} {problem.protocol} {problem.scenario} {method}"


@cache
def _read() -> dict[str, dict[str, Any]]:
    return json.loads(files(__package__).joinpath("tuned.json").read_text())
