"""Split an evenly spaced series into what its neighbours and its cycles predict, and the rest."""

import math
from dataclasses import dataclass

import numpy as np

from askew.arrays import Flags, Floats
from askew.kernels import rolling

CYCLES = 10  # Other cycles that set the seasonal pattern. More are steadier; fewer follow a changing pattern.
GAIN = 0.92  # A period must cut the errors to this share to be kept.
MOST_PERIODS = 3


@dataclass(frozen=True)
class Scale:
    """The scale in which noise does not grow with the level: plain, square root or logarithm."""

    power: float
    centre: float
    unit: float

    def forward(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            plain = ((values - self.centre) / self.unit).clip(-1e100, 1e100)
        if self.power == 1:
            return plain
        # The odd negative value, such as a correction, is carried on smoothly.
        above, below = plain.clip(0), np.log1p(-plain.clip(max=0))
        return np.asarray((np.sqrt(above + 0.375) if self.power else np.log1p(above)) - below * 0.8)

    def back(self, values: Floats) -> Floats:
        if self.power != 1:
            values = np.maximum(values.clip(0) ** 2 - 0.375 if self.power else np.expm1(values.clip(max=300)), 0)
        with np.errstate(over="ignore"):
            return values * self.unit + self.centre

    @classmethod
    def fit(cls, values: Floats) -> "Scale":
        """Compare how much neighbours differ where the level is low and where it is high."""
        ordered = np.sort(values[:: len(values) // 20_000 + 1])
        middle, away = ordered[len(ordered) // 2], np.sort(np.abs(ordered / 2 - ordered[len(ordered) // 2] / 2))
        plain = cls(1.0, middle, 2 * min(away[int(0.9 * len(away))] or away[-1] or 0.5, 1e307))
        if (
            ordered[len(ordered) // 100] < -0.01 * ordered[-1 - len(ordered) // 100]
            or len(values) < 30
            or not 0 < ordered[-1] < 1e100
        ):
            return plain
        part = values[:50_000]
        levels = rolling.medians(part, 7)
        sizes = np.abs(part[3:-3] - (part[2:-4] + part[4:-2]) / 2)
        order = np.argsort(levels, kind="stable")
        order = order[levels[order] > 0.01 * levels.mean()]
        third = len(order) // 3
        if third < 8:
            return plain
        (low, calm), (high, wild) = (
            (levels[at[third // 2]], np.sort(sizes[at])[int(0.6 * third)]) for at in (order[:third], order[-third:])
        )
        if high < 1.5 * low or not calm > 0 or wild < 1.2 * calm:
            return plain
        growth, least = np.log(wild / calm) / np.log(high / low), max(ordered[ordered > 0][0], low / 100)
        return plain if growth < 0.3 else cls(0.5, 0.0, least) if growth < 0.7 else cls(0.0, 0.0, max(least, low / 10))


@dataclass(frozen=True)
class Parts:
    periods: tuple[float, ...]
    season: Floats
    rest: Floats
    """The series less its season, with gaps bridged."""
    swings: tuple[Floats, ...]
    """For each period, the values from which its pattern was learnt."""

    def next_cycles(self) -> tuple[Floats, ...]:
        """Each period's pattern over one cycle from the slot after the last, with both ends."""
        return tuple(
            rolling.other_cycles(np.append(swing, np.full(math.ceil(period) + 1, np.nan)), period, CYCLES)[len(swing) :]
            for period, swing in zip(self.periods, self.swings, strict=True)
        )


def bridge(values: Floats, gaps: Flags) -> Floats:
    if not gaps.any():
        return values
    present = np.flatnonzero(~gaps)
    return np.interp(np.arange(len(values)), present, values[present])


def decompose(values: Floats, calendar: list[float]) -> Parts:
    """Take out, one at a time, the period that most helps to predict each value from the other cycles."""
    gaps = np.isnan(values)
    season, periods, rest = np.zeros(len(values)), list[float](), bridge(values, gaps)
    swings = []
    known = [period for period in calendar if 2 <= period <= len(values) / 3]
    for _ in range(MOST_PERIODS):
        best, chosen = GAIN, None
        candidates = [period for period in known if period not in periods]
        candidates += [
            p for p in _repeats(rest) if all(abs(p - other) > 0.02 * other + 0.5 for other in known + periods)
        ]
        for period in sorted(candidates):
            swing = np.where(gaps, np.nan, rest - _trend(rest, period))
            pattern = rolling.other_cycles(swing, period, CYCLES)
            sizes, errors = np.abs(swing[~gaps]), np.abs(swing - pattern)[~gaps]
            limit = 4 * sizes.mean() + 1e-12
            ratio = np.minimum(errors, limit).sum() / (np.minimum(sizes, limit).sum() + 1e-300) if sizes.any() else 1.0
            if ratio < best * (0.97 if chosen else 1 - 1 / len(sizes) ** 0.5):
                best, chosen = ratio, (period, pattern, swing)
        if chosen is None:
            break
        periods.append(chosen[0])
        season += chosen[1]
        swings.append(chosen[2])
        rest = bridge(values - season, gaps)
    return Parts(tuple(periods), season, rest, tuple(swings))


def _trend(values: Floats, period: float) -> Floats:
    """The mean over one cycle, with a running median of that to shrug off single odd cycles."""
    whole = rolling.means(values, round(period))
    smooth = rolling.level(whole, 3 * round(period))
    return rolling.centred(smooth, len(values))


def _repeats(values: Floats) -> list[float]:
    """Lags at which the series resembles itself: in its changes, which a trend cannot fake, and in its swings."""
    values, found = values[:131_072], list[float]()
    count = len(values)
    if count < 12:
        return []
    swings = values - rolling.centred(rolling.means(values, count // 3), count)
    series = np.array([np.append(np.diff(values), 0), swings])
    limit = 4 * np.abs(series).mean(axis=1, keepdims=True)
    series = series.clip(-limit, limit)
    size = 1 << (count + count // 3).bit_length()
    spectra = np.abs(np.fft.rfft(series - series.mean(axis=1, keepdims=True), size)) ** 2
    for echo in np.fft.irfft(spectra, size)[:, : count // 3 + 2]:
        echo = echo / (echo[0] or 1.0)
        height = np.minimum(echo - np.minimum.accumulate(echo), 2 * echo)
        tops = 1 + np.flatnonzero(
            (echo[1:-1] > echo[:-2]) & (echo[1:-1] >= echo[2:]) & (echo[1:-1] > max(0.1, 3 / count**0.5))
        )
        if len(tops) and height[tops].max() > 0.2:
            for share in (0.85, 1.0):
                lag = int(tops[height[tops] >= share * height[tops].max()][0])
                period = _refined(echo / (1 - np.arange(len(echo)) / count), lag)
                found += [period] if all(abs(period - other) > 0.02 * other for other in found) else []
    return found


def _refined(echo: Floats, lag: int) -> float:
    """A period need not be whole. Its later multiples fix it more finely."""
    period = float(lag)
    for multiple in (1, 2, 4, 8, 16):
        centre, slack = round(period * multiple), max(1, min(lag // 4, 2 + lag // 20)) * (multiple > 1)
        if centre + slack + 1 >= len(echo):
            break
        top = centre - slack + int(echo[centre - slack : centre + slack + 1].argmax())
        before, at, after = echo[top - 1 : top + 2]
        # The vertex of the parabola through the peak and its neighbours.
        between = (after - before) / (2 * (2 * at - before - after)) if at > max(before, after) else 0.0
        period = (top + float(between)) / multiple
    return max(float(round(period)) if abs(period - round(period)) < 0.07 else period, 2.0)
