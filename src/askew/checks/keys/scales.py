"""Put a column on the scale where its levels are alike: logarithms where it is skewed, less any trend in time."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from askew.arrays import Codes, Floats, ensure, expect
from askew.checks.keys.levels import Runs, usual_distance
from askew.table.table import Role, Table

LARGEST = 1e100  # Values are clipped here, so that their squares stay finite.
MOSTLY_POSITIVE = 0.85  # The share of nonzero values that must be positive for logarithms to be taken.
MAGNITUDES = 1e6  # Half will do where they range over this ratio, as those of different measures do.
SKEWED = 1.3  # The ratio of the 50-to-95% range to the 5-to-50% range from which they are taken.
PERIOD_ROWS, MOST_PERIODS = 12, 256  # A period's effect is the median of at least so many rows.
SWEEPS = 2  # Of median polish. A second one matters where levels cover different times.
TREND_GAIN = 0.95  # A trend is kept if it cuts the spread within levels to this share.


class Scale(NamedTuple):
    is_log: bool
    shift: float
    """Added before the logarithm: 1 for counts that include 0."""
    step: float
    """The usual gap between distinct values. No level is known more finely."""

    @classmethod
    def of(cls, ordered: Floats) -> Self:
        """From some sorted values, not all alike."""
        gaps, positive = np.diff(ordered), ordered[ordered > 0]
        gaps = np.sort(gaps[gaps > 0])
        step = float(gaps[len(gaps) // 4])
        if len(positive) <= np.count_nonzero(ordered) / 2:
            return cls(False, 0.0, step)
        low, middle, high = positive[np.array([1, 10, 19]) * len(positive) // 20].tolist()
        is_positive = len(positive) > MOSTLY_POSITIVE * np.count_nonzero(ordered) or high > MAGNITUDES * low
        is_count = positive[0] == 1 == step and len(positive) < len(ordered)
        return cls(bool(is_positive and high - middle > SKEWED * (middle - low)), float(is_count), step)

    def apply(self, values: Floats) -> Floats:
        """Zeros and refunds among amounts have no logarithm. They become NaN, and are left to the other checks."""
        values = values.clip(-LARGEST, LARGEST)
        return np.log(np.where(values > -self.shift, values + self.shift, np.nan)) if self.is_log else values

    def undo(self, scaled: Floats) -> Floats:
        return np.maximum(np.exp(np.minimum(scaled, np.log(LARGEST))) - self.shift, 0) if self.is_log else scaled

    def step_at(self, scaled: Floats) -> Floats | float:
        """The size of a step on this scale."""
        return self.step / np.maximum(self.undo(scaled) + self.shift, self.step) if self.is_log else self.step


@dataclass(frozen=True)
class Trend:
    """What all levels gain or lose with time: a line through each period's effect."""

    column: str
    times: Floats
    effects: Floats

    @classmethod
    def fit(cls, column: str, times: Floats, values: Floats, codes: Codes) -> Self | None:
        """None unless it brings the values clearly nearer to their levels."""
        known = ~np.isnan(times) & ~np.isnan(values) & (codes >= 0)
        times, values, codes = times[known], values[known], codes[known]
        if (count := min(len(times) // PERIOD_ROWS, MOST_PERIODS)) < 2:
            return None
        starts = np.unique(np.sort(times)[np.arange(count) * len(times) // count])
        periods, levels = (np.searchsorted(starts, times, "right") - 1).astype(np.int32), int(codes.max()) + 1
        knots, effects = Runs.of(times, periods, len(starts)).medians(), np.zeros(len(starts))
        runs = Runs.of(values, codes, levels)
        before = usual_distance(runs.deviations())
        for _ in range(SWEEPS):
            effects = Runs.of(values - runs.medians()[codes], periods, len(starts)).medians()
            runs = Runs.of(values - np.interp(times, knots, effects), codes, levels)
        # Effects that are fitted to noise cut the spread too, by about their number over that of the rows.
        if usual_distance(runs.deviations()) >= (TREND_GAIN - len(starts) / len(times)) * before:
            return None
        # Later rows go on at the mean slope, for as long again as the trend was seen.
        knots, effects = np.append(knots, 2 * knots[-1] - knots[0]), np.append(effects, 2 * effects[-1] - effects[0])
        return cls(column, knots, effects)

    def effect(self, table: Table) -> Floats:
        """NaN for a row without a time."""
        if self.column not in table.roles:
            return np.full(table.rows, np.nan)
        return np.asarray(np.interp(times_in(table, self.column), self.times, self.effects))

    def audit(self) -> None:
        ensure(len(self.times) > 0)
        expect(self.times, len(self.times))
        expect(self.effects, len(self.times))


def times_in(table: Table, column: str) -> Floats:
    """A column of dates or of numbers, as numbers."""
    if table.roles[column] == Role.TIME:
        return table.times_of(column).instant
    return table.column(column).clip(-LARGEST, LARGEST)
