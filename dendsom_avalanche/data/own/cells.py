"""A table's cells, which know their place in the file for messages."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc


class Table(NamedTuple):
    source: str
    cells: pa.Table
    rows: np.ndarray
    """The number of each row, as the user would count it."""

    def place(self, index: int) -> str:
        return f"{self.source}, row {self.rows[index]}"


def first_true(mask: pa.ChunkedArray) -> int | None:
    return index if (index := pc.index(mask, True).as_py()) >= 0 else None
