"""Parquet. A column of lists, as embeddings are often stored, gives a feature for each element."""

from pathlib import Path
from typing import Any

import numpy as np

from dendsom_avalanche.data.own.columns import assign_columns, split_named
from dendsom_avalanche.data.own.found import Found, Reading, check_bytes
from dendsom_avalanche.errors import InputError


def read_parquet(path: Path, reading: Reading) -> Found:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            header = file.schema_arrow.names
            columns = assign_columns(path, header, reading)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            chunks = (group.column(at) for group in groups for at in range(group.num_columns))
            check_bytes(path, 4 * sum(chunk.num_values for chunk in chunks))
            table = file.read()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({error})") from error
    if not table.num_rows:
        raise InputError(f"{path} has no samples")

    labels = table[columns.label].to_pylist()
    for row, label in enumerate(labels, 1):
        if label is None or label != label or not str(label).strip():
            raise InputError(f"{path}, row {row}: the label is missing")
        if isinstance(label, list | dict):
            raise InputError(f"{path}, row {row}: the label is {label!r}, not one value")
    splits = None
    if columns.split is not None:
        named = enumerate(table[columns.split].to_pylist(), 1)
        splits = [split_named(str(text), f"{path}, row {row}") for row, text in named]
    blocks = [_numbers(table[at], path, header[at]) for at in columns.features]
    names = [
        f"{name}[{element}]" if block.shape[1] > 1 else name
        for name, block in zip(columns.names, blocks, strict=True)
        for element in range(block.shape[1])
    ]
    return Found(np.hstack(blocks), labels, splits, names, columns.remarks)


def _numbers(column: Any, path: Path, name: str) -> np.ndarray:
    """(rows, elements), in float32."""
    from pyarrow import compute, types

    def refuse_any(faulty: np.ndarray, fault: str) -> None:
        if faulty.any():
            raise InputError(f"{path}, row {faulty.argmax() + 1}, column {name!r}: {fault}")

    rows = len(column)
    refuse_any(column.is_null().to_numpy(), "the value is missing")
    if hasattr(column.type, "value_field"):
        lengths = compute.list_value_length(column).to_numpy()
        refuse_any(lengths != lengths[0], f"its length is not the first row's {lengths[0]}")
        column = compute.list_flatten(column)
    kinds = types.is_integer, types.is_floating, types.is_decimal, types.is_boolean
    if not any(is_kind(column.type) for is_kind in kinds):
        raise InputError(
            f"{path}, column {name!r}: it holds {column.type}, not numbers; use --ignore-column"
        )
    block = column.cast("float32", safe=False).to_numpy().reshape(rows, -1)
    refuse_any(~np.isfinite(block).all(axis=1), "a value is missing or not finite")
    return block
