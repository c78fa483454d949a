"""The log of a cleaned copy: a CSV file of its changes, whose last cell says which copy it belongs to."""

import hashlib
import io
import json
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import polars as pl

from askew.cleaning.provenance import to_json
from askew.errors import AskewError
from askew.files import writing

FORMAT = 2
SUFFIX = ".changes.csv"
COLUMNS = pl.Schema(
    {
        **dict.fromkeys(("row", "line"), pl.Int64()),
        **dict.fromkeys(("column", "action", "old", "new", "cause", "reason", "original"), pl.String()),
        **dict.fromkeys(("offset", "length"), pl.Int64()),
    }
)


class Contents(NamedTuple):
    entries: pl.DataFrame
    about: dict[str, Any] | None
    """None for format 1, which did not say what it belonged to."""


def beside(copy: Path) -> Path:
    return copy.with_name(copy.name + SUFFIX)


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._digest, self._is_empty = file, hashlib.sha256(), True
        self._put(",".join([*COLUMNS, "about"]).encode())

    def _put(self, text: bytes | memoryview) -> None:
        self._file.write(text)
        self._digest.update(text)

    def add(self, entries: pl.DataFrame) -> None:
        """The last line is left open, for `finish`."""
        if len(entries):
            lines, self._is_empty = io.BytesIO(), False
            writing.inert(entries.select(*COLUMNS, about=None)).write_csv(lines, include_header=False)
            self._put(b"\n")
            self._put(lines.getbuffer()[:-1])

    def finish(self, about: dict[str, Any]) -> None:
        if self._is_empty:
            self._put(b"\n" + b"," * len(COLUMNS))
        self._file.write(_last_cell(to_json({"format": FORMAT, **about, "log": self._digest.hexdigest()[:16]})))


def _last_cell(about: str) -> bytes:
    return ('"' + about.replace('"', '""') + '"\n').encode()


def read(path: Path) -> Contents:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise AskewError(
            f"Cannot read the log {path}: {error.strerror}. It must lie beside the cleaned copy, under that name."
        ) from None
    damaged = AskewError(f"The log {path} was edited or cut off. Put back the one that askew wrote.")
    is_first = data[: data.find(b"\n")].strip() == ",".join(COLUMNS).encode()
    try:
        table = pl.read_csv(data, schema=COLUMNS if is_first else {**COLUMNS, "about": pl.String()})
        about = None if is_first else json.loads(text := table["about"][-1])
        if about is not None and about["format"] > FORMAT:
            raise AskewError(f"The log {path} has format {about['format']}, which is too new. Upgrade askew.")
        if about is not None and about["log"] != hashlib.sha256(data[: -len(_last_cell(text))]).hexdigest()[:16]:
            raise damaged
    except (pl.exceptions.PolarsError, json.JSONDecodeError, LookupError, TypeError):
        raise damaged from None
    entries = table.select(*COLUMNS).drop_nulls("action")
    return Contents(entries.with_columns(pl.col(pl.String).str.strip_prefix("'")), about)
