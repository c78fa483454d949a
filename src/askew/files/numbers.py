"""Read a column of text as numbers."""

from collections import Counter
from typing import NamedTuple

import polars as pl

from askew.files.spellings import CURRENCY, GROUPER, NUMBER, PLAIN_FORMS, digits_with, number_parts

NEVER_BY_CHANCE = 25  # So many values with exactly three digits after the mark, beside bare ones, are thousands.


class Style(NamedTuple):
    """What the cells of a column say about how its numbers are written."""

    proven: str | None
    """The decimal mark that its values prove."""
    doubtful: str | None
    """A value that reads both ways, such as 1,234."""
    has_bare: bool
    many: bool
    affix: str
    """Its currency or unit."""


def style_of(cells: list[str]) -> Style:
    parsed = [(cell, *parts) for cell in cells if (parts := number_parts(cell))]
    votes = Counter(marks for _, _, marks, _ in parsed if len(marks) == 1)
    doubtful = [cell for cell, digits, marks, _ in parsed if len(marks) == 2 and not digits.isdigit()]
    affixes = Counter(affix for *_, affix in parsed)
    affix = next((affix for affix, _ in affixes.most_common() if affix), "")
    # A currency or percent sign may be on some cells only. A word must be on most, or it is a stray.
    affix = affix if affixes[affix] * 2 > len(parsed) or not affix.replace("/", "").isalpha() else ""
    proven = votes.most_common(1)[0][0] if votes else None
    if proven and len(doubtful) > 20 * votes[proven] and proven not in doubtful[0]:
        proven = None
    has_bare = any(digits.isdigit() and len(digits) <= 3 and digits != "0" for _, digits, _, _ in parsed)
    return Style(proven, doubtful[0] if doubtful else None, has_bare, len(set(doubtful)) >= NEVER_BY_CHANCE, affix)


def decimal_mark(style: Style, others: set[str], separator: str) -> str | None:
    """From the column itself, then the other columns, then the separator. None where nothing settles it."""
    if style.proven or not style.doubtful:
        return style.proven or (next(iter(others)) if len(others) == 1 else ".")
    seen, other = (",", ".") if "," in style.doubtful else (".", ",")
    if len(others) == 1:
        return next(iter(others))
    if separator in (",", ""):
        return "."
    if style.has_bare and style.many:
        return other
    if separator == ";":
        return "," if seen == "," and not style.has_bare else None
    return "." if seen == "." else None


def parse(text: pl.Series, decimal: str, affix: str) -> pl.Series:
    """Int64 where every value is whole, else Float64. Null for what is not a number."""
    if text.str.contains("^[+-]?[0-9]{1,18}$").all():
        return text.cast(pl.Int64)
    simple = text.str.replace(",", ".", literal=True) if decimal == "," else text
    plain = simple.cast(pl.Float64, strict=False)
    if decimal == ",":
        plain = plain.set(text.str.contains(".", literal=True).fill_null(False), None)
    if (rest := (plain.is_null() & text.is_not_null()).arg_true()).len():
        cleaned = _cleaned(text.gather(rest), decimal, affix)
        simple, plain = (
            simple.clone().scatter(rest, cleaned),
            plain.scatter(rest, cleaned.cast(pl.Float64, strict=False)),
        )
    whole = simple.cast(pl.Int64, strict=False)
    return whole if whole.null_count() == plain.null_count() else narrowed(plain.fill_nan(None))


def narrowed(values: pl.Series) -> pl.Series:
    """Floats as they are, or Int64 if all are whole."""
    if not all(value is None or value.is_integer() for value in values[:20].to_list()):
        return values
    if not ((values == values.floor()) & (values.abs() < 2.0**53)).all():
        return values
    return values.cast(pl.Int64)


def _cleaned(text: pl.Series, decimal: str, affix: str) -> pl.Series:
    """Each cell as Python would write its number."""
    parts = text.str.replace_many(PLAIN_FORMS).str.extract_groups(NUMBER).struct.unnest()
    digits = pl.col("digits").str.replace_all(GROUPER, "")
    signs, unit = pl.concat_str("open", "sign", "close", "end"), pl.concat_str("before", "after")
    known = unit.is_in(["", affix]) | (unit.str.contains(f"^{CURRENCY}$") & (not affix))
    valid = digits.str.contains(digits_with(decimal)) & signs.is_in(["", "+", "-", "()"]) & known
    number = digits.str.replace_all("," if decimal == "." else ".", "", literal=True).str.replace(
        ",", ".", literal=True
    )
    sign = pl.when(signs.is_in(["-", "()"])).then(pl.lit("-")).otherwise(pl.lit(""))
    return parts.select(pl.when(valid).then(pl.concat_str(sign, number, "exponent"))).to_series()
