"""Parquet files."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from dendsom_avalanche import disk
from dendsom_avalanche.data.own.cells import Table
from dendsom_avalanche.data.own.raw import RawData, ReadOptions
from dendsom_avalanche.data.own.table import read_table
from dendsom_avalanche.errors import InputError

_BATCH_BYTES = 1 << 24


def read_parquet(path: Path, options: ReadOptions) -> RawData:
    try:
        with parquet.ParquetFile(path, buffer_size=_BATCH_BYTES, pre_buffer=False) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            chunks = (group.column(index) for group in groups for index in range(group.num_columns))
            size = sum(max(4 * c.num_values, c.total_uncompressed_size) for c in chunks)
            cells = _mapped(file, size) if disk.is_large(size) else file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({error})") from error
    table = Table(str(path), cells, np.arange(1, len(cells) + 1))
    return read_table(table, [name.strip() for name in cells.column_names], options)


def _mapped(file: parquet.ParquetFile, size: int) -> pa.Table:
    """Unpack a file batch by batch into Arrow's own format, which is mapped without a copy."""
    with disk.temporary_file(size) as unpacked:
        with pa.ipc.new_stream(unpacked.name, file.schema_arrow) as writer:
            for batch in file.iter_batches(_BATCH_BYTES * file.metadata.num_rows // size + 1):
                writer.write(batch)
        return pa.ipc.open_stream(pa.memory_map(unpacked.name)).read_all()
