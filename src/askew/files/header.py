"""Find where the table starts among the first rows of a file or sheet, and name its columns."""

import re
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from statistics import median
from typing import NamedTuple

from askew import wording
from askew.files.source import Log, on_lines
from askew.files.spellings import CURRENCY, is_date, is_missing, is_value

HEAD_ROWS = 200
_UNITS = re.compile(
    rf"[(\[].*[)\]]|{CURRENCY}|[%#-]|\S*[/\xb0%\xb5]\S*|[kmc\xb5n]?[gmlsvwajn]|h|hrs?|min|sec|pa|hpa|kwh?|ppm|"
    rf"ppb|lbs?|ft|in|mmhg|bpm|t|c|f|k"
    r"|(unit|day|year|hour|minute|second|month|week|item|piece|pc|dollar|euro|count)s?|percent|thousands|"
    r"millions|text|number|date",
    re.IGNORECASE,
)


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Stripped."""

    @property
    def filled(self) -> set[int]:
        return {at for at, cell in enumerate(self.cells) if cell}

    @property
    def is_comment(self) -> bool:
        return bool(self.cells) and self.cells[0].startswith(("#", "//")) and not is_missing(self.cells[0])


@dataclass(frozen=True)
class Start:
    header: Row | None
    first: int
    """The position of the first row of data; the number of rows if there is none."""
    typed: frozenset[int]
    """The columns that hold numbers or dates."""


def locate(rows: list[Row], header_row: int | None, log: Log) -> Start:
    content = [at for at, row in enumerate(rows) if any(cell.strip("-=_:+ ,;|") for cell in row.cells)]
    if not content:
        raise log.error("it holds no table. Give a file with some data.")
    later = [rows[at] for at in content[len(content) // 4 :][-40:] if not rows[at].is_comment] or [rows[content[-1]]]
    usual = median(len(row.filled) for row in later)
    body = [row for row in later if len(row.filled) >= usual]
    columns = list(zip_longest(*(row.cells for row in body), fillvalue=""))
    typed = frozenset(at for at, column in enumerate(columns[:300]) if _share_of_values(column) >= 0.5)
    if header_row is not None:
        header = next((row for row in rows if row.line == header_row and row.filled), None)
        if header_row and header is None:
            raise log.error(f"line {header_row} holds no names. Give the header's line in header_row, or 0 for none.")
        return Start(header, next((at for at in content if rows[at].line > header_row), len(rows)), typed)
    used = {at for at, column in enumerate(columns) if sum(map(bool, column)) * 2 >= len(column)}
    filled = [rows[at] for at in content]
    first = next((n for n in range(len(filled)) if _starts_data(filled, n, typed, usual)), None)
    if first is None:
        first = next((n for n, at in enumerate(content) if _covers(rows[at], used) and not _is_remark(rows[at])), 0) + 1
    above = [rows[at] for at in content[:first]]
    header, kept = _pick_header(above, [rows[at] for at in content[first:]], used, typed)
    first += kept
    if header is None:
        log.notes.append(
            "No header: the columns are named column_1, column_2 and so on. If there is one, give header_row."
        )
    if skipped := [rows[at].line for at in content[:first] if header is None or rows[at].line < header.line]:
        log.warn(f"Set aside {on_lines(skipped)}, above the table.")
    if under := [rows[at].line for at in content[:first] if header and rows[at].line > header.line]:
        log.warn(f"Set aside {on_lines(under)}, under the header: units or headings, not data.")
    return Start(header, content[first] if first < len(content) else len(rows), typed)


def _share_of_values(cells: tuple[str, ...]) -> float:
    present = [cell for cell in cells if not is_missing(cell)]
    return sum(map(is_value, present)) / len(present) if present else 0.0


def _counts(row: Row, typed: frozenset[int]) -> tuple[int, int]:
    """How many of the typed columns hold a value in this row, and how many a word."""
    cells = [row.cells[at] for at in typed if at < len(row.cells) and not is_missing(row.cells[at])]
    values = sum(map(is_value, cells))
    return values, len(cells) - values


def _starts_data(rows: list[Row], at: int, typed: frozenset[int], usual: float) -> bool:
    """A row of values starts the data unless names follow it, as they follow a line such as "Year, 2024"."""
    row, (values, words) = rows[at], _counts(rows[at], typed)
    if values <= words or row.is_comment or len(row.filled) * 2 < usual:
        return False
    after = [other for other in rows[at + 1 : at + 4] if not any(other.cells == seen.cells for seen in rows[:at])]
    counts = [_counts(other, typed) for other in after]
    if counts and not any(values > words for values, words in counts):
        return len(rows) - at < 3
    has_names = at > 0 and len(rows[at - 1].filled) >= usual and rows[at - 1].line + 1 == row.line
    return not any(
        words == len(typed)
        and len(other.filled) >= usual
        and (other.line > before.line + 1 or len(row.filled) < usual or not has_names)
        and (len(typed) > 1 or (usual > 1 and not has_names))
        for (_, words), other, before in zip(counts, after, [row, *after], strict=False)
    )


def _covers(row: Row, used: set[int]) -> bool:
    """Whether the row has a cell over most columns. The first may be blank, as above an index."""
    return len(row.filled & used) >= max(0.7 * len(used - {0}), min(2, len(used - {0})), 1)


def _is_remark(row: Row) -> bool:
    return row.is_comment and row.cells[0] != "#"


def _is_units(row: Row) -> bool:
    cells = [cell for cell in row.cells if cell]
    return sum(bool(_UNITS.fullmatch(cell)) for cell in cells) * 2 >= len(cells)


def _pick_header(above: list[Row], data: list[Row], used: set[int], typed: frozenset[int]) -> tuple[Row | None, int]:
    """The header, and by how many rows the start of the data moves."""

    def is_names(row: Row) -> bool:
        return (
            _covers(row, used) and _counts(row, typed)[1] + (not typed) > 0 and (len(used) != 2 or len(row.cells) > 1)
        )

    plain = [row for row in above if not _is_remark(row)]
    named = [row for row in plain[-20:] if is_names(row)]
    is_named = data and named and len(named[-1].filled) >= len(used) and named[-1].line >= data[0].line - 2
    if (
        data
        and not is_named
        and (_names_by_number(data, typed) or (not named and _counts(data[0], typed)[1] and _covers(data[0], used)))
    ):
        return data[0], 1
    if not named:
        last = above[-1] if above else None
        if last and last.is_comment and len(last.cells) == len(data[0].cells if data else ()) and len(used) > 1:
            return Row(last.line, [last.cells[0].lstrip("#/ "), *last.cells[1:]]), 0
        return None, -_rows_of_gaps(above, typed, used)
    header = named[-1]
    if len(named) > 1 and named[-2].line == header.line - 1:
        upper = named[-2]
        complete = used - {0} <= upper.filled and len(set(upper.cells) - {""}) == len(upper.filled) and len(used) > 1
        if len(upper.filled) >= len(header.filled) and _is_units(header) and not _is_units(upper):
            return upper, -_rows_of_gaps(above[above.index(header) + 1 :], typed, used)
        if complete and _counts(upper, typed)[0] == 0 and len(upper.filled) >= len(header.filled):
            is_data = len(typed) == 1 or _counts(header, typed)[0] > 0
            return upper, -(len(above) - above.index(header)) if is_data else 0
    return header, -_rows_of_gaps(above[above.index(header) + 1 :], typed, used)


def _rows_of_gaps(rows: list[Row], typed: frozenset[int], used: set[int]) -> int:
    """How many of the last of `rows` are data that is sparse or missing, rather than words where values belong."""
    count = 0
    for row in reversed(rows):
        values, words = _counts(row, typed)
        if words > values or row.is_comment or (not values and not _covers(row, used) and rows[0].line == 1):
            break
        count += 1
    return count


def _names_by_number(data: list[Row], typed: frozenset[int]) -> bool:
    """Whether the first row names its columns by year, by date, or 0, 1, 2."""
    cells = [data[0].cells[at] for at in sorted(typed) if at < len(data[0].cells) and is_value(data[0].cells[at])]
    below = [cell for row in data[1:4] for cell in row.cells]
    if len(cells) > 1 and all(map(is_date, cells)) and not any(map(is_date, below)):
        return True
    if not cells or not all(cell.isascii() and cell.isdigit() for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    if numbers == list(range(len(numbers))):
        return len(numbers) > 3 or (
            bool(below) and not any(cell.isdigit() for cell in below[1 :: max(len(data[1].cells), 1)] + below[-1:])
        )
    steps = {b - a for a, b in pairwise(numbers)}
    is_even = len(steps) == 1 and 0 < abs(min(steps)) <= 10
    rises = len(numbers) > 2 and min(steps) > 0 and not any(re.fullmatch(r"(1[89]|2[01])\d\d", cell) for cell in below)
    return (is_even or rises) and all(1_800 <= number <= 2_200 for number in numbers)


def names(header: Row | None, kept: list[int], log: Log) -> list[str]:
    """A distinct name for each of the columns that are kept."""
    cells = header.cells if header else []
    wanted = [" ".join(cells[at].split()) if at < len(cells) else "" for at in kept]
    taken, made, renamed, next_number = set(wanted), [], [], dict[str, int]()
    for place, name in enumerate(wanted, 1):
        base, final = name or "column", name
        if not name or name in next_number:
            number = next_number.get(name, 2) if name else place
            while (final := f"{base}_{number}") in taken:
                number += 1
            taken.add(final)
            next_number[name] = number + 1
            renamed += [f'a second "{name}" is {final}'] if name else []
        next_number.setdefault(name, 2)
        made.append(final)
    if renamed:
        log.notes.append(f"Renamed: {wording.listed(renamed)}.")
    return made
