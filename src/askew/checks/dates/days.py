"""The calendar, on arrays of seconds since 1970 in which NaN is missing."""

import numpy as np

from askew.arrays import Flags, Floats, Ints
from askew.table.times import DAY

MONTHS = 12


def midnight(seconds: Floats) -> Floats:
    return np.floor(seconds / DAY) * DAY


def of_text(dates: str) -> Floats:
    """ISO dates that spaces part."""
    return np.array(dates.split(), "datetime64[s]").astype(np.float64)


def _month_and_day(seconds: Floats) -> tuple[Ints, Ints]:
    """Months since 1970, and days since the first of the month."""
    days = np.floor(np.nan_to_num(seconds) / DAY).astype(np.int64).view("datetime64[D]")
    months = days.astype("datetime64[M]")
    return months.view(np.int64), (days - months).view(np.int64)


def day_of_month(seconds: Floats) -> Ints:
    return _month_and_day(seconds)[1] + 1


def are_new_year(seconds: Floats) -> Flags:
    months, day = _month_and_day(seconds)
    return np.asarray((months % MONTHS == 0) & (day == 0))


def month_of(second: float) -> tuple[float, float]:
    """The first and the last day of its month. An infinite date stays as it is."""
    if not np.isfinite(second):
        return second, second
    months = (_month_and_day(np.array([second]))[0] + [0, 1]).view("datetime64[M]")
    first, following = (months.astype("datetime64[D]").view(np.int64) * float(DAY)).tolist()
    return first, following - DAY


def months_touched(first: float, last: float) -> int:
    return int(np.ptp(_month_and_day(np.array([first, last]))[0])) + 1


def swapped(seconds: Floats) -> Floats:
    """With day and month exchanged, at the same time of day. NaN where that gives no other date."""
    months, day = _month_and_day(seconds)
    month = months % MONTHS
    first_of_month = (months - month + day).view("datetime64[M]").astype("datetime64[D]").view(np.int64)
    other = (first_of_month + month) * DAY + (seconds - midnight(seconds))
    return np.where((day < MONTHS) & (day != month), other, np.nan)
