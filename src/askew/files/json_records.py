"""Find the records of JSON Lines or a JSON array among its bytes, and make the patches that change them."""

import json
import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from askew.arrays import Ints
from askew.files.patching import Patch, Text
from askew.files.source import Source

_BETWEEN = re.compile(r"[ \t\r\n,:]*")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_DECODER = json.JSONDecoder(strict=False, parse_int=str, parse_float=str)


def _values(text: str, at: int) -> Iterator[tuple[int, int]]:
    """Where the items of an array, or the keys and values of an object, lie. `at` is its opening bracket."""
    at += 1
    while (between := _BETWEEN.match(text, at)) and text[(start := between.end())] not in "]}":
        at = _DECODER.raw_decode(text, start)[1]
        yield start, at


class JsonRecords:
    def __init__(self, text: Text, source: Source) -> None:
        self._data, self._source, self._is_array = text.data, source, source.log.format == "json"
        # Read as Latin-1, each byte is one character, so a position in the text is one in the file.
        self._text = text.data[:].decode("latin-1")
        if self._is_array:
            spans = np.array(list(_values(self._text, self._text.index("["))), np.int64).reshape(-1, 2)
            self._starts, self._stops = spans.T
        else:
            assert source.lines is not None
            starts, lines = text.line_starts(), source.lines - text.first_line
            self._starts, self._stops = starts[lines], starts[lines + 1]
        if len(self._starts) != len(source.frame):
            raise source.log.error("its records are not the rows that were judged. Save it as JSON Lines first.")
        self._extended: set[int] = set()

    def find(self, row: int, column: str) -> tuple[int, int] | None:
        """Where the value of one of a record's own keys lies. Of a repeated key, the last counts."""
        spans = list(_values(self._text, self._text.index("{", self._starts[row])))
        keys = (json.loads(self._data[start:stop], strict=False) for start, stop in spans[::2])
        return dict(zip(keys, spans[1::2], strict=True)).get(column)

    def text(self, span: tuple[int, int] | None) -> str:
        token = self._data[span[0] : span[1]].decode() if span else "null"
        return "" if token == "null" else _DECODER.decode(token) if token.startswith('"') else token

    def is_bare_number(self, span: tuple[int, int] | None, column: str) -> bool:
        """Whether a number in this cell is written without quotes."""
        is_quoted = span is not None and self._text[span[0]] == '"'
        return not is_quoted and self._source.frame.schema[column].is_numeric()

    def set(self, row: int, column: str, span: tuple[int, int] | None, text: str | None) -> Patch:
        if text is None:
            token = "null"
        elif self.is_bare_number(span, column) and _NUMBER.fullmatch(text):
            token = text
        elif self._source.frame.schema[column] == pl.Boolean and text.lower() in ("true", "false"):
            token = text.lower()
        else:
            token = json.dumps(text, ensure_ascii=self._text.isascii())
        if span:
            return Patch(*span, token)
        end, comma = self._end(row)
        self._extended.add(row)
        return Patch(end, end, f"{comma}{json.dumps(column)}: {token}")

    def _end(self, row: int) -> tuple[int, str]:
        """Where a member can be added to a record, and the comma that it needs."""
        start = int(self._starts[row])
        record = self._text[start : self._text.rindex("}", start, self._stops[row])].rstrip(" \t\r\n")
        return start + len(record), "" if record.endswith("{") and row not in self._extended else ", "

    def drop(self, rows: Ints) -> Iterator[Patch]:
        starts, stops = self._starts[rows], self._stops[rows]
        if self._is_array:
            # A record takes the comma after it along. Those that end the array take the one before them.
            is_at_end = rows + np.arange(len(rows), 0, -1) == len(self._starts)
            starts = np.where(is_at_end & (rows > 0), self._stops[rows - 1], starts)
            stops = np.where(is_at_end, stops, self._starts.take(rows + 1, mode="clip"))
        return (Patch(start, stop, "") for start, stop in zip(starts.tolist(), stops.tolist(), strict=True))

    def append(self, rows: Ints, values: pl.DataFrame) -> pl.DataFrame:
        """The line, the start and the new text of the patches that add members to some records."""
        ends = pl.DataFrame(map(self._end, rows.tolist()), {"start": pl.Int64, "comma": pl.String}, orient="row")
        members = values.select(pl.struct(pl.all()).struct.json_encode().str.slice(1).str.head(-1)).to_series()
        lines = [None] * len(rows) if self._source.lines is None else self._source.lines[rows]
        return ends.select(line=pl.Series(lines, dtype=pl.Int64), start="start", new=pl.col("comma") + members)
