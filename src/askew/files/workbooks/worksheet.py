"""Find the rows, cells and formulas in a worksheet's XML, and spell new cells."""

import html
import math
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import polars as pl

from askew.files.workbooks import markup
from askew.files.workbooks.markup import Element, Splice, UnsafeError
from askew.files.workbooks.references import Area, column_number, letters, references

BATCH = 1 << 16  # Bytes of rows that are rewritten at once: few enough to stay in the processor's cache.
LARGEST = 1e307  # A sheet cannot hold infinity, or much more than this.
_DATA = re.compile(rb"<([\w.-]+:|)sheetData(?:\s[^>]*?)?(/?)>")
_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)""")
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")


class Slot(NamedTuple):
    """A cell's XML. Where the sheet has no such cell, it is empty, and lies where the cell would go."""

    start: int
    stop: int
    attributes: bytes = b""
    content: bytes = b""


class Formula(NamedTuple):
    start: int
    stop: int
    attributes: bytes
    text: bytes
    text_start: int

    def get(self, name: str) -> bytes:
        return get(self.attributes, name)

    @property
    def area(self) -> Area | None:
        """The cells that it fills, if it is an array formula or the first of a shared one."""
        return next((area for _, area in references(self.get("ref"))), None)


@lru_cache(1_024)
def get(attributes: bytes, name: str) -> bytes:
    found = markup.attribute(name).search(attributes)
    return found[2] if found else b""


class Worksheet:
    def __init__(self, xml: bytes) -> None:
        markup.check_encoding(xml)
        data = _DATA.search(xml)
        if data is None or b"<![CDATA[" in xml or xml.find(b"<!--", data.end()) >= 0:
            raise UnsafeError("a sheet's XML is written in an unusual way")
        self.xml, self.prefix = xml, data[1]
        self.start = data.end()
        self.stop = self.start if data[2] else xml.rfind(b"</%ssheetData" % self.prefix)
        self._cell = self.pattern(rb"<~c(?=[\s/>])([^>]*?)(?:/>|>(.*?)</~c\s*>)")
        self._last_cell = self.pattern(rb'(?>.*<~c(?=[\s/>])) r="([A-Z]+)(?:[^<]++|<(?!/~row))*+(?=</~row>)')
        self.formula_pattern = self.pattern(rb"<~f(?=[\s/>])([^>]*?)(?:/>|>([^<]*)</~f\s*>)")
        self.row_pattern = self.pattern(rb"""<~row(?=[\s/>])(?:[^>]*?\sr\s*=\s*["']([0-9]+))?""")

    def pattern(self, text: bytes) -> re.Pattern[bytes]:
        """A tilde stands for the prefix of the sheet's tags."""
        return re.compile(text.replace(b"~", re.escape(self.prefix)), re.DOTALL)

    @cached_property
    def surroundings(self) -> Element:
        """All but the rows."""
        return markup.parse(self.xml, (self.start, self.stop))

    @cached_property
    def rows(self) -> dict[int, tuple[int, int]]:
        """Where each row starts and stops, by its number. A row with no number follows the one before."""
        numbers, starts, last = [], [], 0
        for tag in self.row_pattern.finditer(self.xml, self.start, self.stop):
            number = int(tag[1] or last + 1)
            if number <= last:
                raise UnsafeError("a sheet's rows are stored out of order")
            numbers.append(last := number)
            starts.append(tag.start())
        return dict(zip(numbers, zip(starts, [*starts[1:], self.stop], strict=False), strict=False))

    def span(self, row: int) -> tuple[int, int]:
        if row not in self.rows:
            raise UnsafeError("a sheet's cells are stored outside their rows")
        return self.rows[row]

    @cached_property
    def _row_starts(self) -> list[tuple[int, int]]:
        return [(start, row) for row, (start, _) in self.rows.items()]

    def row_at(self, offset: int) -> int:
        return self._row_starts[bisect_right(self._row_starts, (offset, math.inf)) - 1][1]

    def column_at(self, offset: int) -> int:
        start = self.xml.rfind(b"<%sc" % self.prefix, 0, offset)
        if named := _COLUMN.search(self.xml, start, self.xml.find(b">", start)):
            return column_number(named[1].decode())
        return next(column for column, slot in self.cells(self.row_at(offset)).items() if offset < slot.stop)

    def cells(self, row: int) -> dict[int, Slot]:
        """By column. A cell with no address follows the one before."""
        cells, column = {}, -1
        for cell in self._cell.finditer(self.xml, *self.span(row)):
            named = _COLUMN.search(cell[1])
            column = column_number(named[1].decode()) if named else column + 1
            cells[column] = Slot(*cell.span(), cell[1], cell[2] or b"")
        return cells

    def cell(self, row: int, column: int) -> Slot:
        start, stop = self.span(row)
        opening = b'<%sc r="%s%d"' % (self.prefix, letters(column).encode(), row)
        if (at := self.xml.find(opening, start, stop)) >= 0 and (cell := self._cell.match(self.xml, at)):
            return Slot(at, cell.end(), self.xml[at + len(opening) : cell.end(1)], cell[2] or b"")
        cells = self.cells(row)
        end = max((slot.stop for other, slot in cells.items() if other < column), default=self._opening_end(row))
        return cells.get(column, Slot(end, end))

    def _opening_end(self, row: int) -> int:
        end = self.xml.find(b">", self.rows[row][0]) + 1
        if self.xml[end - 2 : end] == b"/>":
            raise UnsafeError("a cell would have to be written in an empty row")
        return end

    def last_cell(self, row: int) -> tuple[int, int]:
        """Its column, and where it stops."""
        start, stop = self.span(row)
        if cell := self._last_cell.match(self.xml, start, stop):
            return column_number(cell[1].decode()), cell.end()
        return max(((column, slot.stop) for column, slot in self.cells(row).items()), default=(-1, start))

    @cached_property
    def formulas(self) -> list[Formula]:
        found = self.formula_pattern.finditer(self.xml, self.start, self.stop)
        return [Formula(*tag.span(), tag[1], tag[2] or b"", tag.start(2)) for tag in found]

    def with_rows(self, change: Callable[[bytes], bytes]) -> bytes:
        """The sheet's XML, with its rows passed through `change` some at a time."""
        pieces, start = [self.xml[: self.start]], self.start
        while start < self.stop:
            following = self.row_pattern.search(self.xml, start + BATCH, self.stop)
            stop = following.start() if following else self.stop
            pieces.append(change(self.xml[start:stop]))
            start = stop
        return b"".join([*pieces, self.xml[self.stop :]])

    def areas(self, *names: str) -> Iterator[Area]:
        """The ranges of some elements, such as the merged cells."""
        return (area for element in self.surroundings.find(*names) for _, area in references(element.get("ref")))

    def put(self, slot: Slot, row: int, column: int, value: float | str | None) -> Splice:
        """The cell keeps its format."""
        return Splice(slot.start, slot.stop, cell_xml(row, column, value, get(slot.attributes, "s"), self.prefix))


def cell_xml(row: int, column: int, value: float | str | None, style: bytes = b"", prefix: bytes = b"") -> bytes:
    """Text is stored as text, even if it starts like a formula."""
    p = prefix.decode()
    opening = f'<{p}c r="{letters(column)}{row}"' + (f' s="{style.decode()}"' if style else "")
    if value is None or value != value:
        return f"{opening}/>".encode()
    if isinstance(value, bool):
        return f'{opening} t="b"><{p}v>{value:d}</{p}v></{p}c>'.encode()
    if not isinstance(value, str) and math.isfinite(value):
        return f"{opening}><{p}v>{repr(value).removesuffix('.0')}</{p}v></{p}c>".encode()
    text = _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", html.escape(str(value), quote=False))
    text = text.replace("\r", "&#13;")
    return f'{opening} t="inlineStr"><{p}is><{p}t xml:space="preserve">{text}</{p}t></{p}is></{p}c>'.encode()


def column_xml(rows: pl.Series, column: int, values: pl.Series, prefix: bytes) -> pl.Series:
    """The same for many cells with no format. A missing value gives no XML."""
    if values.dtype == pl.String:
        filled = values.is_not_null().arg_true()
        cells = [
            cell_xml(row, column, text, b"", prefix) for row, text in zip(rows[filled], values[filled], strict=True)
        ]
        return values.fill_null("").scatter(filled, [cell.decode() for cell in cells])
    p, kind = prefix.decode(), ' t="b"' if values.dtype == pl.Boolean else ""
    numbers = values.cast(pl.Int8) if kind else values.cast(pl.Float64).fill_nan(None).clip(-LARGEST, LARGEST)
    cell = pl.format(f'<{p}c r="{letters(column)}{{}}"{kind}><{p}v>{{}}</{p}v></{p}c>', pl.lit(rows), pl.lit(numbers))
    return pl.select(cell.fill_null("")).to_series()


def string_text(xml: bytes) -> str:
    """The text of a shared or inline string, without its formats or its guide to pronunciation."""
    runs = (run.text for run in markup.parse(xml).find("t") if run.parent and run.parent.name != "rPh")
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), markup.unescaped(b"".join(runs)))
