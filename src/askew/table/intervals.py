"""The intervals in which the rows of an event log are counted."""

import re
from dataclasses import dataclass
from datetime import timedelta
from numbers import Real
from typing import TypeAlias

import numpy as np

from askew.arrays import Floats
from askew.errors import AskewError
from askew.table.times import DAY, Times

Every: TypeAlias = str | float | timedelta | np.timedelta64 | None
HOUR, WEEK = 3_600.0, 7 * DAY
FIRST_MONDAY = 4 * DAY  # Of 1970. Intervals of whole weeks start on a Monday.
_UNITS = {
    "ms millisecond": 1e-3,
    "s sec second": 1.0,
    "m min minute": 60.0,
    "h hr hour": HOUR,
    "d day": DAY,
    "w week": WEEK,
}
_SECONDS = {word + plural: size for words, size in _UNITS.items() for word in words.split() for plural in ("", "s")}
_SECONDS["ms"] = 1e-3  # Not the plural of "m".


@dataclass(frozen=True)
class Interval:
    length: float
    is_duration: bool
    """Whether `length` is in seconds, rather than in the numbers of the time column."""

    @classmethod
    def parse(cls, every: object) -> "Interval":
        length, is_duration = np.nan, True
        if isinstance(every, timedelta):
            length = every.total_seconds()
        elif isinstance(every, np.timedelta64):
            length = np.nan if np.datetime_data(every.dtype)[0] in "YM" else every / np.timedelta64(1, "s")
        elif isinstance(every, Real) and not isinstance(every, bool):
            length, is_duration = float(every), False
        # A capital M is a month to pandas, so it is not taken for a minute.
        elif isinstance(every, str) and (parts := re.fullmatch(r"(\d*\.?\d+)? *(?!MS?$)([A-Za-z]*)", every.strip())):
            number, unit = parts.groups()
            is_duration = bool(unit) or not number
            length = float(number or 1) * (_SECONDS.get(unit.lower(), np.nan) if is_duration else 1)
        if not 0 < length < np.inf:
            raise AskewError(
                f'Cannot use every = {every!r}. Give a fixed length of time, such as "30s", "15min", "1h", "1d" or '
                '"1w"; or a number, if the time column holds plain numbers.'
            )
        return cls(float(length), is_duration)

    def __str__(self) -> str:
        """The same for equal intervals, in a form that `parse` reads."""
        return np.format_float_positional(self.length, trim="-") + ("s" if self.is_duration else "")

    def check(self, times: Times) -> None:
        if times.is_calendar and not self.is_duration:
            raise AskewError(f'The times are dates, so every = {self} needs a unit. Give one, as in "{self}min".')
        if self.is_duration and not times.is_calendar:
            raise AskewError("every is a length of time, and the times are plain numbers. Give every as a number.")
        if times.kind == "date" and self.length % DAY:
            raise AskewError('The times are dates with no time of day. Give every in whole days, such as "1d".')

    @property
    def _phase(self) -> float:
        return FIRST_MONDAY if self.is_duration and self.length % WEEK == 0 else 0.0

    @property
    def _is_local(self) -> bool:
        """Long intervals follow the local clock. Short ones do not, or the hour that it repeats would hold two."""
        return self.length > HOUR

    def numbers(self, times: Times) -> Floats:
        """The number of the interval that holds each time, which counts from 1970."""
        moments = times.wall if self._is_local else times.instant
        return np.asarray(np.floor((moments - self._phase) / self.length))

    def starts(self, numbers: Floats, offsets: Floats, like: Times) -> Times:
        """When some intervals begin. `offsets` are how far the local clock is then ahead of UTC."""
        start = numbers * self.length + self._phase
        wall, instant = (start, start - offsets) if self._is_local else (start + offsets, start)
        return Times(wall, instant, "number" if like.kind == "position" else like.kind, like.zone)
