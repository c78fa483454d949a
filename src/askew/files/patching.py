"""Change cells and rows of a text file, and leave every other byte as it is."""

import codecs
import gzip
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import polars as pl

from askew.arrays import Flags, Ints
from askew.files import opening, spellings
from askew.files.source import NO_SEPARATOR, Log
from askew.files.writing import FORMULA, inert


class Patch(NamedTuple):
    start: int
    stop: int
    new: bytes


class Text:
    """A text file's bytes. UTF-16 and the like are patched as UTF-8, and written back as they were."""

    def __init__(self, path: str, encoding: str, span: tuple[int, int, int] | None = None) -> None:
        self.first_line = span[2] if span else 1
        self.data = opening.read_span(Path(path), *span[:2]) if span else opening.open_file(path)[0].data
        with Path(path).expanduser().open("rb") as file:
            self.is_gzipped = file.read(2) == b"\x1f\x8b"
        name = codecs.lookup(encoding).name.removesuffix("-sig")
        self.stored = (
            ("utf-16-be" if self.data[:2] == codecs.BOM_UTF16_BE else "utf-16-le") if name == "utf-16" else name
        )
        if self.stored != "utf-8":
            self.data = self.data[:].decode(self.stored).encode()

    def line_starts(self) -> Ints:
        """And then the end."""
        ends = []
        for start in range(0, len(self.data), opening.PIECE):
            piece = np.frombuffer(self.data, np.uint8, min(opening.PIECE + 1, len(self.data) - start), start)
            low = np.flatnonzero(piece[: opening.PIECE] <= 13)
            follows = piece.take(low + 1, mode="clip")
            ends.append(start + low[(piece[low] == 10) | ((piece[low] == 13) & (follows != 10))] + 1)
        return np.concatenate([[3 * (self.data[:3] == codecs.BOM_UTF8)], *ends, [len(self.data)]])

    def write(self, patches: Iterable[tuple[int, int, bytes]], file: BinaryIO) -> None:
        out: Any = gzip.GzipFile("", "wb", 6, file, mtime=0) if self.is_gzipped else file
        put = out.write if self.stored == "utf-8" else lambda part: out.write(bytes(part).decode().encode(self.stored))
        with memoryview(self.data) as view:
            done = 0
            for start, stop, new in patches:
                put(view[done:start])
                put(new)
                done = stop
            put(view[done:])
        if self.is_gzipped:
            out.close()


class Records:
    """Finds the cells of the record on a line, and spells new ones as the file does."""

    def __init__(self, text: Text, log: Log) -> None:
        self.data, self.log, self._starts, self._first = text.data, log, text.line_starts(), text.first_line
        self._is_comma = any(recipe.decimal == "," for recipe in log.recipes.values())
        alone = ";" if self._is_comma else ","
        self.separator = alone if log.separator == NO_SEPARATOR else log.separator
        mark = rb" \t" if log.separator == " " else re.escape(log.separator.encode())
        self._cell = re.compile(
            rb"[ \t]*" * (log.separator == " ") + rb' *((?:"(?:[^"]|"")*")?[^%s\r\n]*)([%s]?)' % (mark, mark)
        )

    def _start(self, line: int) -> int:
        return int(self._starts[line - self._first])

    def _ends(self, lines: Ints) -> Ints:
        """`end` for many records. One that the next follows straight on has one line, and needs no search."""
        stops, text = self._starts[lines - self._first + 1], np.frombuffer(self.data, np.uint8)
        for mark in b"\n\r":
            stops -= text[stops - 1] == mark
        for at in np.flatnonzero(np.diff(lines, append=0) != 1):
            stops[at] = self.end(int(lines[at]))
        return stops

    def cells(self, line: int) -> Iterator[tuple[int, int]]:
        at = self._start(line)
        while match := self._cell.match(self.data, at):
            yield match.span(1)
            if not match[2]:
                return
            at = match.end()

    def end(self, line: int) -> int:
        """Where the record stops, before its line end."""
        text = self.data[self._start(line) : self._start(line + 1)]
        if self.log.format == "text" and text.count(b'"') % 2:
            return list(self.cells(line))[-1][1]
        return self._start(line) + len(text.rstrip(b"\r\n"))

    def drop(self, line: int) -> Patch:
        stop = self.end(line)
        return Patch(self._start(line), min(stop + 1 + (self.data[stop : stop + 2] == b"\r\n"), len(self.data)), b"")

    def set(self, line: int, column: str, value: float | str | None) -> Patch:
        if self.log.format == "json lines":
            keys = b"|".join(re.escape(json.dumps(column, ensure_ascii=plain).encode()) for plain in (True, False))
            pattern = re.compile(rb'(?:%s)\s*:\s*("(?:[^"\\]|\\.)*"|[^,}\s]+)' % keys)
            if not (found := pattern.search(self.data, self._start(line), self.end(line))):
                raise self.log.error(f"line {line} has no {column} to change. Edit that line by hand.")
            return Patch(*found.span(1), json.dumps(_whole(value)).encode())
        cells, place = list(self.cells(line)), self.log.places[column]
        decimal = self.log.recipes[column].decimal
        start, stop = cells[min(place, len(cells) - 1)]
        if place >= len(cells):
            return Patch(
                stop, stop, (self.separator * (place + 1 - len(cells)) + self._spelt(value, decimal, "")).encode()
            )
        # A lone empty cell would make an empty line, and between spaces it would vanish.
        blank = "NA" if self.log.separator in (" ", NO_SEPARATOR) else ""
        old = self.data[start:stop].decode()
        return Patch(start, stop, (self._spelt(value, decimal, old) or blank).encode())

    def appended(self, lines: Ints, values: pl.DataFrame, full: Flags) -> tuple[list[int], pl.Series]:
        """Where each of some records ends, and the text that adds a row of `values` to it.

        The `full` ones are known to have their last cell.
        """
        stops = self._ends(lines).tolist()
        if self.log.format == "json lines":
            members = values.select(", " + pl.struct(pl.all()).struct.json_encode().str.slice(1).str.head(-1))
            return [self.data.rfind(b"}", 0, stop) for stop in stops], members.to_series()
        cells = inert(values).with_columns(
            pl.col(pl.Float64).cast(pl.String).str.replace(".", "," if self._is_comma else ".", literal=True)
        )
        text = pl.all().cast(pl.String)
        quoted = (
            pl.when(text.str.contains_any([self.separator, '"', "\n", "\r"]))
            .then('"' + text.str.replace_all('"', '""') + '"')
            .otherwise(text)
        )
        cells = cells.select(quoted.fill_null("NA" * (self.separator == " ")).name.keep())
        added = cells.select(self.separator + pl.concat_str(pl.all(), separator=self.separator)).to_series()
        if self.separator == " ":
            return stops, added
        # A row that stops short needs its empty cells first.
        short, mark = np.zeros(len(lines), np.int64), self.separator.encode()
        for at, line in zip(np.flatnonzero(~full).tolist(), lines[~full].tolist(), strict=True):
            if self.data[self._start(line) : stops[at]].count(mark) < self.log.width - 1:
                short[at] = self.log.width - len(list(self.cells(line)))
        return stops, pl.Series([self.separator * count for count in short.tolist()]) + added if short.any() else added

    def _spelt(self, value: Any, decimal: str, old: str) -> str:
        if value is None:
            return ""
        if isinstance(value, float):
            text = f"{value:.15g}".replace(".", decimal)
            if (parts := spellings.number_parts(bare := old.strip('" '))) and parts[2]:
                text = (
                    text + bare[len(bare.removesuffix(parts[2]).rstrip()) :]
                    if bare.endswith(parts[2])
                    else parts[2] + text
                )
        else:
            text = re.sub(FORMULA, r"'\1", value)
        is_quoted = old.startswith('"') or (
            (self.log.separator != NO_SEPARATOR or isinstance(value, str))
            and any(mark in text for mark in (self.separator, '"', "\n", "\r"))
        )
        return '"' + text.replace('"', '""') + '"' if is_quoted else text


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
