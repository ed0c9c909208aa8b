"""Excel and OpenDocument workbooks."""

from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dendsom_avalanche.data.own.cells import Table
from dendsom_avalanche.data.own.header import MAX_HEADER_ROWS, Header, find_header
from dendsom_avalanche.data.own.raw import SPLITS, RawData, ReadOptions, check_bytes, parse_split
from dendsom_avalanche.data.own.shards import Shard, concatenate_shards
from dendsom_avalanche.data.own.table import read_cells
from dendsom_avalanche.errors import InputError


def read_workbook(path: Path, options: ReadOptions) -> RawData:
    """Read the one sheet that has a table, or the sheets that are named after splits."""
    sheets = _read_sheets(path, options)
    if not sheets:
        raise InputError(f"{path} is empty")
    if labelled := {name for name, (_, header) in sheets.items() if header.has_label_name}:
        # A test sheet without the label column must be an error, and not be skipped as notes.
        sheets = {
            name: s for name, s in sheets.items() if name in labelled or name.lower() in SPLITS
        }

    def read(name: str) -> RawData:
        return read_cells(*sheets[name], options, thousands_points=False)

    if len(sheets) == 1:
        return read(*sheets)
    shards = []
    for name, (table, _) in sheets.items():
        if (split := parse_split(name)[0]) is None:
            raise InputError(
                f"{path} has tables in the sheets {', '.join(map(repr, sheets))}; keep one, or "
                "name them train and test"
            )
        shards.append(Shard(table.source, split, read(name)))
    return concatenate_shards(shards)


def _read_sheets(path: Path, options: ReadOptions) -> dict[str, tuple[Table, Header]]:
    try:
        if is_zipfile(path):
            with ZipFile(path) as archive:
                check_bytes(path, sum(member.file_size for member in archive.infolist()))
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                info.name: _read_sheet(f"{path}, sheet {info.name!r}", book, info.name, options)
                for info in book.sheets_metadata
                if (info.typ, info.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            }
    except (BadZipFile, CalamineError) as error:
        raise InputError(f"{path} cannot be read as a workbook ({error})") from error
    return {name: sheet for name, sheet in sheets.items() if sheet}


def _read_sheet(
    source: str, book: CalamineWorkbook, name: str, options: ReadOptions
) -> tuple[Table, Header] | None:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    check_bytes(source, 64 * sheet.height * sheet.width)  # About 64 bytes per cell in memory.
    rows = [
        (number, list(map(_cell_text, cells)))
        for number, cells in enumerate(sheet.to_python(), (sheet.start or (0,))[0] + 1)
        if cells.count("") < len(cells)
    ]
    if not (header := find_header(rows[:MAX_HEADER_ROWS], options)):
        return None
    body = [(number, cells) for number, cells in rows if number >= header.first_sample]
    columns = [
        pa.array([cells[index] for _, cells in body], pa.string()) for index in range(sheet.width)
    ]
    names = header.cells + [""] * (sheet.width - len(header.cells))
    cells = pa.table(columns, names)
    return Table(source, cells, np.array([n for n, _ in body])), header._replace(cells=names)


def _cell_text(cell: object) -> str:
    """A workbook stores whole numbers as floats, and labels and names must not gain a ".0"."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
