"""How people write numbers, dates and "missing". The patterns serve both Python and Polars."""

import re
from functools import lru_cache

MISSING = frozenset(
    ["na", "n/a", "n.a.", "n.a", "#n/a", "#na", "<na>", "nan", "-nan", "null", "(null)", "\\n", "none", "nil", "nd"]
) | {"n.d.", "missing", "(blank)", "nat", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
"""In a number or date column, in lower case."""
MISSING_IN_TEXT = frozenset(["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"])
FILLER = "^[-\u2013\u2014.?*_=\u2026 ]*$"

SPACES = " \t\xa0\u202f\u2009\u3000"
PLAIN_FORMS = {
    **dict.fromkeys("\u2212\u2013\u2014\u2012\u2010\u2011", "-"),
    **dict.fromkeys("\xa0\u202f\u2009", " "),
    **{chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-()%"},
}
"""Typographic minuses and spaces, and full-width digits."""
_TO_PLAIN = str.maketrans(PLAIN_FORMS)
CURRENCY = (
    "(?:[A-Z]{0,2}[$\u20ac\xa3\xa5\u20b9\u20a9\u20bd\u20ba]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|kr\\.?|Rs\\.?)"
)
UNIT = "(?:[%\u2030]|[\xb0\xb5A-Za-z][A-Za-z/\u0142\u010d\xb2\xb3]{0,7})"
GROUPER = "[ '\u2019]"
NUMBER = (
    rf"^(?P<open>[(+-]?) ?(?P<before>{CURRENCY}?) ?(?P<sign>[(+-]?)"
    rf"(?P<digits>[0-9]{{1,3}}(?:{GROUPER}[0-9]{{3}})+(?:[.,][0-9]+)?|"
    rf"[.,]?[0-9](?:[0-9.,]*[0-9])?[.]?)(?P<exponent>(?:[eE][+-]?[0-9]+)?)"
    rf"(?P<close>[)-]?) ?(?P<after>(?:{CURRENCY}|{UNIT})?)(?P<end>[)-]?)$"
)


def digits_with(decimal: str) -> str:
    """Digits that are well formed under this decimal mark, with thousands grouped in threes or as in India."""
    point, group = re.escape(decimal), "," if decimal == "." else r"\."
    return rf"^(?:[1-9][0-9]{{0,2}}(?:{group}[0-9]{{2,3}})*{group}[0-9]{{3}}|[0-9]*)(?:{point}[0-9]*)?$"


CLOCK = (
    r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})"
    r"(?::(?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]+))?)? ?(?P<half>[AaPp][Mm])?"
)
ZONE = r" ?(?P<zone>Z|UTC|GMT|[+-][0-9]{2}(?::?[0-9]{2})?)?"
_PART = r"(?:[0-9]{1,4}|[A-Za-z]{3,9})"
DATE = (
    r"^(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    rf"(?P<a>{_PART})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?(?P<b>{_PART})(?:st|nd|rd|th)?(?:[-/., ] ?(?P<c>[0-9]{{1,4}}))?"
    rf"(?:(?:T|,? +){CLOCK}{ZONE})?$"
)
_MONTHS = "january february march april may june july august september october november december"
MONTHS = {name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}

_FILLER, _NUMBER, _DATE, _CLOCK = (re.compile(pattern) for pattern in (FILLER, NUMBER, DATE, f"^{CLOCK}$"))
_DIGITS = {mark: re.compile(digits_with(mark)) for mark in ".,"}


def number_parts(cell: str) -> tuple[str, str, str] | None:
    """A number's digits with their marks, the decimal marks that they allow, and its currency or unit."""
    if not (match := _NUMBER.match(cell.translate(_TO_PLAIN))):
        return None
    digits = re.sub(GROUPER, "", match["digits"])
    marks = "".join(mark for mark, pattern in _DIGITS.items() if pattern.match(digits))
    return (digits, marks, match["before"] + match["after"]) if marks else None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING or bool(_FILLER.match(cell))


def is_date(cell: str) -> bool:
    if not (match := _DATE.match(cell)):
        return False
    parts = [part for part in match.group("a", "b", "c") if part]
    named = [part.lower() in MONTHS for part in parts if part.isalpha()]
    if named:
        return named == [True] and (len(parts) == 3 or len(parts[1]) == 4)
    if len(parts) == 2:
        return match["mark"] == "-" and len(parts[0]) == 4 and len(parts[1]) == 2 and parts[1] <= "12"
    return match["mark"] != " " and len(parts[1]) <= 2 and (len(parts[0]) == 4 or len(parts[2]) in (2, 4))


@lru_cache(4_096)
def is_value(cell: str) -> bool:
    """Whether a stripped cell is a number, a date or a time of day, rather than a word."""
    if len(cell) > 60:
        return False
    if parts := number_parts(cell):
        # "2B" and "1st" are labels; "2 kg" is a number.
        return (
            not cell[-1].isalpha()
            or not parts[2]
            or not cell.removesuffix(parts[2])[-1:].isdigit()
            or len(parts[0]) > 2
        )
    return is_date(cell) or bool(_CLOCK.match(cell)) or cell.lower().lstrip("+-") in ("inf", "infinity")
