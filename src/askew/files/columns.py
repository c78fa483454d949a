"""Give each column of text its type."""

import re

import polars as pl

from askew import wording
from askew.arrays import Ints
from askew.files import dates, numbers
from askew.files.source import Log, Options, Stray, on_lines
from askew.files.spellings import FILLER, MISSING, MISSING_IN_TEXT, is_date, is_missing, number_parts

PROBE = 60  # Cells that suggest a column's type. Every cell then has its say.
_CODE = r"^[+-]?0[0-9]+$|^[0-9]{19,}$"


def type_columns(
    cells: pl.DataFrame,
    exact: pl.DataFrame | None,
    lines: Ints,
    separator: str,
    marks: set[str],
    options: Options,
    log: Log,
) -> pl.DataFrame:
    """`cells` are stripped, and null where empty. `marks` are the decimal marks of the columns already parsed."""
    kinds = {column.name: _kind(column) for column in cells if column.dtype == pl.String}
    styles = {name: numbers.style_of(_telling(cells[name])) for name, kind in kinds.items() if kind == "number"}
    proven = marks | {style.proven for style in styles.values() if style.proven}
    orders = {name: dates.order_of(cells[name]) for name, kind in kinds.items() if kind == "date"}
    typed, commas, affixes = [], ["," in marks], []
    for column in cells:
        name, values = column.name, None
        log.decimals[name] = "," if proven == {","} else "."
        if name in styles:
            stored = exact is not None and exact[name].null_count() < len(column)
            decimal = options.decimal or numbers.decimal_mark(styles[name], set() if stored else proven, separator)
            if decimal is None:
                raise _doubt(column, styles[name].doubtful or "", lines, log)
            log.decimals[name] = decimal
            values = _as_numbers(
                column, decimal, styles[name].affix, exact[name] if exact is not None and stored else None, lines, log
            )
            commas.append(values is not None and decimal == "," and bool(styles[name].proven or styles[name].doubtful))
            affixes += [f"{name} ({styles[name].affix})"] if values is not None and styles[name].affix else []
        elif name in orders:
            values = _as_dates(column, orders[name], cells, orders, options, lines, log)
        typed.append(
            (_as_text(column) if name in kinds else numbers.narrowed(column)) if values is None else values.alias(name)
        )
    if any(commas):
        log.notes.append("The decimal mark is a comma.")
    if affixes:
        log.notes.append(f"Read as numbers, without their signs or units: {wording.listed(affixes)}.")
    return pl.DataFrame(typed)


def _probe(column: pl.Series) -> list[str]:
    present = column.drop_nulls()
    return list(present.gather_every(len(present) // PROBE + 1))


def _telling(column: pl.Series) -> list[str]:
    """A probe, and some of the values that could prove the decimal mark, however late they come."""
    if len(column) <= PROBE:
        return _probe(column)
    marked = column.filter(column.str.contains("[.,]"))
    unusual = marked.filter(~marked.str.contains(r"^[^0-9]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9]*$"))
    return _probe(column) + (
        _probe(marked) + _probe(unusual)[: max(1, PROBE * len(unusual) // len(marked))] if len(marked) else []
    )


def _kind(column: pl.Series) -> str:
    probe = [cell for cell in _probe(column) if not is_missing(cell)] or _probe(column.filter(~_missing(column)))
    if not probe:
        return "text"
    if sum(map(is_date, probe)) > len(probe) * 0.6:
        return "date"
    return "number" if sum(bool(number_parts(cell)) for cell in probe if len(cell) < 400) > len(probe) / 2 else "text"


def _missing(text: pl.Series) -> pl.Series:
    return (text.str.to_lowercase().is_in(list(MISSING)) | text.str.contains(FILLER)).fill_null(True)


def _failures(text: pl.Series, values: pl.Series) -> tuple[Ints, pl.Series]:
    """The rows and the text of the cells that hold something, but gave no value."""
    rows = (values.is_null() & text.is_not_null()).arg_true()
    rows = rows.filter(~_missing(text.gather(rows)))
    return rows.to_numpy().astype(int), text.gather(rows)


def _as_numbers(
    text: pl.Series, decimal: str, affix: str, exact: pl.Series | None, lines: Ints, log: Log
) -> pl.Series | None:
    values = numbers.parse(text, decimal, affix)
    if text.str.contains(_CODE).any() and (values.dtype == pl.Int64 or not text.str.contains("[.,]").any()):
        log.notes.append(
            f"{text.name} is kept as text: it holds codes, such as {text.filter(text.str.contains(_CODE))[0]}."
        )
        return None
    if exact is not None:
        precise = exact.set(text.is_in(["true", "false"]).fill_null(False), None).fill_null(values.cast(pl.Float64))
        values = values if precise.equals(values.cast(pl.Float64)) else numbers.narrowed(precise)
    rows, words = _failures(text, values)
    count = len(values) - values.null_count()
    codes = (
        words.filter(words.str.contains("^[A-Za-z]+[-_/]?[0-9]+[A-Za-z]*$|^[0-9]+[A-Z]+$")).n_unique()
        if len(rows)
        else 0
    )
    if len(rows) > (count / 3 if len(rows) > 2 else count - 1) or (codes > 2 and values.dtype == pl.Int64):
        if count > len(rows):
            log.notes.append(
                f"{text.name} is kept as text: {len(rows):,} of its cells, such as {_quoted(words)}, are not numbers."
            )
        return None
    if len(rows):
        log.strays.append(Stray(text.name, rows, words.to_list()))
        log.warn(
            f"{text.name} has text among its numbers, read as missing: "
            f"{_quoted(words)} on {on_lines(lines[rows].tolist())}."
        )
    return values


def _as_dates(
    text: pl.Series,
    order: bool | None,
    cells: pl.DataFrame,
    orders: dict[str, bool | None],
    options: Options,
    lines: Ints,
    log: Log,
) -> pl.Series | None:
    """`order` is what the column itself proves. Failing that the option decides, and then the other columns."""
    numeric = {name for name in orders if cells[name].str.contains(r"^[0-9]{1,2}[-/.][0-9]{1,2}[-/.]").any()}
    others = {orders[name] for name in numeric} - {None}
    order = options.day_first if options.day_first is not None else order
    order = others.pop() if order is None and len(others) == 1 else order
    if order is None:
        doubt = f"in {text.name}, {_probe(text)[0]} could be day first or month first. Give day_first (--day-first)."
        log.doubts[text.name] = f"{log.name}: {doubt}"
        log.notes.append(f"Kept as text: {doubt}")
        return None
    values = dates.parse(text, order)
    rows, words = _failures(text, values)
    if len(rows) > max(len(text) - text.null_count(), 10) / 5:
        return None
    if text.name in numeric:
        log.notes.append(f"Dates in {text.name} are read {'day' if order else 'month'} first.")
    if len(rows):
        log.warn(
            f"{text.name} has text among its dates, read as missing: "
            f"{_quoted(words)} on {on_lines(lines[rows].tolist())}."
        )
    return values


def _as_text(text: pl.Series) -> pl.Series:
    probe = _probe(text)
    # Among two-letter codes, NA is Namibia or North America.
    are_codes = (
        len(set(probe)) > 2
        and all(re.fullmatch("[A-Z]{2,4}", cell) for cell in probe)
        and sum(len(cell) == 2 for cell in set(probe)) > 1
    )
    text = text.set(text.is_in(list(MISSING_IN_TEXT - {"NA"} if are_codes else MISSING_IN_TEXT)).fill_null(False), None)
    if text.null_count() == len(text):
        return text.cast(pl.Float64)
    if {cell.lower() for cell in _probe(text)} <= {"true", "false"} and (lower := text.str.to_lowercase()).is_in(
        ["true", "false"]
    ).all():
        return lower == "true"
    return text


def _quoted(words: pl.Series) -> str:
    return wording.listed(f'"{wording.shortened(word, 30)}"' for word in words.unique(maintain_order=True).head(3))


def _doubt(text: pl.Series, example: str, lines: Ints, log: Log) -> Exception:
    line = lines[(text == example).arg_true()[0]]
    return log.error(
        f'in {text.name}, "{example}" on line {line} could have a decimal mark or a thousands mark, and nothing '
        'in the file settles it. Give decimal="." or decimal="," (--decimal).'
    )
