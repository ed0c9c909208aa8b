"""Which rows of a benchmark are alike enough to be ranked together."""

from typing import Any, TypeAlias

from dendsom_avalanche.report.rows import Row

Conditions: TypeAlias = dict[str, Any]
"""A "network" and a "memory", or whichever of them a row has."""

_NEAR_MEMORY = 0.1  # Buffers round their shares of classes and tasks, so counts vary a little.


def alike_groups(rows: list[Row]) -> list[tuple[Conditions, list[Row]]]:
    """Each group's rows, with the conditions that tell it from the other groups.

    A row that has no network or no memory stands in every group that it otherwise agrees with.
    """
    memories = [row.entry.parameters["memory"] for row in rows if _has_memory_parameter(row)]
    conditions = [_conditions(row, memories) for row in rows]
    differing = [
        name
        for name in ("network", "memory")
        if len({each[name] for each in conditions if name in each}) > 1
    ]
    keys = [{(name, each[name]) for name in differing if name in each} for each in conditions]
    groups = {tuple(sorted(key)) for key in keys if not any(key < other for other in keys)}
    return [
        (dict(group), [row for row, key in zip(rows, keys, strict=True) if key <= {*group}])
        for group in groups
    ]


def _has_memory_parameter(row: Row) -> bool:
    return type(row.entry.parameters.get("memory")) is int and row.entry.parameters["memory"] > 0


def _conditions(row: Row, memories: list[int]) -> Conditions:
    """Without a parameter `memory`, the stored samples count. A new size joins `memories`."""
    network = row.entry.parameters.get("network")
    conditions: Conditions = {"network": network} if isinstance(network, str) else {}
    stored = round(row.means.get("stored_samples") or 0)
    if _has_memory_parameter(row):
        conditions["memory"] = row.entry.parameters["memory"]
    elif stored > (row.means.get("buffered_samples") or 0):  # Or its warm-up is not over.
        if not any(abs(size - stored) <= _NEAR_MEMORY * size for size in memories):
            memories.append(stored)
        conditions["memory"] = min(memories, key=lambda size: abs(size - stored))
    return conditions
