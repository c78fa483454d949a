"""Tell measurements from counters, identifiers, timestamps and yes-or-no columns."""

import re
from enum import StrEnum

import numpy as np

from askew.arrays import Floats
from askew.table.table import Role


class Holds(StrEnum):
    """What a column was found to hold. The values are the words in which a note says why it was skipped."""

    QUANTITIES = "number"
    CONSTANT = "constant"
    TWO_VALUES = "two values"
    NOTHING = "empty"
    COUNTER = "a row counter"
    IDENTIFIERS = "an identifier"
    INDEX = "the index"
    TIMES = "a timestamp"
    PART_OF_DATE = "part of the date"
    LABELS = "category"
    TEXT = "text"
    OTHER = "neither numbers nor text"


ROLES = {
    Holds.QUANTITIES: Role.QUANTITY,
    Holds.CONSTANT: Role.QUANTITY,
    Holds.TWO_VALUES: Role.LABEL,
    Holds.LABELS: Role.LABEL,
    Holds.COUNTER: Role.IDENTIFIER,
    Holds.IDENTIFIERS: Role.IDENTIFIER,
    Holds.TIMES: Role.TIME,
    Holds.TEXT: Role.TEXT,
}

FEW_LABELS = 20  # So few distinct words are labels, however short the table.
PROBE = 24  # Most columns give themselves away in this many values.
_IDENTIFIER = {"id", "uuid", "guid", "zip", "zipcode", "postcode", "ssn", "iban", "isbn", "sku", "fips", "pk"}
_PLACES = {"district", "tract", "county", "precinct", "ward", "region", "store", "branch", "firm", "school"}
_IDENTIFIER_IF_DISTINCT = {"number", "no", "nr", "num", "key", "ref", "phone", "account", "serial"}
_GLUED = re.compile(
    r".*code|(cust|user|emp|order|item|prod|store|case|pat|subj|person|hh|house|fam|sch|firm|acc)[a-z]*id"
)
_COUNTER = {"rownames", "row", "rowid", "index", "idx", "unnamed", "obs", "seq"}
_TIME = {"time", "timestamp", "date", "datetime", "ts", "epoch", "at"}
_CALENDAR = {"year", "quarter", "month", "week", "day", "hour", "minute", "of", "the"}
_CALENDAR |= {"weekday", "wday", "yday", "mday", "dow", "doy", "dayofweek", "dayofyear"}
_YEAR_2000, _YEAR_2050 = 0.946e9, 2.525e9


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def of_numbers(name: str, values: Floats, population: int = 0) -> Holds:
    """`values` may be a sample of a larger `population`."""
    probe = {value for value in values[:: len(values) // PROBE + 1].tolist() if value - value == 0}
    named = words(name)
    if len(probe) > 2 and not all(value.is_integer() for value in probe) and not _TIME.intersection(named):
        return Holds.QUANTITIES
    finite = np.isfinite(values)
    present = values if finite.all() else values[finite]
    if not len(present):
        return Holds.NOTHING if np.isnan(values).all() else Holds.CONSTANT
    low, high = float(present.min()), float(present.max())
    if low == high:
        return Holds.CONSTANT
    if len(probe) <= 2 and ((present == low) | (present == high)).all():
        return Holds.TWO_VALUES
    if _is_timestamp(named, present, low, high):
        return Holds.TIMES
    slack = population * (15 / len(values) + 0.001) if population > len(values) else 0
    consecutive = len(present) == len(values) and abs(high - low + 1 - max(population, len(values))) <= slack
    last = named[-1] if named else ""
    # "district" numbers the districts, but "per_district" and "miles_to_store" measure something.
    is_key = last in _IDENTIFIER or (last in _PLACES and len(named) == 1) or "id" in named[:1] or _GLUED.fullmatch(last)
    if not (consecutive or is_key or last in _IDENTIFIER_IF_DISTINCT | _COUNTER or not name):
        return Holds.QUANTITIES
    if (present != np.floor(present)).any():
        return Holds.QUANTITIES
    if is_key:
        return Holds.COUNTER if consecutive else Holds.IDENTIFIERS
    if (np.diff(np.sort(present)) == 0).any():
        return Holds.QUANTITIES
    if consecutive or (len(named) <= 1 and last not in _IDENTIFIER_IF_DISTINCT):
        return Holds.COUNTER
    return Holds.IDENTIFIERS if last in _IDENTIFIER_IF_DISTINCT else Holds.QUANTITIES


def _is_timestamp(named: list[str], values: Floats, low: float, high: float) -> bool:
    """Nanoseconds since 1970 are unmistakable. Coarser counts need a telling name, or to rise all the way."""
    unit = next((unit for unit in (1, 1e3, 1e6, 1e9) if low > _YEAR_2000 * unit and high < _YEAR_2050 * unit), 0)
    telling = bool(named) and named[-1] in _TIME
    if unit == 1e9 or (unit and telling):
        return True
    return bool((unit or telling) and len(values) >= 50 and (values[1:] >= values[:-1]).all())


def is_named_as_a_key(name: str) -> bool:
    return not (named := words(name)) or named[-1] in _COUNTER | _IDENTIFIER


def is_part_of_date(name: str) -> bool:
    return bool(named := words(name)) and set(named) <= _CALENDAR


def of_text(distinct: int, present: int) -> Holds:
    """Where most values occur once, as names and free text do, none can set an expectation."""
    if not distinct:
        return Holds.NOTHING
    return Holds.IDENTIFIERS if distinct > max(FEW_LABELS, present / 2) else Holds.LABELS
