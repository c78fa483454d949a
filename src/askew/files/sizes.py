"""Tell, without reading it, whether a file is large, and whether it can be cut into pieces."""

import os
from pathlib import Path

from askew.files import folders, opening, reader

STREAM_FROM = 256 * 1024**2  # Bytes. Smaller inputs are read whole.
WHOLE_UP_TO = 1024**3  # The same, for a method that cannot stream.


def is_large(path: str | os.PathLike[str], can_stream: bool = True) -> bool:
    """Whether it should be read in pieces, and can be."""
    files = folders.files(path)
    is_over = sum(map(in_memory, files)) > (STREAM_FROM if can_stream else WHOLE_UP_TO)
    return is_over and (len(files) > 1 or can_cut(files[0]))


def is_parquet(path: Path) -> bool:
    return _magic(path).startswith(reader.PARQUET)


def _magic(path: Path) -> bytes:
    try:
        return opening.read_span(path, 0, 65_536) if path.is_file() else b""
    except (OSError, ValueError):
        return b""


def in_memory(path: Path) -> int:
    """Roughly, in bytes. 0 for what cannot be opened, which the reader will report."""
    if not (magic := _magic(path)).startswith(reader.PARQUET):
        return path.stat().st_size * (4 if magic.startswith(b"\x1f\x8b") else 1) if magic else 0
    rows, columns = parquet_shape(path)
    return rows * columns * 8


def parquet_shape(path: Path) -> tuple[int, int]:
    from askew.files import typed  # Text files are spared the import of PyArrow.

    return typed.parquet_shape(path)


def can_cut(path: Path) -> bool:
    """Parquet, and plain delimited text whose lines end in a line feed."""
    magic = _magic(path)
    is_other = magic.startswith((*reader.WORKBOOKS, *reader.TYPED, b"\x1f\x8b")) or reader.JSON.match(magic[:200])
    if reader.statistical_reader(magic):
        return False
    return magic.startswith(reader.PARQUET) or not (is_other or b"\0" in magic or b"\n" not in magic)
