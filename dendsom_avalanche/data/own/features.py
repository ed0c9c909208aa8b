"""A table's columns of numbers, as rows of features."""

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from dendsom_avalanche.data.own.cells import Table
from dendsom_avalanche.data.own.numbers import has_decimal_commas, parse_numbers
from dendsom_avalanche.data.own.raw import Labels, RawData, check_bytes
from dendsom_avalanche.errors import InputError


def read_features(
    table: Table, names: list[str], features: list[int], labels: Labels, thousands_points: bool
) -> RawData:
    columns = [table.cells[index] for index in features]
    check_bytes(table.source, sum(max(4 * len(column), column.nbytes) for column in columns))
    columns = [c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in columns]
    columns = [c.cast(pa.string()) if pa.types.is_large_string(c.type) else c for c in columns]
    texts = [column for column in columns if pa.types.is_string(column.type)]
    commas = has_decimal_commas(texts, thousands_points, table.place)
    blocks, feature_names = [], []
    for index, column in zip(features, columns, strict=True):
        if commas and not thousands_points and pa.types.is_string(column.type):
            _refuse_points(table, column, names[index])
        block = _read_numbers(table, column, names[index], commas)
        blocks.append(block.T)
        name, width = names[index], block.shape[1]
        feature_names += [name] if width == 1 else [f"{name}[{i}]" for i in range(width)]
    if not feature_names:
        raise InputError(f"{table.source} has no features but empty lists")
    return RawData(np.concatenate(blocks).T, labels, columns=feature_names)


def _refuse_points(table: Table, column: pa.ChunkedArray, name: str) -> None:
    """Among decimal commas, 1.234 may be a workbook's own number, and not a thousand."""
    if (index := pc.index(pc.match_substring_regex(column, r"^[^,]*\.[^,]*$"), True).as_py()) >= 0:
        raise InputError(
            f"{table.place(index)}, column {name!r}: {column[index].as_py()[:40]!r} has a point, "
            "but other numbers have a decimal comma; write them all alike"
        )


def _read_numbers(
    table: Table, column: pa.ChunkedArray, name: str, decimal_commas: bool
) -> np.ndarray:
    """Return (rows, elements). A column of lists, such as embeddings, has several elements."""

    def error(index: int, cause: str) -> InputError:
        return InputError(
            f"{table.place(index)}, column {name!r}: {cause}; mend it, or use --ignore-column"
        )

    if column.null_count:
        raise error(column.is_null().to_numpy().argmax(), "the value is missing")
    if pa.types.is_string(column.type):
        block = parse_numbers(column, decimal_commas)[:, None]
    else:
        values = column
        if hasattr(column.type, "value_field"):
            lengths = pc.list_value_length(column).to_numpy()
            if (uneven := lengths != lengths[0]).any():
                raise error(uneven.argmax(), f"its length is not the first row's {lengths[0]}")
            values = pc.list_flatten(column)
        kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
        if not any(is_kind(values.type) for is_kind in kinds):
            raise error(0, f"it holds {values.type}, not numbers")
        if values.type != pa.float32():
            values = values.cast(pa.float64(), safe=False)
        block = values.to_numpy().reshape(len(column), -1)
    if not (finite := np.isfinite(block)).all():
        index = int(finite.all(axis=1).argmin())
        if not isinstance(cell := column[index].as_py(), str):
            raise error(index, "a value is missing or not finite")
        if not cell.strip():
            raise error(index, "the value is missing")
        hint = " with a decimal comma" if decimal_commas else ""
        raise error(index, f"{cell[:40]!r} is not a finite number{hint}")
    return block
