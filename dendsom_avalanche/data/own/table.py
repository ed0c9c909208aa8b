"""Converts the columns of a CSV file, a sheet or a Parquet file to samples and labels."""

import io
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from dendsom_avalanche.data.own.columns import assign_columns
from dendsom_avalanche.data.own.header import Header
from dendsom_avalanche.data.own.images import ImageFile, stack_images
from dendsom_avalanche.data.own.labels import as_text
from dendsom_avalanche.data.own.numbers import has_decimal_commas, parse_numbers
from dendsom_avalanche.data.own.raw import SPLITS, Labels, RawData, ReadOptions, check_bytes
from dendsom_avalanche.errors import InputError


class Table(NamedTuple):
    source: str
    cells: pa.Table
    rows: np.ndarray
    """The number of each row, as the user would count it."""

    def place(self, index: int) -> str:
        return f"{self.source}, row {self.rows[index]}"


def first_true(mask: pa.ChunkedArray) -> int | None:
    return index if (index := pc.index(mask, True).as_py()) >= 0 else None


def read_cells(
    table: Table, header: Header, options: ReadOptions, thousands_points: bool
) -> RawData:
    """Read a table whose cells are all text."""
    table = _drop_rows_equal_to(table, [""] * len(header.cells))
    if header.has_names and not all(cell.isdecimal() for cell in header.cells if cell):
        table = _drop_rows_equal_to(table, header.cells)  # Joined files repeat their header.
    if header.has_names or not len(table.rows):
        return read_table(table, header.cells, options, thousands_points)
    label = options.label_column or _infer_label_column(table, header.cells, options)
    raw = read_table(table, header.cells, options._replace(label_column=label), thousands_points)
    values, indices = raw.labels
    if (first := str(values[indices[0]]))[0].isalpha() and indices[0] not in indices[1:]:
        raise InputError(
            f"{table.place(0)} may be a header, since no other row has the label {first!r}; if it "
            f"is, use --label-column {first!r}, and if not, add a header"
        )
    if not options.label_column:
        raw.remarks.append(f"It has no header, and column {label} is taken as the label.")
    raw.has_header = False
    return raw


def read_table(
    table: Table, names: list[str], options: ReadOptions, thousands_points: bool = False
) -> RawData:
    if not len(table.rows):
        raise InputError(f"{table.source} has no samples")
    columns = assign_columns(table.source, names, options)
    labels = _encode_column(table, columns.label, "label")
    splits = None if columns.split is None else _read_splits(table, columns.split)
    images = {i: c for i in columns.features if (c := _image_bytes(table.cells[i])) is not None}
    if len(images) > 1:
        listed = " and ".join(repr(names[index]) for index in images)
        raise InputError(f"{table.source} has images in {listed}; keep one, with --ignore-column")
    if images:
        raw = _read_images(table, images[min(images)], labels, options)
        if others := [names[index] for index in columns.features if index not in images]:
            raw.remarks.append(f"Not used beside the images: {', '.join(others)}.")
    else:
        raw = _read_features(table, names, columns.features, labels, thousands_points)
    raw.splits, raw.remarks = splits, columns.remarks + raw.remarks
    if columns.domain is not None:
        raw.domains = _encode_column(table, columns.domain, "domain")
    return raw


def _drop_rows_equal_to(table: Table, row: list[str]) -> Table:
    matching = np.arange(len(table.rows))
    for index, (column, cell) in enumerate(zip(table.cells.columns, row, strict=True)):
        cells = pc.ascii_trim_whitespace(column.take(matching) if index else column)
        if not len(matching := matching[pc.equal(cells, cell).to_numpy()]):
            return table
    kept = np.ones(len(table.rows), bool)
    kept[matching] = False
    if matching[0] == len(kept) - len(matching):  # They are all at the end: avoid a copy.
        return Table(table.source, table.cells.slice(0, matching[0]), table.rows[kept])
    return Table(table.source, table.cells.filter(kept), table.rows[kept])


def _infer_label_column(table: Table, names: list[str], options: ReadOptions) -> str:
    """Without a header, the label is the first or the last column, if only one of them can be."""
    used = [index for index, name in enumerate(names) if name not in options.ignore_columns]
    textual, integer = [], []
    for index in {*used[:1], *used[-1:]}:
        counts = pc.value_counts(pc.utf8_trim_whitespace(table.cells[index]))
        values = parse_numbers(pa.chunked_array([counts.field("values")]), decimal_commas=False)
        if 2 <= len(counts) <= len(table.rows) / 2:
            # If the first value occurs only once, it is probably a column name.
            if np.isnan(values).all() and counts.field("counts")[0].as_py() > 1:
                textual.append(names[index])
            elif (values == values.round()).all():
                integer.append(names[index])
    if len(candidates := textual or integer) != 1:
        raise InputError(
            f"{table.source} has no column named label, class, target or y, and seems to have no "
            f"header; choose one with --label-column, by its name or from 1 to {len(names)}"
        )
    return candidates[0]


def _encode_column(table: Table, index: int, role: str) -> Labels:
    """A column's distinct values as text, and which of them each row has."""
    column = table.cells[index].combine_chunks()
    if pa.types.is_nested(column.type):
        raise InputError(f"{table.place(0)}: the {role} is {column[0].as_py()!r}, not one value")
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    encoded = column.dictionary_encode(null_encoding="encode")
    values, indices = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    texts = ["" if value is None or value != value else as_text(value).strip() for value in values]
    if "" in texts:
        place = table.place((indices == texts.index("")).argmax())
        raise InputError(f"{place}: the {role} is missing")
    if 2 * len(texts) > len(indices) > 1000:  # Fail before NumPy pads each to the longest.
        raise InputError(
            f"{table.source}: {len(indices):,} samples have {len(texts):,} {role}s, such as "
            f"{texts[0][:40]!r}; choose another column"
        )
    return Labels(np.array(texts), indices)


def _read_splits(table: Table, index: int) -> np.ndarray:
    names, indices = _encode_column(table, index, "split")
    for number, name in enumerate(names.tolist()):
        if name.casefold() not in SPLITS:
            place = table.place((indices == number).argmax())
            raise InputError(f"{place}: the split is {name!r}, not train, validation or test")
    return np.array([SPLITS[name.casefold()] for name in names])[indices]


def _read_features(
    table: Table, names: list[str], features: list[int], labels: Labels, thousands_points: bool
) -> RawData:
    check_bytes(table.source, 4 * len(features) * len(table.rows))
    columns = [table.cells[index] for index in features]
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


def _image_bytes(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The contents of image files, if the column holds them as Hugging Face does or as bytes."""
    if pa.types.is_struct(column.type) and "bytes" in (field.name for field in column.type):
        return pc.struct_field(column, "bytes")
    is_binary = pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)
    return column if is_binary else None


def _read_images(
    table: Table, contents: pa.ChunkedArray, labels: Labels, options: ReadOptions
) -> RawData:
    if (index := first_true(contents.is_null())) is not None:
        raise InputError(f"{table.place(index)}: the image is missing, or only its path is there")
    files = (ImageFile(table.place(i), io.BytesIO(cell.as_py())) for i, cell in enumerate(contents))
    return stack_images(table.source, files, labels, options.image_size)
