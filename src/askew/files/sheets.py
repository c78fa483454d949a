"""Read the table of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
import zlib
from typing import Any, Literal

import fastexcel
import numpy as np
import polars as pl

from askew import wording
from askew.errors import AskewError, suggest
from askew.files import header
from askew.files.grid import Grid
from askew.files.header import HEAD_ROWS, Row
from askew.files.opening import PIECE, check_unpacked
from askew.files.source import Log, Options
from askew.files.spellings import SPACES, is_value

MOST_CELLS = 100_000_000  # In the rectangle that a sheet's filled cells span.
LOCKED = "it is password-protected. Save a copy without the password."


def split(data: bytes, options: Options, log: Log) -> Grid:
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise log.error(LOCKED)
    try:
        if data[:2] == b"PK":
            _check_archive(data, log)
        book = fastexcel.read_excel(data)
        name, text = _choose(book, options.sheet, log)
        log.format, log.sheet = "workbook", name
        rows = _head(text, max(HEAD_ROWS, (options.header_row or 0) + 40))
        start = header.locate(rows, options.header_row, log)
        exact = _load(book, name, "float")
    except AskewError:
        raise
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
        NotImplementedError,
    ) as error:
        if "password" in str(error).lower():
            raise log.error(LOCKED) from None
        raise log.error(
            "it is not a workbook that can be opened: cut off, damaged, or another kind of file. Save it again."
        ) from error
    return Grid(text[start.first :], np.arange(start.first, len(text)) + 1, start, exact=exact[start.first :])


def _check_archive(data: bytes, log: Log) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), log)
        for member in archive.namelist():
            if not member.startswith("xl/worksheets/sheet"):
                continue
            with archive.open(member) as sheet:
                piece = sheet.read(4_096)
                declared = re.search(rb'<dimension ref="[A-Z0-9]+:([A-Z]+)([0-9]+)', piece)
                if not declared or _area([declared.groups()]) <= MOST_CELLS:
                    continue
                # The declared size counts cells that are only formatted, which cost nothing.
                filled: list[tuple[bytes, ...]] = []
                while piece:
                    filled += re.findall(rb'<c r="([A-Z]+)([0-9]+)"[^>/]*>', piece)
                    if _area(filled) > MOST_CELLS:
                        raise log.error(
                            f"a sheet spans over {MOST_CELLS:,} cells, which is the limit. "
                            f"Clear any stray cell far from the table."
                        )
                    piece, filled = (
                        sheet.read(PIECE),
                        [max(filled, key=lambda cell: (len(cell[0]), cell[0])), filled[-1]] if filled else [],
                    )


def _area(cells: list[tuple[bytes, ...]]) -> int:
    columns = max((sum((letter - 64) * 26**at for at, letter in enumerate(cell[0][::-1])) for cell in cells), default=0)
    return columns * max((int(cell[1]) for cell in cells), default=0)


def _load(book: Any, name: str, dtype: Literal["string", "float"]) -> pl.DataFrame:
    frame = pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype))
    frame.columns = [str(at) for at in range(frame.width)]
    return frame


def _head(text: pl.DataFrame, count: int) -> list[Row]:
    rows = text.head(count).iter_rows()
    return [Row(line, [(cell or "").strip(SPACES + "\n") for cell in cells]) for line, cells in enumerate(rows, 1)]


def _choose(book: Any, sheet: str | int | None, log: Log) -> tuple[str, pl.DataFrame]:
    """The sheet asked for; else the first that holds a table, passing over covers and notes."""
    names = book.sheet_names
    if sheet is not None:
        if str(sheet) not in names and not (str(sheet).isdigit() and 1 <= int(sheet) <= len(names)):
            raise log.error(f'it has no sheet "{sheet}". {suggest(str(sheet), names, "sheets")}')
        name = str(sheet) if str(sheet) in names else names[int(sheet) - 1]
        return name, _load(book, name, "string")
    if not names:
        raise log.error("it has no sheets. Give a workbook that holds a table.")
    sheets = {name: _load(book, name, "string") for name in names}
    sizes = {name: _rows_of_values(text) for name, text in sheets.items()}
    tables = [name for name in names if sizes[name] >= min(max(sizes.values()), max(5, max(sizes.values()) / 10))]
    if not any(sizes.values()):
        tables = [max(names, key=lambda name: len(sheets[name]))]
    if len(tables) > 1:
        others = wording.listed(f'"{name}"' for name in tables[1:])
        log.warn(f'Several sheets hold a table. Read "{tables[0]}", and not {others}. To choose, give sheet (--sheet).')
    elif len(names) > 1:
        log.notes.append(f'Read the sheet "{tables[0]}".')
    return tables[0], sheets[tables[0]]


def _rows_of_values(text: pl.DataFrame) -> int:
    return sum(any(map(is_value, row.cells[:50])) for row in _head(text, HEAD_ROWS))
