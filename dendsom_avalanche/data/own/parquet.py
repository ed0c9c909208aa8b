"""Parquet files."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from dendsom_avalanche.data.own.raw import RawData, ReadOptions, check_bytes
from dendsom_avalanche.data.own.table import Table, read_table
from dendsom_avalanche.errors import InputError


def read_parquet(path: Path, options: ReadOptions) -> RawData:
    try:
        with parquet.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            chunks = (group.column(index) for group in groups for index in range(group.num_columns))
            check_bytes(path, sum(max(4 * c.num_values, c.total_uncompressed_size) for c in chunks))
            cells = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({error})") from error
    table = Table(str(path), cells, np.arange(1, len(cells) + 1))
    return read_table(table, [name.strip() for name in cells.column_names], options)
