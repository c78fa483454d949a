"""Write a cleaned workbook: an edited copy where that loses nothing, and else the table alone."""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any, BinaryIO

import openpyxl
import polars as pl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils import get_column_letter, range_boundaries

from askew.arrays import Ints
from askew.files.source import Log

_FRAGILE = re.compile(
    r"xl/(charts|chartsheets|media|pivot|slicer|embeddings|vbaProject|drawings/drawing|threadedComments)"
)


def open_copy(data: bytes, log: Log, lines: Ints, drops: bool) -> Any | str:
    """The workbook to edit, or why it cannot be edited without loss."""
    if data[:2] != b"PK" or "xl/workbook.xml" not in (names := zipfile.ZipFile(io.BytesIO(data)).namelist()):
        return "only xlsx can be edited"
    if any(map(_FRAGILE.match, names)):
        return "its charts, pictures or macros would be lost"
    book = openpyxl.load_workbook(io.BytesIO(data), rich_text=True)
    sheet, rows = book[log.sheet], set(lines.tolist())
    formulas = [cell for other in book for row in other.iter_rows() for cell in row if cell.data_type == "f"]
    if any(drops or (cell.parent is sheet and cell.row in rows) for cell in formulas):
        return "its formulas would break"
    if drops and (any(merged.max_row >= lines[0] for merged in sheet.merged_cells.ranges) or book.defined_names):
        return "its merged cells or named ranges would break"
    return book


def edit(
    book: Any, log: Log, cells: Sequence[tuple[int, str, Any]], dropped: list[int], added: Mapping[int, Sequence[Any]]
) -> None:
    """Set cells by line and column, add values after the last column of some lines, and drop lines."""
    sheet = book[log.sheet]
    first = min(cell.column for row in sheet.iter_rows() for cell in row if cell.value is not None)
    last = sheet.max_column
    for line, column, value in cells:
        _set(sheet.cell(line, first + log.places[column]), value)
    for line, values in added.items():
        for at, value in enumerate(values, 1):
            _set(sheet.cell(line, last + at), value)
    if not dropped:
        return
    end, right = sheet.max_row, get_column_letter(sheet.max_column)
    for gone, (line, following) in enumerate(pairwise([*dropped, end + 1]), 1):
        if line + 1 < following:
            sheet.move_range(f"A{line + 1}:{right}{following - 1}", rows=-gone)
    sheet.delete_rows(end - len(dropped) + 1, len(dropped))
    for part in (sheet.auto_filter, *sheet.tables.values(), *(table.autoFilter for table in sheet.tables.values())):
        if part is not None and part.ref:
            left, top, right, bottom = range_boundaries(part.ref)
            top, bottom = top - sum(line < top for line in dropped), bottom - sum(line <= bottom for line in dropped)
            part.ref = f"{get_column_letter(left)}{top}:{get_column_letter(right)}{bottom}"


def write_table(frame: pl.DataFrame, sheet_name: str, file: BinaryIO) -> None:
    book = openpyxl.Workbook()
    book.active.title = re.sub(r"[\\/*?:\[\]]", "_", sheet_name)[:31] or "Sheet1"
    for line, row in enumerate([frame.columns, *frame.iter_rows()], 1):
        for at, value in enumerate(row, 1):
            _set(book.active.cell(line, at), value)
    book.save(file)


def _set(cell: Any, value: Any) -> None:
    """Text is stored as text, even if it starts like a formula."""
    if isinstance(value, str):
        cell.value, cell.data_type = ILLEGAL_CHARACTERS_RE.sub("\ufffd", value), "s"
    else:
        cell.value = value.replace(tzinfo=None) if isinstance(value, datetime) else value
