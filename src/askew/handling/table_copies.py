"""Copy a workbook, Parquet or Arrow file by way of its table."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import numpy as np
import polars as pl

from askew.files import opening
from askew.files.edits import UNDO, Edits, Written
from askew.files.source import Source
from askew.handling.old_logs import restore, save
from askew.table import editing

__all__ = ["restore", "write"]


def write(pieces: Iterable[tuple[Source, Edits]], file: BinaryIO) -> Iterator[Written]:
    with TemporaryDirectory() as spool:
        for number, (source, edits) in enumerate(pieces):
            notes = []
            if source.span:
                _treated(source, edits).write_ipc(Path(spool, f"{number:020}"), compression="lz4")
            elif source.log.format != "workbook":
                save(_treated(source, edits), source.log, file)
            else:
                notes = _write_workbook(source, edits, file)
            cells = [(cell.row, cell.column) for cell in edits.cells] + [(row, None) for row in edits.dropped.tolist()]
            rows = source.frame[[row for row, _ in cells]].write_ndjson().splitlines()
            undo = [{"row": row, "column": name, "original": old} for (row, name), old in zip(cells, rows, strict=True)]
            undo += [{"column": name, "action": "add flags"} for name in edits.added.columns if not number]
            yield Written(pl.DataFrame(undo, UNDO), notes)
        if parts := sorted(Path(spool).iterdir()):
            pl.scan_ipc(parts, glob=False).sink_parquet(file)


def _treated(source: Source, edits: Edits) -> pl.DataFrame:
    cells: dict[str, dict[int, object]] = {}
    for cell in edits.cells:
        cells.setdefault(cell.column, {})[cell.row] = cell.new
    frame: pl.DataFrame = editing.edit(source.frame, source.frame.columns, cells, {})
    return frame.with_columns(edits.added)[np.delete(np.arange(len(frame)), edits.dropped)]


def _write_workbook(source: Source, edits: Edits, file: BinaryIO) -> list[str]:
    from askew.files import workbooks

    log, lines = source.log, source.lines
    assert lines is not None
    book = workbooks.open_copy(opening.open_file(log.path)[0].data[:], log, lines, bool(len(edits.dropped)))
    if isinstance(book, str):
        save(_treated(source, edits), log, file)
        return [f"The output is an xlsx of the table alone, with values only, because {book}."]
    added = dict(zip(lines.tolist(), edits.added.rows(), strict=False))
    if added and log.header_line:
        added[log.header_line] = tuple(edits.added.columns)
    cells = [(int(lines[cell.row]), cell.column, cell.new) for cell in edits.cells]
    workbooks.edit(book, log, cells, lines[edits.dropped].tolist(), added)
    book.save(file)
    return []
