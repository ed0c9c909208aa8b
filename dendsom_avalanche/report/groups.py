"""Groups a benchmark's rows by network and memory size, so that ranks are comparable."""

from typing import Any

from dendsom_avalanche.report.rows import Row

type Conditions = dict[str, Any]
"""A "network" and a "memory", or whichever of them a row has."""

_MEMORY_TOLERANCE = 0.1  # Buffers round their per-class and per-task sizes, so counts vary.


def comparable_groups(rows: list[Row]) -> list[tuple[Conditions, list[Row]]]:
    """Each group's rows, with the conditions that distinguish it from the other groups.

    A row that has no network or no memory appears in every group that it otherwise matches.
    """
    memories = [row.entry.parameters["memory"] for row in rows if _has_memory_parameter(row)]
    conditions = [_conditions(row, memories) for row in rows]
    differing = [
        name
        for name in ("network", "memory")
        if len({own[name] for own in conditions if name in own}) > 1
    ]
    keys = [{(name, own[name]) for name in differing if name in own} for own in conditions]
    groups = {tuple(sorted(key)) for key in keys if not any(key < other for other in keys)}
    return [
        (dict(group), [row for row, key in zip(rows, keys, strict=True) if key <= {*group}])
        for group in groups
    ]


def stores_samples(row: Row) -> bool:
    """A warm-up buffer does not count."""
    return round(row.means.get("stored_samples") or 0) > (row.means.get("buffered_samples") or 0)


def _has_memory_parameter(row: Row) -> bool:
    return type(row.entry.parameters.get("memory")) is int and row.entry.parameters["memory"] > 0


def _conditions(row: Row, memories: list[int]) -> Conditions:
    """Without a `memory` parameter, use the stored samples. Appends new sizes to `memories`."""
    network = row.entry.parameters.get("network")
    conditions: Conditions = {"network": network} if isinstance(network, str) else {}
    stored = round(row.means.get("stored_samples") or 0)
    if _has_memory_parameter(row):
        conditions["memory"] = row.entry.parameters["memory"]
    elif stores_samples(row):
        if not any(abs(size - stored) <= _MEMORY_TOLERANCE * size for size in memories):
            memories.append(stored)
        conditions["memory"] = min(memories, key=lambda size: abs(size - stored))
    return conditions
