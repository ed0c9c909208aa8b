"""A table's column of text, as samples for an encoder."""

import re

import pyarrow as pa

from dendsom_avalanche.data.own.cells import Table
from dendsom_avalanche.errors import InputError

_PROBE_ROWS = 100
_TWO_WORDS = re.compile(
    r"[^\W\d]{2}\S*\s+[^\W\d]|[^\W\d\x00-\u0dff]{4}"
)  # Or a script without spaces.


def read_texts(table: Table, index: int) -> list[str]:
    texts = table.cells[index].to_pylist()
    for row, text in enumerate(texts):
        if not isinstance(text, str | None):
            raise InputError(f"{table.place(row)}: the text is {text!r:.40}, not a string")
        if not (text or "").strip():
            raise InputError(f"{table.place(row)}: the text is missing")
    return texts


def refuse_sentences(source: str, name: str, column: pa.ChunkedArray) -> None:
    """Raise if a column that should hold numbers holds mostly sentences."""
    cells = column[:_PROBE_ROWS].to_pylist() if isinstance(column[0].as_py(), str) else []
    if 2 * sum(bool(_TWO_WORDS.search(cell or "")) for cell in cells) > len(cells):
        raise InputError(
            f"{source}: the column {name!r} holds text; learn from it with --text-column {name!r} "
            "--features sentence-transformers/all-MiniLM-L6-v2, or use --ignore-column"
        )
