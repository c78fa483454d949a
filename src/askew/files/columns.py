"""Give each column of text its type."""

import re

import polars as pl

from askew import wording
from askew.arrays import Flags, Floats, Ints
from askew.files import dates, numbers
from askew.files.source import Log, Options, Recipe, Stray, on_lines
from askew.files.spellings import FILLER, MISSING, MISSING_IN_TEXT, is_date, is_missing, number_parts

PROBE = 60  # Cells that suggest a column's type. Every cell then has its say.
_NUMERIC_DATE = r"^[0-9]{1,2}[-/.][0-9]{1,2}[-/.]"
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
        recipe = Recipe("number", "," if proven == {","} else ".")
        if name in styles:
            stored = exact is not None and exact[name].null_count() < len(column)
            decimal = options.decimal or numbers.decimal_mark(styles[name], set() if stored else proven, separator)
            if decimal is None:
                raise _doubt(column, styles[name].doubtful or "", lines, log)
            recipe = Recipe("number", decimal, styles[name].affix)
            values = _as_numbers(column, recipe, exact[name] if exact is not None and stored else None, lines, log)
            commas.append(values is not None and decimal == "," and bool(styles[name].proven or styles[name].doubtful))
            affixes += [f"{name} ({styles[name].affix})"] if values is not None and styles[name].affix else []
        elif name in orders and (order := _day_first(column, cells, orders, options, log)) is not None:
            recipe, values = recipe._replace(kind="date", day_first=order), _as_dates(column, order, lines, log)
        if values is None and name in kinds:
            recipe = _text_recipe(column)._replace(decimal=recipe.decimal)
        log.recipes[name] = recipe
        typed.append(follow(column, recipe, lines, log) if values is None else values.alias(name))
    if any(commas):
        log.notes.append("The decimal mark is a comma.")
    if affixes:
        log.notes.append(f"Read as numbers, without their signs or units: {wording.listed(affixes)}.")
    return pl.DataFrame(typed)


def follow(column: pl.Series, recipe: Recipe, lines: Ints, log: Log) -> pl.Series:
    """Read a column as it was read in other rows, whatever these would suggest."""
    if column.dtype != pl.String:
        return numbers.narrowed(column)
    if recipe.kind in ("number", "date"):
        is_date = recipe.kind == "date"
        values = (
            dates.parse(column, recipe.day_first) if is_date else numbers.parse(column, recipe.decimal, recipe.affix)
        )
        _report(column.name, "dates" if is_date else "numbers", *_failures(column, values), lines, log)
        return values.alias(column.name)
    text = column.set(column.is_in(list(MISSING_IN_TEXT - {"NA" * recipe.keeps_na})).fill_null(False), None)
    if recipe.kind == "boolean":
        return text.str.to_lowercase().replace_strict(
            {"true": True, "false": False}, default=None, return_dtype=pl.Boolean
        )
    if recipe.kind == "empty" and (values := text.cast(pl.Float64, strict=False)).null_count() == text.null_count():
        return numbers.narrowed(values.fill_nan(None))
    return text


def numbers_among(text: pl.Series) -> tuple[Floats, Flags]:
    """The value of each cell that is a number, and which cells are words."""
    style = numbers.style_of(_telling(text))
    values = numbers.parse(text, numbers.decimal_mark(style, set(), "") or ".", style.affix)
    return values.cast(pl.Float64).to_numpy(), (values.is_null() & ~_missing(text)).to_numpy()


def _report(name: str, among: str, rows: Ints, words: pl.Series, lines: Ints, log: Log) -> None:
    if len(rows):
        log.strays += [Stray(name, rows, words.to_list())] * (among == "numbers")
        log.warn(
            f"{name} has text among its {among}, read as missing: {_quoted(words)} on {on_lines(lines[rows].tolist())}."
        )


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


def _as_numbers(text: pl.Series, recipe: Recipe, exact: pl.Series | None, lines: Ints, log: Log) -> pl.Series | None:
    values = numbers.parse(text, recipe.decimal, recipe.affix)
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
    _report(text.name, "numbers", rows, words, lines, log)
    return values


def _day_first(
    text: pl.Series, cells: pl.DataFrame, orders: dict[str, bool | None], options: Options, log: Log
) -> bool | None:
    """The option decides; failing that the column itself, and then the other columns."""
    others = {orders[name] for name in orders if cells[name].str.contains(_NUMERIC_DATE).any()} - {None}
    order = orders[text.name] if options.day_first is None else options.day_first
    order = others.pop() if order is None and len(others) == 1 else order
    if order is None:
        doubt = f"in {text.name}, {_probe(text)[0]} could be day first or month first. Give day_first (--day-first)."
        log.doubts[text.name] = f"{log.name}: {doubt}"
        log.notes.append(f"Kept as text: {doubt}")
    return order


def _as_dates(text: pl.Series, day_first: bool, lines: Ints, log: Log) -> pl.Series | None:
    values = dates.parse(text, day_first)
    rows, words = _failures(text, values)
    if len(rows) > max(len(text) - text.null_count(), 10) / 5:
        return None
    if text.str.contains(_NUMERIC_DATE).any():
        log.notes.append(f"Dates in {text.name} are read {'day' if day_first else 'month'} first.")
    _report(text.name, "dates", rows, words, lines, log)
    return values


def _text_recipe(text: pl.Series) -> Recipe:
    probe = set(_probe(text))
    # Among two-letter codes, NA is Namibia or North America.
    if len(probe) > 2 and all(re.fullmatch("[A-Z]{2,4}", cell) for cell in probe):
        return Recipe("text", keeps_na=sum(len(cell) == 2 for cell in probe) > 1)
    if {cell.lower() for cell in probe - MISSING_IN_TEXT} <= {"true", "false"}:
        present = text.filter(~text.is_in(list(MISSING_IN_TEXT)))
        if present.str.to_lowercase().is_in(["true", "false"]).all():
            return Recipe("boolean" if len(present) else "empty")
    return Recipe("text")


def _quoted(words: pl.Series) -> str:
    return wording.listed(f'"{wording.shortened(word, 30)}"' for word in words.unique(maintain_order=True).head(3))


def _doubt(text: pl.Series, example: str, lines: Ints, log: Log) -> Exception:
    line = lines[(text == example).arg_true()[0]]
    return log.error(
        f'in {text.name}, "{example}" on line {line} could have a decimal mark or a thousands mark, and nothing '
        'in the file settles it. Give decimal="." or decimal="," (--decimal).'
    )
