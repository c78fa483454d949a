"""Give each column of text its type."""

from typing import NamedTuple

import numpy as np
import polars as pl

from askew import wording
from askew.arrays import Flags, Floats, Ints
from askew.files import dates, durations, meanings, numbers, spellings, units
from askew.files.source import LineNote, Log, Recipe, Stray, on_lines
from askew.files.spellings import FILLER, MISSING, MISSING_IN_TEXT, SERIAL, is_missing
from askew.reading import Options

PROBE = 60  # Cells that suggest a column's type. Every cell then has its say.
NUMBERS_TO_A_WORD = 3  # With fewer numbers than this for each stray word, a column is text.
DATES_TO_A_WORD = 4  # The same for dates.
MOST_CODES = 2  # Whole numbers beside more codes such as A12, or more repeats of one, are codes too.
MOST_LETTERS = 8  # So are any numbers beside more distinct lone capitals than this, as in a classification.
KEPT_FOR_A_DOUBT = "Kept as text:"
_NUMERIC_DATE = r"^[0-9]{1,2}[-/.][0-9]{1,2}[-/.]"
_WITHIN_A_BOUND = "[<>\u2264\u2265~\u2248]|approx|^ca|[+]$|[0-9][+] "
_CODE = r"^[+-]?0[0-9]+$|^[0-9]{19,}$"
_PREFIXED_NUMBER = "^[A-Z]{1,3}[-_/]?[0-9]{5,}$"  # One credit note, C540006, shows its column to number documents.
_LETTERED_CODE = "^[A-Za-z]+[-_/]?[0-9]+[A-Za-z]*$|^[0-9]+([A-Z]+|[a-c])$"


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
    # Polars takes a name such as * or ^a$ for a pattern, so each column is worked on without its name.
    texts = {column.name: column.alias("") for column in cells if column.dtype == pl.String}
    stored = (
        {}
        if exact is None
        else {name: exact[name].alias("") for name in texts if exact[name].null_count() < len(exact)}
    )
    known = {name: options.form_of(name) for name in cells.columns}
    kinds = {name: "text" if known[name].kind == "text" else _kind(text) for name, text in texts.items()}
    forms = {name: durations.form_of(texts[name], name) for name, kind in kinds.items() if kind == "clock"}
    styles = {name: _style(texts[name], stored.get(name)) for name, kind in kinds.items() if kind == "number"}
    proven = marks | {style.proven for style in styles.values() if style.proven}
    orders = {name: dates.order_of(texts[name]) for name, kind in kinds.items() if kind == "date"}
    typed, has_commas = [], "," in marks
    for column in cells:
        name, values = column.name, None
        recipe = Recipe("number", "," if proven == {","} else ".")
        if forms.get(name):
            recipe = recipe._replace(duration=forms[name])
            recipe, values = _as_numbers(name, texts[name], recipe, None, lines, log)
        elif style := styles.get(name):
            decimal = options.decimal or numbers.decimal_mark(style, set() if name in stored else proven, separator)
            if style.doubtful and not (style.proven or options.decimal or name in stored):
                decimal = known[name].decimal or decimal
            if decimal is None:
                raise _doubt(name, texts[name], style.doubtful or "", lines, log)
            recipe = style.recipe(decimal, units.in_name(name))
            recipe, values = _as_numbers(name, texts[name], recipe, stored.get(name), lines, log)
            has_commas |= values is not None and decimal == "," and bool(style.proven or style.doubtful)
            if values is not None and style.affix:
                log.units[name] = style.affix
        elif name in orders and (order := _day_first(name, texts, orders, options, log)) is not None:
            recipe, values = (
                recipe._replace(kind="date", day_first=order),
                _as_dates(name, texts[name], order, lines, log),
            )
        if values is None and name in kinds:
            recipe = _text_recipe(texts[name])._replace(decimal=recipe.decimal)
        log.recipes[name] = recipe
        typed.append(follow(column, recipe, lines, log) if values is None else values.alias(name))
    if has_commas:
        log.notes.append("The decimal mark is a comma.")
    if affixes := wording.listed(f"{name} ({unit})" for name, unit in log.units.items()):
        log.notes.append(f"Read as numbers, without their signs or units: {affixes}.")
    return pl.DataFrame({column.name: column for column in typed})


def values_in_text(cells: pl.DataFrame, options: Options, log: Log) -> pl.DataFrame:
    """Of some stripped columns of text in a typed table, those that hold numbers or dates, typed."""
    # As in a file with commas between its cells, "1,234" is thousands unless other values say otherwise.
    typed = type_columns(cells, None, np.empty(0, np.int64), ",", set(), options, log)
    return pl.DataFrame(
        {one.name: one for one in typed if one.dtype.is_numeric() or one.dtype in (pl.Date, pl.Datetime)}
    )


def stripped(text: pl.Series) -> pl.Series:
    """Without spaces at the ends, and null where that leaves nothing."""
    return text.alias("").str.strip_chars().replace("", None)


def follow(column: pl.Series, recipe: Recipe, lines: Ints, log: Log) -> pl.Series:
    """Read a column as it was read in other rows, whatever these would suggest."""
    name, text = column.name, column.alias("")
    if text.dtype != pl.String:
        values = numbers.narrowed(text)
    elif recipe.kind == "number":
        values = numbers.parse(text, recipe)
        rows, words = _failures(text, values)
        recipe = meanings.with_conventions(recipe, words, len(text))
        _report_numbers(name, rows, words, meanings.are_meant(words, recipe), lines, log)
        _note_bounds(name, text, values, log)
    elif recipe.kind == "date":
        values = dates.parse(text, recipe.day_first)
        _report_dates(name, text, values, lines, log)
    else:
        values = _as_text(text, recipe)
    return values.alias(name)


def _as_text(text: pl.Series, recipe: Recipe) -> pl.Series:
    text = text.set(text.is_in(list(spellings.missing_in_text(recipe.keeps_na))).fill_null(False), None)
    if recipe.kind == "boolean":
        return text.str.to_lowercase().replace_strict(
            {"true": True, "false": False}, default=None, return_dtype=pl.Boolean
        )
    if recipe.kind == "empty" and (values := text.cast(pl.Float64, strict=False)).null_count() == text.null_count():
        return numbers.narrowed(values.fill_nan(None))
    return text


class Among(NamedTuple):
    """The numbers among some text, cell by cell."""

    values: Floats
    is_stray: Flags
    is_bound: Flags
    recipe: Recipe


def numbers_among(text: pl.Series) -> Among:
    """For text that should be numbers, whatever it suggests."""
    style = numbers.style_of(_telling(text))
    recipe = style.recipe(numbers.decimal_mark(style, set(), "") or ".")
    if _kind(text) == "clock":
        recipe = recipe._replace(duration=durations.MINUTES_FIRST)
    values = numbers.parse(text, recipe)
    rows, words = _failures(text, values)
    is_stray = np.zeros(len(text), np.bool_)
    is_stray[rows] = ~meanings.are_meant(words, recipe)
    return Among(values.cast(pl.Float64).to_numpy(), is_stray, _are_bounds(text, values).to_numpy(), recipe)


def _report_numbers(name: str, rows: Ints, words: pl.Series, is_meant: Flags, lines: Ints, log: Log) -> None:
    if not len(rows):
        return
    strays = words.filter(~is_meant)
    if len(strays):
        log.strays.append(Stray(name, rows[~is_meant], strays.to_list()))
    _report(name, "has text among its numbers", rows[~is_meant], strays, lines, log)
    _report(name, "has entries that give no one number", rows[is_meant], words.filter(is_meant), lines, log)


def _report_dates(name: str, text: pl.Series, values: pl.Series, lines: Ints, log: Log) -> None:
    rows, words = _failures(text, values)
    if not len(rows):
        return
    is_malformed = meanings.are_malformed_dates(words, text.filter(values.is_not_null()))
    if is_malformed.any():
        log.strays.append(Stray(name, rows[is_malformed], words.filter(is_malformed).to_list()))
    _report(name, "has text among its dates", rows, words, lines, log)


def _report(name: str, what: str, rows: Ints, words: pl.Series, lines: Ints, log: Log) -> None:
    if len(rows):
        where = f" on {on_lines(lines[rows].tolist())}" if len(lines) else ""
        log.warn(LineNote(f"{name} {what}, read as missing: {_quoted(words)}{where}."))


def _are_bounds(text: pl.Series, values: pl.Series) -> pl.Series:
    return values.is_not_null() & text.str.contains(_WITHIN_A_BOUND)


def _note_bounds(name: str, text: pl.Series, values: pl.Series, log: Log) -> None:
    rows = _are_bounds(text, values).arg_true()
    if len(rows):
        log.bounds[name] = rows.to_numpy().astype(int)
        log.notes.append(
            LineNote(f"In {name}, a bound or estimate such as {_quoted(text.gather(rows[:1]))} is read as its number.")
        )


def _style(text: pl.Series, stored: pl.Series | None) -> numbers.Style:
    """A sheet shows the numbers that it stores with a point, whatever mark the text beside them has."""
    style = numbers.style_of(_telling(text))
    if stored is not None and (written := text.filter(stored.is_null())).count():
        return style._replace(proven=numbers.style_of(_telling(written)).proven or style.proven)
    return style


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
    return spellings.kind_of(probe) if probe else "text"


def _missing(text: pl.Series) -> pl.Series:
    return (text.str.to_lowercase().is_in(list(MISSING)) | text.str.contains(FILLER)).fill_null(True)


def _failures(text: pl.Series, values: pl.Series) -> tuple[Ints, pl.Series]:
    """The rows and the text of the cells that hold something, but gave no value."""
    rows = (values.is_null() & text.is_not_null()).arg_true()
    rows = rows.filter(~_missing(text.gather(rows)))
    return rows.to_numpy().astype(int), text.gather(rows)


def _as_numbers(
    name: str, text: pl.Series, recipe: Recipe, exact: pl.Series | None, lines: Ints, log: Log
) -> tuple[Recipe, pl.Series | None]:
    """The recipe with the column's conventions, and the values. None if the column is better kept as text."""
    values = numbers.parse(text, recipe)
    if text.str.contains(_CODE).any() and (values.dtype == pl.Int64 or not text.str.contains("[.,]").any()):
        log.notes.append(f"{name} is kept as text: it holds codes, such as {text.filter(text.str.contains(_CODE))[0]}.")
        return recipe, None
    if exact is not None:
        precise = exact.set(text.is_in(["true", "false"]).fill_null(False), None).fill_null(values.cast(pl.Float64))
        values = values if precise.equals(values.cast(pl.Float64)) else numbers.narrowed(precise)
    if meanings.are_classes(text):
        return recipe, None
    rows, words = _failures(text, values)
    recipe = meanings.with_conventions(recipe, words, len(text))
    is_meant = meanings.are_meant(words, recipe)
    if _is_text(values, words, is_meant):
        if values.count() > len(rows):
            log.notes.append(
                f"{name} is kept as text: {len(rows):,} of its cells, such as {_quoted(words)}, are not numbers."
            )
        return recipe, None
    _report_numbers(name, rows, words, is_meant, lines, log)
    _note_bounds(name, text, values, log)
    if recipe.duration:
        log.notes.append(f"{name} holds lengths of time, read as seconds. One with two parts is {recipe.duration}.")
    elif any(written and written.side for written in map(spellings.quantity, _probe(text))):
        log.notes.append(f"In {name}, amounts marked {recipe.negative_side} are negative.")
    return recipe, values


def _is_text(values: pl.Series, words: pl.Series, is_meant: Flags) -> bool:
    """Whether the cells that gave no number are too many, or show the numbers to be codes."""
    if not len(words):
        return False
    if len(words) >= values.count():
        return True
    codes = words.filter(words.str.contains(_LETTERED_CODE))
    if values.dtype == pl.Int64 and codes.str.contains(_PREFIXED_NUMBER).any():
        return True
    if values.dtype == pl.Int64 and (codes.n_unique() > MOST_CODES or len(codes) - codes.n_unique() > MOST_CODES):
        return True
    if words.filter(words.str.contains("^[A-Z]$")).n_unique() > MOST_LETTERS:
        return True
    # Measurements may well have many a "trace". Among a few recurring numbers, such words are labels like them.
    distinct = values.n_unique()
    are_few = distinct <= meanings.MOST_CLASSES and values.count() >= meanings.USES_OF_A_CLASS * distinct
    if are_few and values.dtype == pl.Int64 and meanings.name_kinds(words, len(values)):
        return True
    against = len(words) if are_few else int(np.count_nonzero(~is_meant))
    return against > max(values.count() / NUMBERS_TO_A_WORD, 2)


def _day_first(
    name: str, texts: dict[str, pl.Series], orders: dict[str, bool | None], options: Options, log: Log
) -> bool | None:
    """The option decides; failing that the column itself, and then the other columns."""
    order = orders[name] if options.day_first is None else options.day_first
    order = options.form_of(name).day_first if order is None else order
    if order is not None:
        return order
    others = {orders[other] for other in orders if texts[other].str.contains(_NUMERIC_DATE).any()} - {None}
    if len(others) == 1:
        return others.pop()
    example = texts[name].filter(~texts[name].str.contains(SERIAL))[0]
    doubt = f"in {name}, {example} could be day first or month first. Give day_first (--day-first)."
    log.doubts[name] = f"{log.name}: {doubt}"
    log.notes.append(f"{KEPT_FOR_A_DOUBT} {doubt}")
    return None


def _as_dates(name: str, text: pl.Series, day_first: bool, lines: Ints, log: Log) -> pl.Series | None:
    values = dates.parse(text, day_first)
    if len(_failures(text, values)[0]) > max(values.count() / DATES_TO_A_WORD, 2):
        return None
    if text.str.contains(_NUMERIC_DATE).any():
        log.notes.append(f"Dates in {name} are read {'day' if day_first else 'month'} first.")
    if text.str.contains(SERIAL).any():
        log.notes.append(f"Numbers among the dates in {name} are read as a spreadsheet's serial dates.")
    _report_dates(name, text, values, lines, log)
    return values


def _text_recipe(text: pl.Series) -> Recipe:
    probe = set(_probe(text))
    if spellings.keeps_na(probe):
        return Recipe("text", keeps_na=True)
    if {cell.lower() for cell in probe - MISSING_IN_TEXT} <= {"true", "false"}:
        present = text.filter(~text.is_in(list(MISSING_IN_TEXT)))
        if present.str.to_lowercase().is_in(["true", "false"]).all():
            return Recipe("boolean" if len(present) else "empty")
    return Recipe("text")


def _quoted(words: pl.Series) -> str:
    return wording.listed(f'"{wording.shortened(word, 30)}"' for word in words.unique(maintain_order=True).head(3))


def _doubt(name: str, text: pl.Series, example: str, lines: Ints, log: Log) -> Exception:
    line = lines[(text == example).arg_true()[0]]
    return log.error(
        f'in {name}, "{example}" on line {line} could have a decimal mark or a thousands mark, and nothing '
        'in the file settles it. Give decimal="." or decimal="," (--decimal).'
    )
