"""Get the bytes of a file, and its text."""

import gzip
import io
import mmap
import os
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from askew.errors import AskewError, suggest
from askew.files.source import Log

MOST_UNPACKED = 2 * 1024**3
LONGEST_LINE = 16 * 1024**2
PIECE = 4 * 1024**2
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


class Content(NamedTuple):
    data: bytes | mmap.mmap
    path: Path | None = None
    """The file that holds exactly these bytes, if any: Polars reads it without a copy."""

    @property
    def for_polars(self) -> Path | bytes:
        return self.path or self.data[:]


def open_file(path: str | os.PathLike[str]) -> tuple[Content, Log]:
    """The unpacked bytes of a file, or of standard input for "-"."""
    file = Path(path).expanduser()
    log = Log("standard input" if path == "-" else file.name, "-" if path == "-" else str(file))
    try:
        if path == "-":
            content = Content(sys.stdin.buffer.read())
        elif file.is_file() and file.stat().st_size > PIECE:
            with file.open("rb") as handle:
                content = Content(mmap.mmap(handle.fileno(), 0, access=mmap.ACCESS_READ), file)
        else:
            content = Content(file.read_bytes())
    except FileNotFoundError:
        near = suggest(file.name, (other.name for other in file.parent.glob("*")), "files")
        raise AskewError(f"There is no file {file}. {near if near.startswith('Did') else 'Check the path.'}") from None
    except (OSError, ValueError) as error:
        raise AskewError(f"Cannot open {file}: {getattr(error, 'strerror', error)}. Give a readable file.") from None
    if content.data[:2] == b"\x1f\x8b":
        content = Content(_unzip(content.data[:], log))
    if not len(content.data):
        raise log.error("it is empty. Give a file that holds a table.")
    return content, log


def read_span(path: Path, start: int, stop: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(stop - start)


def _unzip(packed: bytes, log: Log) -> bytes:
    try:
        # Deflate packs at most 1,032 bytes into one. Whatever might pass a limit is first measured, and not kept.
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as stream:
            start = stream.read(LONGEST_LINE + 1)
            check_line_length(start, log)
            size = len(start)
            while len(packed) * 1_032 > MOST_UNPACKED and (piece := stream.read(PIECE)):
                check_unpacked(size := size + len(piece), log)
        return start if len(start) <= LONGEST_LINE else gzip.decompress(packed)
    except (EOFError, OSError, zlib.error):
        raise log.error("the gzip data is cut off or damaged. Fetch the file again.") from None


def check_unpacked(size: int, log: Log) -> None:
    if size > MOST_UNPACKED:
        raise log.error(
            f"it unpacks to over {MOST_UNPACKED >> 30} GiB, which is the limit. Give it as plain CSV or Parquet."
        )


def check_line_length(data: bytes | mmap.mmap, log: Log) -> None:
    start = 0
    while start + LONGEST_LINE < len(data):
        end = data.rfind(b"\n", start, start + LONGEST_LINE)
        end = end if end >= 0 else data.rfind(b"\r", start, start + LONGEST_LINE)
        if end < 0:
            line = log.line(data[:start].count(b"\n") + 1)
            raise log.error(f"line {line} is over {LONGEST_LINE >> 20} MiB long, which is the limit. Is it a table?")
        start = end + 1


def as_utf8(content: Content, encoding: str | None, log: Log) -> Content:
    check_line_length(content.data, log)
    if encoding is None and np.frombuffer(content.data, np.uint8).max() < 128 and b"\0" not in content.data[:PIECE]:
        return content
    import chardet

    data = content.data[:]
    encoding = encoding or chardet.detect(data, include_encodings=ENCODINGS, max_bytes=len(data))["encoding"]
    if encoding is None:
        raise log.error("it is binary, not a table. Save it as CSV, Excel, Parquet, Arrow or JSON Lines.")
    try:
        text = data.decode(encoding).removeprefix("\ufeff").encode()
    except (UnicodeError, LookupError) as error:
        line = log.line(data[: getattr(error, "start", 0)].count(b"\n") + 1)
        raise log.error(
            f"line {line} is not valid {encoding}. It is cut off, or needs its encoding (--encoding)."
        ) from None
    log.encoding = encoding
    if not encoding.lower().startswith("utf-8"):
        log.notes.append(f"Read as {encoding}.")
    return Content(text)
