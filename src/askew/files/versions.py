"""Tell one version of a file, or of a folder's tables, from another."""

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from askew.files import folders

# A thread that hashes must take the interpreter's lock after each block, so blocks are long.
BLOCK = 16 * 1024**2


def fingerprint(path: str | os.PathLike[str]) -> str:
    """Of the contents."""

    def blocks() -> Iterator[memoryview]:
        for member in folders.files(path):
            with member.open("rb") as file:
                yield from _blocks(file)

    return of_blocks(blocks())


def of_blocks(blocks: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return "sha256:" + digest.hexdigest()[:16]


def checksum(file: BinaryIO) -> str:
    """Enough to notice an edit, in a third of a fingerprint's time."""
    file.flush()
    total = 0
    for block in _blocks(file):
        total = zlib.crc32(block, total)
    return f"crc32:{total:08x}:{file.tell()}"


def _blocks(file: Any) -> Iterator[memoryview]:
    room = memoryview(bytearray(min(BLOCK, file.seek(0, os.SEEK_END))))
    file.seek(0)
    while size := file.readinto(room):
        yield room[:size]


def stamp(path: str | os.PathLike[str]) -> list[tuple[int, ...]]:
    """Costs no reading, and changes whenever a file is written or replaced. It is empty for a pipe."""
    facts = (file.stat() for file in folders.files(path) if os.path.isfile(file))  # noqa: PTH113
    return [(fact.st_ino, fact.st_size, fact.st_mtime_ns, fact.st_ctime_ns) for fact in facts]
