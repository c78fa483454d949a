"""Add columns to the right of a sheet's table."""

from collections.abc import Iterator

import polars as pl

from askew.files.source import Log
from askew.files.workbooks.markup import Splice
from askew.files.workbooks.references import COLUMNS, column_number, letters, spelt
from askew.files.workbooks.worksheet import Worksheet, column_xml


def added_columns(sheet: Worksheet, log: Log, lines: list[int], values: pl.DataFrame) -> Iterator[Splice]:
    """Put the names in the header, and a row of `values` on each of `lines`, past all that those rows hold."""
    blocks = [(lines, values)]
    if log.header_line:
        blocks.append(([log.header_line], pl.DataFrame({name: [name] for name in values.columns})))
    ends = {line: sheet.last_cell(line) for some, _ in blocks for line in some}
    first = _first_free(sheet, ends, log.first_column + log.width)
    if first + values.width > COLUMNS:
        raise log.error("the sheet has no room for more columns. Save the table as a CSV file.")
    yield from _widened(sheet, first + values.width - 1)
    for some, block in blocks:
        rows = pl.Series(some, dtype=pl.Int64)
        columns = [column_xml(rows, at, column, sheet.prefix) for at, column in enumerate(block, first)]
        texts = pl.select(pl.concat_str(map(pl.lit, columns)).cast(pl.Binary)).to_series().to_list()
        for at, (line, text) in enumerate(zip(some, texts, strict=True)):
            last, end = ends[line]
            if last < first:
                yield Splice(end, end, text)
            else:
                # The row has empty cells there, whose formats are kept.
                for column, value in enumerate(block.row(at), first):
                    yield sheet.put(sheet.cell(line, column), line, column, value)


def _first_free(sheet: Worksheet, ends: dict[int, tuple[int, int]], first: int) -> int:
    """The first column from which on no row holds a formula or a merged cell."""
    longer = (sheet.cells(line) for line, (last, _) in ends.items() if last >= first)
    taken = [column for cells in longer for column, slot in cells.items() if slot.content]
    top, bottom = min(ends, default=0), max(ends, default=0)
    merged = (area for area in sheet.areas("mergeCell") if area[0].row <= bottom and area[-1].row >= top)
    return max([first - 1, *taken, *(column_number(area[-1].column) for area in merged)]) + 1


def _widened(sheet: Worksheet, last: int) -> Iterator[Splice]:
    """Some readers stop at the size that a sheet declares."""
    for area, element in zip(sheet.areas("dimension"), sheet.surroundings.find("dimension"), strict=False):
        if column_number(area[-1].column) < last:
            yield element.with_attribute("ref", spelt((area[0], area[-1]._replace(column=letters(last)))).encode())
