"""The limits that a user gives a column, as numbers."""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from numbers import Real
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from askew.errors import AskewError
from askew.table.dataset import Dataset
from askew.table.times import DAY, ticks_of

OPEN = (-math.inf, math.inf)
END_OF_DAY = DAY - 1e-6  # A highest date with no time of day allows the whole of that day.


def of_column(dataset: Dataset, name: str, ends: Any) -> tuple[float, float]:
    """Dates become seconds since 1970 by the column's own clock, or the ticks of a column that counts them."""
    if name in dataset.doubts:
        raise AskewError(dataset.doubts[name])
    if dataset.kinds[name] not in ("number", "time"):
        raise AskewError(
            f'Column "{name}" does not hold numbers or dates, so it cannot have limits. Leave it out of limits.'
        )
    if isinstance(ends, tuple | list) and len(ends) == 2:
        low, high = (
            wide if end is None else _end(dataset, name, end, wide) for end, wide in zip(ends, OPEN, strict=True)
        )
        if low <= high:
            return low, high
    raise AskewError(f'The limits of "{name}" must be (lowest, highest), either of which may be None, not {ends!r}.')


def as_date(end: object) -> date | None:
    """From Python's, NumPy's or pandas' dates and times, or ISO text. It is a datetime only if it has a time of day."""
    text = str(end.astype("datetime64[us]") if isinstance(end, np.datetime64) and "T" in str(end) else end).strip()
    if re.match(r"\d{4}-\d\d-\d\d", text):
        for kind in (date, datetime):
            with suppress(ValueError):
                return kind.fromisoformat(text)
    return None


def _end(dataset: Dataset, name: str, end: object, wide: float) -> float:
    """NaN for what is neither a number nor a date."""
    holds_dates, moment = dataset.kinds[name] == "time", as_date(end)
    if moment is None and holds_dates:
        raise AskewError(f'Column "{name}" holds dates, so its limits must be dates, such as 2024-12-31, not {end!r}.')
    if moment is None:
        return float(end) if isinstance(end, Real) else math.nan
    ticks = 1.0 if holds_dates else ticks_of(dataset.numbers(name))
    if ticks is None:
        raise AskewError(f'Column "{name}" holds numbers, so its limits must be numbers, not {end!r}.')
    if not isinstance(moment, datetime):
        return ((moment - date(1970, 1, 1)).total_seconds() + (END_OF_DAY if wide > 0 else 0)) * ticks
    zone = _zone(dataset.times(name).zone) if holds_dates and moment.tzinfo else UTC
    local = moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment
    return (local - datetime(1970, 1, 1)).total_seconds() * ticks


def _zone(name: str | None) -> tzinfo:
    if offset := re.fullmatch(r"(?:UTC)?([+-])(\d\d):?(\d\d)", name or ""):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3])))
    return ZoneInfo(name) if name else UTC
