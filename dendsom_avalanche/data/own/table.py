"""Converts the columns of a CSV file, a sheet or a Parquet file to samples and labels."""

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from dendsom_avalanche.data.image_files import ImageFile
from dendsom_avalanche.data.inputs import Inputs
from dendsom_avalanche.data.own.cells import Table, first_true
from dendsom_avalanche.data.own.columns import Columns, assign_columns
from dendsom_avalanche.data.own.features import read_features
from dendsom_avalanche.data.own.header import Header
from dendsom_avalanche.data.own.images import read_image_files
from dendsom_avalanche.data.own.labels import as_text
from dendsom_avalanche.data.own.numbers import parse_numbers
from dendsom_avalanche.data.own.raw import SPLITS, Labels, RawData, ReadOptions
from dendsom_avalanche.data.own.texts import read_texts, refuse_sentences
from dendsom_avalanche.errors import InputError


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
    raw = _read_samples(table, names, columns, labels, options, thousands_points)
    raw.splits, raw.remarks = splits, columns.remarks + raw.remarks
    if columns.domain is not None:
        raw.domains = _encode_column(table, columns.domain, "domain")
    return raw


def _read_samples(
    table: Table,
    names: list[str],
    columns: Columns,
    labels: Labels,
    options: ReadOptions,
    thousands_points: bool,
) -> RawData:
    """Read the column of text, or else that of images, or else the features."""
    images = {i: c for i in columns.features if (c := _image_bytes(table.cells[i])) is not None}
    named_text = [index for index in columns.features if names[index].casefold() == "text"]
    if columns.text is not None or (options.for_encoder and named_text and not images):
        used = named_text[0] if columns.text is None else columns.text
        if names[columns.label] in labels.values:
            raise InputError(
                f"{table.source} seems to have no header, since {names[columns.label]!r} is also "
                "a label; add one, such as text,label"
            )
        raw = RawData.of_inputs(Inputs.of_texts(read_texts(table, used)), labels)
    elif len(images) > 1:
        listed = " and ".join(repr(names[index]) for index in images)
        raise InputError(f"{table.source} has images in {listed}; keep one, with --ignore-column")
    elif images:
        raw = _read_images(table, images[used := min(images)], labels, options)
    elif options.for_encoder:
        raise InputError(
            f"--features needs images or text; name the text of {table.source} with --text-column"
        )
    else:
        for index in columns.features:
            refuse_sentences(table.source, names[index], table.cells[index])
        return read_features(table, names, columns.features, labels, thousands_points)
    if others := [names[index] for index in columns.features if index != used]:
        kind = "images" if used in images else "text"
        raw.remarks.append(f"Not used beside the {kind}: {', '.join(others)}.")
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
    files = [ImageFile(table.place(i), cell.as_buffer()) for i, cell in enumerate(contents)]
    return read_image_files(files, labels, options)
