"""From the columns of a CSV file, a sheet or a Parquet file to samples and labels."""

import io
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from dendsom_avalanche.data.own.columns import Columns, assign_columns
from dendsom_avalanche.data.own.header import Header
from dendsom_avalanche.data.own.numbers import has_decimal_commas, parse_numbers
from dendsom_avalanche.data.own.pictures import Picture, stack_pictures
from dendsom_avalanche.data.own.raw import SPLITS, Labels, RawData, ReadOptions, check_bytes
from dendsom_avalanche.errors import InputError


class Table(NamedTuple):
    source: str
    cells: pa.Table
    rows: np.ndarray
    """The number of each row, as the user would count it."""

    def place(self, index: int) -> str:
        return f"{self.source}, row {self.rows[index]}"


def first_true(mask: Any) -> int | None:
    index = pc.index(mask, True).as_py()
    return index if index >= 0 else None


def read_cells(
    table: Table, header: Header, options: ReadOptions, may_group_by_points: bool
) -> RawData:
    """Read a table whose cells are all text."""
    table = _without_rows_like(table, [""] * len(header.cells))
    if header.has_names and not all(cell.isdecimal() for cell in header.cells if cell):
        table = _without_rows_like(table, header.cells)  # Joined files repeat their header.
    if header.has_names or options.label_column or not len(table.rows):
        return read_table(table, header.cells, options, may_group_by_points)
    label = _column_of_classes(table, header.cells, options)
    raw = read_table(table, header.cells, options._replace(label_column=label), may_group_by_points)
    raw.remarks.append(f"It has no header, and column {label} is taken as the label.")
    raw.columns = []
    return raw


def read_table(
    table: Table, names: list[str], options: ReadOptions, may_group_by_points: bool = False
) -> RawData:
    if not len(table.rows):
        raise InputError(f"{table.source} has no samples")
    columns = assign_columns(table.source, names, options)
    labels = _labels(table, columns.label)
    splits = None if columns.split is None else _splits(table, columns.split)
    if pictures := [at for at in columns.features if _picture_files(table.cells[at]) is not None]:
        raw = _pictures(table, names, columns, pictures, labels, options)
    else:
        raw = _features(table, names, columns.features, labels, may_group_by_points)
    raw.splits, raw.remarks = splits, columns.remarks + raw.remarks
    return raw


def _without_rows_like(table: Table, row: list[str]) -> Table:
    matching = np.arange(len(table.rows))
    for at, (column, cell) in enumerate(zip(table.cells.columns, row, strict=True)):
        cells = pc.ascii_trim_whitespace(column.take(matching) if at else column)
        if not len(matching := matching[pc.equal(cells, cell).to_numpy()]):
            return table
    kept = np.ones(len(table.rows), bool)
    kept[matching] = False
    if matching[0] == len(kept) - len(matching):  # They are all at the end: spare a copy.
        return Table(table.source, table.cells.slice(0, matching[0]), table.rows[kept])
    return Table(table.source, table.cells.filter(kept), table.rows[kept])


def _column_of_classes(table: Table, names: list[str], options: ReadOptions) -> str:
    """Without a header, the label is the first or the last column, if only one of them can be."""
    used = [at for at, name in enumerate(names) if name not in options.ignore_columns]
    words, whole_numbers = [], []
    for at in {*used[:1], *used[-1:]}:
        counts = pc.value_counts(pc.utf8_trim_whitespace(table.cells[at]))
        values = parse_numbers(pa.chunked_array([counts.field("values")]), decimal_commas=False)
        if 2 <= len(counts) <= len(table.rows) / 2:
            # A first word that never comes again is more likely a column's name.
            if np.isnan(values).all() and counts.field("counts")[0].as_py() > 1:
                words.append(names[at])
            elif (values == values.round()).all():
                whole_numbers.append(names[at])
    if len(found := words or whole_numbers) != 1:
        raise InputError(
            f"{table.source} has no column named label, class, target or y, and seems to have no "
            f"header; choose one with --label-column, by its name or from 1 to {len(names)}"
        )
    return found[0]


def _encoded(table: Table, at: int, what: str) -> Labels:
    """A column's distinct values as text, and which of them each row has."""
    column = table.cells[at].combine_chunks()
    if pa.types.is_nested(column.type):
        raise InputError(f"{table.place(0)}: the {what} is {column[0].as_py()!r}, not one value")
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    encoded = column.dictionary_encode(null_encoding="encode")
    values, indices = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    texts = ["" if value is None or value != value else str(value).strip() for value in values]
    if "" in texts:
        raise InputError(
            f"{table.place((indices == texts.index('')).argmax())}: the {what} is missing"
        )
    if 2 * len(texts) > len(indices) > 1000:  # An array pads all of them to the longest.
        raise InputError(
            f"{table.source}: {len(indices):,} samples have {len(texts):,} {what}s, such as "
            f"{texts[0][:40]!r}; choose another column"
        )
    return Labels(np.array(texts), indices)


def _labels(table: Table, at: int) -> Labels:
    return _encoded(table, at, "label")


def _splits(table: Table, at: int) -> np.ndarray:
    names, indices = _encoded(table, at, "split")
    for number, name in enumerate(names.tolist()):
        if name.casefold() not in SPLITS:
            place = table.place((indices == number).argmax())
            raise InputError(f"{place}: the split is {name!r}, not train, validation or test")
    return np.array([SPLITS[name.casefold()] for name in names])[indices]


def _features(
    table: Table, names: list[str], features: list[int], labels: Labels, may_group_by_points: bool
) -> RawData:
    check_bytes(table.source, 4 * len(features) * len(table.rows))
    columns = [table.cells[at] for at in features]
    columns = [c.cast(pa.string()) if pa.types.is_large_string(c.type) else c for c in columns]
    texts = [column for column in columns if pa.types.is_string(column.type)]
    commas = has_decimal_commas(texts, may_group_by_points, table.place)
    blocks, feature_names = [], []
    for at, column in zip(features, columns, strict=True):
        block = _numbers(table, column, names[at], commas)
        blocks.append(block.T)
        elements = range(block.shape[1])
        feature_names += [f"{names[at]}[{i}]" for i in elements] if elements[1:] else [names[at]]
    return RawData(np.concatenate(blocks).T, labels, columns=feature_names)


def _numbers(table: Table, column: Any, name: str, decimal_commas: bool) -> np.ndarray:
    """Return (rows, elements). A column of lists, such as embeddings, has several elements."""

    def refuse(at: int, fault: str) -> InputError:
        return InputError(
            f"{table.place(at)}, column {name!r}: {fault}; mend it, or use --ignore-column"
        )

    if column.null_count:
        raise refuse(column.is_null().to_numpy().argmax(), "the value is missing")
    if pa.types.is_string(column.type):
        block = parse_numbers(column, decimal_commas)[:, None]
    else:
        values = column
        if hasattr(column.type, "value_field"):
            lengths = pc.list_value_length(column).to_numpy()
            if (uneven := lengths != lengths[0]).any():
                raise refuse(uneven.argmax(), f"its length is not the first row's {lengths[0]}")
            values = pc.list_flatten(column)
        kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
        if not any(is_kind(values.type) for is_kind in kinds):
            raise refuse(0, f"it holds {values.type}, not numbers")
        if values.type != pa.float32():
            values = values.cast(pa.float64(), safe=False)
        block = values.to_numpy().reshape(len(column), -1)
    if not (finite := np.isfinite(block)).all():
        at = finite.all(axis=1).argmin()
        if not isinstance(cell := column[at].as_py(), str):
            raise refuse(at, "a value is missing or not finite")
        if not cell.strip():
            raise refuse(at, "the value is missing")
        spelling = " with a decimal comma" if decimal_commas else ""
        raise refuse(at, f"{cell[:40]!r} is not a finite number{spelling}")
    return block


def _picture_files(column: Any) -> Any:
    """The contents of image files, if the column holds them as Hugging Face does or as bytes."""
    if pa.types.is_struct(column.type) and "bytes" in (field.name for field in column.type):
        return pc.struct_field(column, "bytes")
    is_binary = pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)
    return column if is_binary else None


def _pictures(
    table: Table,
    names: list[str],
    columns: Columns,
    pictures: list[int],
    labels: Labels,
    options: ReadOptions,
) -> RawData:
    if len(pictures) > 1:
        both = " and ".join(repr(names[at]) for at in pictures)
        raise InputError(f"{table.source} has images in {both}; keep one, with --ignore-column")
    contents = _picture_files(table.cells[pictures[0]])
    if (at := first_true(contents.is_null())) is not None:
        raise InputError(f"{table.place(at)}: the image is missing, or only its path is there")
    files = (Picture(table.place(i), io.BytesIO(cell.as_py())) for i, cell in enumerate(contents))
    raw = stack_pictures(table.source, files, labels, options.image_size)
    if others := [names[at] for at in columns.features if at != pictures[0]]:
        raw.remarks.append(f"Not used beside the images: {', '.join(others)}.")
    return raw
