"""What one column of a series should be at later times, from its past alone."""

import math
from dataclasses import dataclass

import numpy as np

from askew.arrays import Floats, Ints, ensure, expect
from askew.methods.series.expectation import BAND, MEAN_TO_SD, SEASON_ERROR, TYPICAL, Expectation
from askew.methods.series.seasons import WINSOR, Scale

ORIGINS = 1_000  # Moments of the past from which each way of forecasting is tried.
SLOPE_GAIN = 0.85  # Following a trend must cut the errors to this share.
DOUBT = 8.0  # How much a horizon's extra error is widened, for each length of the history that the horizon spans.
BEND = 0.12  # The share of a trend's rise that is in doubt, since trends bend.
FAR = 1e9  # In horizons. The last knot, out to which trend and error carry on.
HISTORY_PER_HORIZON = 8  # Horizons are tried up to this fraction of the history, which leaves origins to test them.
WANDERS = 0.2  # Errors that grow faster than this power of the horizon are taken to grow at least as a random walk's.
LEVEL_WINDOWS = (256, 64, 16, 4, 2, 1)  # Long means suit a steady level, and short ones a wandering one.


@dataclass(frozen=True)
class Forecast:
    """A season and a level, in the scale in which noise is even. Horizon 1 is the slot after the last."""

    scale: Scale
    periods: tuple[float, ...]
    cycles: tuple[Floats, ...]
    knots: Floats
    """(3, knots): rising horizons, and the level and the spread of its errors at each."""
    past: Floats
    """What each slot of the history should have been, one step ahead. NaN for the first."""

    @classmethod
    def fit(cls, values: Floats, calendar: list[float]) -> tuple["Forecast", Floats]:
        """Also returns the history's own errors, in spreads."""
        seen = Expectation.of(values, calendar, dither=True)
        rest, count = seen.parts.rest, len(values)
        past = _Forecaster(rest.clip(seen.lower - BAND * seen.noise, seen.upper + BAND * seen.noise))
        actual, knots, ways = np.where(seen.gaps, np.nan, rest), [], []
        for horizon in (2**power for power in range(max(count // HISTORY_PER_HORIZON, 2).bit_length())):
            way, spread = past.best(actual, horizon)
            ways.append(way)
            knots.append([horizon, past.ahead(np.array([count - 1]), horizon, *way)[0], spread])
        horizons, levels, spreads = np.array(knots).T
        spreads = np.maximum.accumulate(np.maximum(spreads, SEASON_ERROR * np.abs(seen.parts.season).mean() + 1e-9))
        before = max(len(spreads) - 3, 0)
        growth = np.log(spreads[-1] / spreads[before]) / np.log(horizons[-1] / horizons[before])
        growth = min(max(growth, 0.5), 1.0) if growth > WANDERS else growth
        spreads = np.sqrt(spreads**2 + (spreads**2 - spreads[0] ** 2) * DOUBT * horizons / count)
        far = horizons[-1] * FAR
        last = [[far], past.ahead(np.array([count - 1]), far, *ways[-1]), [spreads[-1] * FAR**growth]]
        expected = np.append(np.nan, past.ahead(np.arange(count - 1), 1, *ways[0]))
        parts, curve = seen.parts, np.hstack([[horizons, levels, spreads], last])
        forecast = cls(seen.scale, parts.periods, parts.next_cycles(), curve, expected + parts.season)
        return forecast, (actual - expected) / spreads[0]

    def at(self, horizons: Floats) -> tuple[Floats, Floats]:
        """The expected value and its spread, in this forecast's scale. NaN for a time before the history."""
        ahead, (knots, levels, spreads) = np.fmax(horizons, 1.0), self.knots
        level = np.interp(ahead, knots, levels)
        mean = level.copy()
        for period, cycle in zip(self.periods, self.cycles, strict=True):
            mean += np.interp((ahead - 1) % period, np.arange(len(cycle)), cycle)
        slots = np.nan_to_num(horizons + len(self.past) - 1).clip(0, len(self.past) - 1).astype(np.int64)
        spread = np.exp(np.interp(np.log(ahead), np.log(knots), np.log(spreads)))
        spread = np.hypot(spread, BEND * (level - levels[0]))
        return np.where(horizons >= 1, mean, self.past[slots]), spread

    def audit(self) -> None:
        expect(self.knots, 3, max(self.knots.shape[-1], 1))
        expect(self.knots[::2], 2, self.knots.shape[-1], positive=True)
        expect(self.past, max(len(self.past), 1), finite=False)
        ensure(self.scale.unit > 0 and math.isfinite(self.scale.centre + self.scale.power))
        for period, cycle in zip(self.periods, self.cycles, strict=True):
            ensure(period > 1)
            expect(cycle, math.ceil(period) + 1)


class _Forecaster:
    """Forecasts from any slot: the mean of the last few values, carried along the slope of the last many."""

    def __init__(self, values: Floats) -> None:
        self._sums = np.append(0.0, np.cumsum(values))

    def _mean(self, last: Ints, size: Ints) -> Floats:
        return np.asarray((self._sums[last + 1] - self._sums[last + 1 - size]) / size)

    def ahead(self, origins: Ints, horizon: float, level: int, slope: int) -> Floats:
        size = np.minimum(level, origins + 1)
        if not slope:
            return self._mean(origins, size)
        half = np.minimum(slope, (origins + 1) // 2)
        rise = self._mean(origins, half.clip(1)) - self._mean(origins - half, half.clip(1))
        return np.asarray(self._mean(origins, size) + rise / half.clip(1) * (horizon + (size - 1) / 2))

    def best(self, actual: Floats, horizon: int) -> tuple[tuple[int, int], float]:
        """The windows that have forecast best at this horizon, and the spread of their errors."""
        count = len(actual)
        known = np.flatnonzero(~np.isnan(actual[horizon:]))
        origins = known[len(known) // 4 :: len(known) // ORIGINS + 1]
        if not len(origins):
            return (count, 0), float(np.nanstd(actual))
        ways = [(level, slope) for slope in (0, count, count // 8 + 1) for level in (count, *LEVEL_WINDOWS)]
        ways = [way for way in ways if way[0] <= count]
        errors = np.abs(actual[origins + horizon] - [self.ahead(origins, horizon, *way) for way in ways])
        limit = WINSOR * np.sort(errors, axis=1)[:, int(TYPICAL * len(origins)), None]
        sizes = np.minimum(errors, np.where(limit > 0, limit, np.inf)).mean(axis=1)
        at = int(np.argmin(sizes / [SLOPE_GAIN if slope else 1.0 for _, slope in ways]))
        return ways[at], MEAN_TO_SD * float(sizes[at]) * (1 + 2 / len(origins))
