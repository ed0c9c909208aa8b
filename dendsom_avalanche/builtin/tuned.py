"""Defaults that won on validation data, in the suites benchmarks/suites/tune-*.toml."""

from typing import Any

from dendsom_avalanche.registry import SCENARIOS, Problem

# (dataset, method): each parameter's value, or its values in Task-IL, Domain-IL and Class-IL.
_WINNERS: dict[tuple[str, str], dict[str, Any]] = {
    ("digits", "dendsom"): {"map_shape": (13, 21, 13), "time_constant": (25, 75, 75)},
    ("digits", "som"): {"map_shape": (8, 13, 8), "time_constant": (25, 75, 250)},
    ("digits", "rsom"): {"map_shape": (21, 21, 21), "time_constant": (25, 75, 25)},
    ("digits", "naive"): {"learning_rate": (3e-4, 3e-4, 1e-3), "batch_size": (32, 32, 32)},
    ("digits", "joint"): {"learning_rate": (3e-4, 1e-3, 1e-3), "batch_size": (4, 4, 8)},
    ("digits", "ewc"): {"learning_rate": (3e-4, 1e-3, 1e-3), "strength": (1e3, 1e5, 1e2)},
    ("digits", "si"): {"learning_rate": (1e-3, 1e-3, 1e-3), "strength": (1, 1000, 1000)},
    ("digits", "lwf"): {"learning_rate": (3e-4, 3e-4, 1e-3), "strength": (0.3, 1, 0.1)},
    ("digits", "replay"): {"learning_rate": (1e-3, 1e-3, 1e-3), "batch_size": (4, 4, 4)},
    ("digits", "dynamic-competitive"): {"n_units": 900, "typical_rate": 0.7},
    ("digits", "dynamic-som"): {"map_shape": 30, "typical_rate": 0.1},
    ("digits", "dynamic-gng"): {"n_units": 100, "typical_rate": 0.1},
    ("mnist", "dynamic-competitive"): {"n_units": 900, "typical_rate": 0.7},
    ("mnist", "dynamic-som"): {"map_shape": 30, "typical_rate": 0.1},
    ("mnist", "dynamic-gng"): {"n_units": 900, "typical_rate": 0.03},
    ("mnist", "dendsom"): {"expansion": (2, 2.5, 2)},
    ("mnist", "ewc"): {"strength": (1e5, 1e6, 1e6)},
    ("mnist", "si"): {"strength": (1000, 1000, 1000)},
    ("mnist", "lwf"): {"strength": (0.3, 1, 1)},
}


def tuned(method: str, problem: Problem) -> dict[str, Any]:
    winners = _WINNERS.get((problem.dataset, method), {})
    return {
        name: won[SCENARIOS.index(problem.scenario)] if isinstance(won, tuple) else won
        for name, won in winners.items()
    }
