"""CSV and TSV as programs write them, which Arrow reads many times as fast as Python does."""

from pathlib import Path

import numpy as np

from dendsom_avalanche.data.own.columns import Columns
from dendsom_avalanche.data.own.found import LARGEST_VALUE, SPLITS, Found, check_bytes


def read_clean(path: Path, separator: str, skip: int, width: int, columns: Columns) -> Found | None:
    """None if anything below the first `skip` lines is unusual, and needs a closer look."""
    import pyarrow
    from pyarrow import csv

    names = list(map(str, range(width)))
    kinds = dict.fromkeys(names, "string") | {names[at]: "float64" for at in columns.features}
    texts: dict[int, list[str]] = {at: [] for at in set(range(width)) - set(columns.features)}
    blocks: list[np.ndarray] = []
    try:
        with csv.open_csv(
            path,
            csv.ReadOptions(column_names=names, skip_rows=skip, block_size=1 << 24),
            csv.ParseOptions(delimiter=separator, quote_char=False),
            csv.ConvertOptions(column_types=kinds, null_values=[]),
        ) as batches:
            for batch in batches:
                block = batch.select(columns.features).to_tensor().to_numpy()
                if not (abs(block) < LARGEST_VALUE).all():
                    return None
                blocks.append(block.astype(np.float32))
                check_bytes(path, sum(each.nbytes for each in blocks))
                for at, cells in texts.items():
                    cells += map(_unquoted, batch[at].to_pylist())
    except pyarrow.ArrowException:
        return None
    if any('"' in cell for cells in texts.values() for cell in cells):
        return None
    labels = texts[columns.label]
    splits = (
        [] if columns.split is None else [SPLITS.get(s.casefold()) for s in texts[columns.split]]
    )
    if not (labels and all(labels) and all(splits)):
        return None
    return Found(np.concatenate(blocks), labels, splits or None, columns.names, columns.remarks)


def _unquoted(cell: str) -> str:
    """Arrow's own reading of quotation marks would let a stray one swallow rows."""
    return (cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell).strip()
