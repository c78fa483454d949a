"""When each row of a series happened."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from askew import wording
from askew.arrays import Array, Floats
from askew.errors import AskewError


@dataclass(frozen=True)
class Times:
    wall: Floats
    """What the local clock showed, in seconds since 1970; or the user's own numbers. NaN where unknown."""
    instant: Floats
    """The same in UTC."""
    kind: Literal["date", "datetime", "number", "position"]
    zone: str | None = None

    @classmethod
    def of_positions(cls, rows: int) -> "Times":
        return cls(places := np.arange(rows, dtype=np.float64), places, "position")

    @classmethod
    def of_numbers(cls, name: str, values: Floats) -> "Times":
        """Counts of seconds, or finer, since 1970 are moments. Other numbers stay as they are."""
        values = np.where(np.isfinite(values), values, np.nan)
        if np.isnan(values).all():
            raise AskewError(
                f'The time column "{name}" is empty. Give another, or time=True for the order of the rows.'
            )
        low, high = np.nanmin(values), np.nanmax(values)
        unit = next((unit for unit in (1, 1e3, 1e6, 1e9) if low > 6e8 * unit and high < 4e9 * unit), None)
        return cls(values / unit, values / unit, "datetime") if unit else cls(values, values, "number")

    @classmethod
    def of_series(cls, series: Any) -> "Times":
        """From a Narwhals series of dates or datetimes."""
        import narwhals as nw

        is_date, zone = series.dtype == nw.Date, getattr(series.dtype, "time_zone", None)
        series = series.cast(nw.Datetime("us")) if is_date else series
        instant, wall = (
            np.asarray(part.dt.timestamp("us").cast(nw.Float64).to_numpy(), np.float64) / 1e6
            for part in (series, series.dt.replace_time_zone(None) if zone else series)
        )
        return cls(wall, instant, "date" if is_date else "datetime", zone)

    @property
    def is_calendar(self) -> bool:
        return self.kind in ("date", "datetime")

    def take(self, rows: Array) -> "Times":
        return Times(self.wall[rows], self.instant[rows], self.kind, self.zone)

    def show(self, wall: float) -> str:
        if self.kind == "position":
            return f"row {wall:.0f}"
        return wording.moment(wall) if self.is_calendar else f"{wall:.12g}"

    def typed(self, instants: Floats) -> Array:
        """Instants as an array of the time column's own type, but for its zone."""
        if self.is_calendar:
            moments = np.rint(instants * 1e6).astype(np.int64).astype("datetime64[us]")
            return moments.astype("datetime64[D]") if self.kind == "date" else moments
        return instants.astype(np.int64) if (instants == np.rint(instants)).all() else instants


def looks_regular(seconds: Floats) -> bool:
    """Whether times are distinct and mostly one step apart, as those of a series are."""
    steps = np.abs(np.diff(seconds[:2_000]))
    return len(steps) >= 19 and bool(steps.all()) and np.mean(np.abs(steps / np.median(steps) - 1) < 0.11) > 0.7
