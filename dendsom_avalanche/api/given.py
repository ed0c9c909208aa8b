"""The datasets and benchmarks that are passed to `run_suite` as objects."""

import os
from collections.abc import Mapping
from typing import Any

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.registry import Dataset


def take_objects(options: dict[str, Any]) -> dict[str, Dataset]:
    """Replace the objects in `options["datasets"]` by names, and return them by these names.

    For an Avalanche benchmark, it also sets the protocol and the scenario.
    """
    named = {} if options.get("datasets") is None else _by_name(options["datasets"])
    objects = {name: each for name, each in named.items() if each is not None}
    if not objects:
        return {}
    from dendsom_avalanche.experiments.isolation import repeatable
    from dendsom_avalanche.experiments.quiet import quiet_avalanche

    datasets, scenarios = {}, []
    with quiet_avalanche():
        from dendsom_avalanche.strategies.importing import from_benchmark, from_torch

        for name, given in objects.items():
            try:
                with repeatable(0, "cpu"):  # A random transform must not change the fingerprint.
                    if hasattr(given, "train_stream"):
                        datasets[name], scenario = from_benchmark(given)
                        scenarios.append(scenario)
                    else:
                        datasets[name] = given if isinstance(given, Dataset) else from_torch(given)
            except InputError as error:
                raise InputError(f"the dataset {name}: {error}") from error
    options["datasets"] = list(named)
    if scenarios and not options.get("protocol"):
        if len(scenarios) < len(named) or len(set(scenarios)) > 1:
            raise InputError("the benchmarks of one call need one scenario, and no other datasets")
        options["protocol"] = "experiences"
        options["scenarios"] = options.get("scenarios") or scenarios[0]
    return datasets


def _by_name(given: Any) -> dict[str, Any]:
    """A name or a path maps to None. An object without a name takes that of its class."""
    if isinstance(given, Mapping):
        return dict(given)
    is_pair = isinstance(given, tuple) and len(given) == 2 and not any(map(_is_name, given))
    items = given if isinstance(given, list | tuple) and not is_pair else [given]
    named: dict[str, Any] = {}
    for item in items:
        if _is_name(item):
            named[os.fspath(item)] = None
        elif (name := type(item[0] if isinstance(item, tuple) else item).__name__) in named:
            raise InputError(f"two datasets are a {name}; name them, as in {{'first': ...}}")
        else:
            named[name] = item
    return named


def _is_name(item: object) -> bool:
    return isinstance(item, str | os.PathLike)
