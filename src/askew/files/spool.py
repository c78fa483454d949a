"""Set tables aside in a temporary file that has no name, so that no one else can read it and nothing is left behind."""

import mmap
import tempfile
import threading
import weakref
from typing import Any

import polars as pl
import pyarrow as pa

from askew.errors import AskewError


class Spool:
    def __init__(self) -> None:
        self._file, self._lock = tempfile.TemporaryFile(prefix="askew-"), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._spans: list[tuple[int, int]] = []

    def add(self, frame: pl.DataFrame) -> None:
        table, start = frame.to_arrow(), self._file.tell()
        try:
            with pa.ipc.new_stream(self._file, table.schema) as writer:
                writer.write_table(table)
            self._file.flush()
        except OSError as error:
            raise AskewError(
                f"Cannot set the rows aside in {tempfile.gettempdir()}: {error.strerror or error}. "
                "Set TMPDIR to a folder with room for the table."
            ) from None
        self._spans.append((start, self._file.tell() - start))

    def frame(self, number: int) -> pl.DataFrame:
        start, size = self._spans[number]
        with self._lock:
            self._file.seek(start)
            data = self._file.read(size)
        return pl.DataFrame(pa.ipc.open_stream(data).read_all())

    def mapped(self) -> Any:
        """All the rows as an Arrow table, which takes memory only for the cells that are looked at."""
        data = pa.py_buffer(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ))
        return pa.concat_tables(pa.ipc.open_stream(data.slice(*span)).read_all() for span in self._spans)
