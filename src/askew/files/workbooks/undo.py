"""Pack what undoes the edits to a workbook into text for the log, and undo them."""

import base64
import json
import zlib
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import BinaryIO

import polars as pl

from askew.errors import AskewError
from askew.files.workbooks import markup, rows
from askew.files.workbooks.markup import Splice
from askew.files.workbooks.package import COMPRESSION, Package

EDITS, WHOLE_FILE = "undo data", "original file"
"""The actions of the log's lines that hold the text."""
LONGEST_CELL = 30_000  # Excel cuts a cell off at 32,767 characters.


def of_edits(package: Package, sheet: str, dropped: Sequence[int]) -> pl.DataFrame:
    """A line of JSON that says where each splice goes, and then the text of all of them."""
    steps = [
        {"part": part, "gaps": gaps, "lengths": lengths, "sizes": list(map(len, texts))}
        for part, gaps, lengths, texts in package.steps
    ]
    plan = {"sheet": sheet, "dropped": dropped, "checksums": package.checksums(), "steps": steps}
    texts = (text for step in package.steps for text in step.texts)
    return _lines(EDITS, zlib.compress(b"".join([json.dumps(plan).encode(), b"\n", *texts]), COMPRESSION))


def of_whole_file(data: bytes) -> pl.DataFrame:
    return _lines(WHOLE_FILE, zlib.compress(data, COMPRESSION))


def _lines(action: str, packed: bytes) -> pl.DataFrame:
    text = base64.b64encode(packed).decode()
    offsets = range(0, len(text), LONGEST_CELL)
    cells = [text[offset : offset + LONGEST_CELL] for offset in offsets]
    return pl.DataFrame({"action": action, "original": cells, "offset": list(offsets)})


def _unpacked(entries: pl.DataFrame, action: str) -> bytes:
    text = "".join(entries.filter(action=action).sort("offset")["original"])
    return zlib.decompress(base64.b64decode(text)) if text else b""


def restore(copy: bytes, entries: pl.DataFrame, file: BinaryIO) -> None:
    plan_text, _, texts = _unpacked(entries, EDITS).partition(b"\n")
    if not plan_text:
        file.write(_unpacked(entries, WHOLE_FILE) or copy)
        return
    plan, package = json.loads(plan_text), Package(copy)
    if plan["dropped"]:
        rows.number_back(package, package.tab(plan["sheet"]), plan["dropped"])
    stop = len(texts)
    for step in reversed(plan["steps"]):
        bounds = list(accumulate(step["sizes"], initial=stop - sum(step["sizes"])))
        splices = _splices(step["gaps"], step["lengths"], (texts[start:end] for start, end in pairwise(bounds)))
        package[step["part"]], stop = markup.spliced(package[step["part"]], splices), bounds[0]
    if wrong := [part for part, checksum in plan["checksums"].items() if zlib.crc32(package[part]) != checksum]:
        raise AskewError(f"The log does not rebuild the workbook's part {wrong[0]} as it was, so nothing was written.")
    package.save(file)


def _splices(gaps: list[int], lengths: list[int], texts: Iterable[bytes]) -> Iterable[Splice]:
    stop = 0
    for gap, length, text in zip(gaps, lengths, texts, strict=True):
        start, stop = stop + gap, stop + gap + length
        yield Splice(start, stop, text)
