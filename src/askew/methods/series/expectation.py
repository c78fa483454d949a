"""What each value of a series should have been."""

from dataclasses import dataclass

import numpy as np

from askew.arrays import Flags, Floats
from askew.kernels import rolling
from askew.methods.series.seasons import SAMPLE, TINY, WINSOR, Decomposition, Scale, decompose, interpolate

SIDE = 3  # Neighbours on each side that set the local level.
BAND = 3.0  # Half an expected range, in standard deviations.
MEAN_TO_SD, MEDIAN_TO_SD = 1.25, 1.48  # From the mean and the median absolute error of normal noise.
TYPICAL = 0.8  # The quantile of errors that counts as typical: above most ties, below the events.
SEASON_ERROR = 0.01  # A pattern learnt from other cycles is off by this share, even where there is no noise.
NOISE_WINDOW, LOCAL_TO_SD = 41, 1.3  # Slots that set the local noise; less than MEDIAN_TO_SD, so only bursts raise it.
TIES, FEWEST_STEPS = 4, 6  # Values that recur this often were rounded, to at most this fraction of their range.
STEEP, SHORTEST_HALF = 3, 9  # A trend that rises by this many errors in a half window this long may bend.


@dataclass(frozen=True)
class Expectation:
    """Arrays have one entry for each slot, and are in the scale in which noise is even."""

    scale: Scale
    parts: Decomposition
    gaps: Flags
    lower: Floats
    upper: Floats
    """The lower and the higher of the levels just before and just after. Between them lies no spike, even at a step."""
    noise: Floats

    @classmethod
    def of(cls, values: Floats, calendar: list[float], dither: bool = False) -> "Expectation":
        gaps = np.isnan(values)
        scale = Scale.fit(values[~gaps])
        parts = decompose(scale.forward(_dithered(values) if dither else values), calendar)
        side = min(SIDE, len(values) // 3)
        near = rolling.medians(parts.rest, side)
        # At the ends, the missing side is the other one carried on along its slope, or not at all.
        start = 2 * near[1 : side + 1] - near[np.arange(side + 1, 2 * side + 1).clip(max=len(near) - 1)]
        end = 2 * near[-side - 1 : -1] - near[(len(near) + np.arange(-2 * side - 1, -side - 1)).clip(0)]
        before, after = np.append(start, near[:-1]), np.append(near[1:], end)
        errors = np.abs(parts.rest - (before + after) / 2)
        seen = errors[~gaps]
        usual = MEAN_TO_SD * np.minimum(seen, WINSOR * np.sort(seen)[int(TYPICAL * len(seen))] or np.inf).mean() + TINY
        usual = max(usual, SEASON_ERROR * float(np.abs(parts.season).mean()))
        noise = np.maximum(LOCAL_TO_SD * rolling.level(interpolate(errors, gaps), NOISE_WINDOW), usual)
        return cls(scale, parts, gaps, np.minimum(before, after), np.maximum(before, after), noise)

    @property
    def excess(self) -> Floats:
        """How far each value lies outside its neighbours' levels, signed, in standard deviations of the noise."""
        rest = self.parts.rest
        return np.where(self.gaps, 0.0, (rest - rest.clip(self.lower, self.upper)) / self.noise)

    def local(self) -> Floats:
        """(3, slots): the expected value and the ends of its range, in the user's units."""
        middle = (self.lower + self.upper) / 2
        return self.in_units(middle, np.maximum(BAND * self.noise, self.upper - middle))

    def in_units(self, level: Floats, reach: Floats | float) -> Floats:
        return self.scale.back(self.parts.season + np.array([level, level - reach, level + reach]))


def _dithered(values: Floats) -> Floats:
    """Spread counts and coarse readings over their rounding interval, so that ties make no steps in a tail."""
    distinct = np.unique(values[:SAMPLE])
    distinct = distinct[~np.isnan(distinct)] / 2
    if not 1 < len(distinct) < min(len(values), SAMPLE) / TIES:
        return values
    step = 2 * min(np.diff(distinct).min(), (distinct[-1] - distinct[0]) / FEWEST_STEPS)
    return np.asarray(values + step * np.random.default_rng(0).uniform(-0.5, 0.5, len(values)))


def slow_level(values: Floats) -> Floats:
    """A running median over a sixth of the series, carried on to the ends along its slope."""
    half = min(max(len(values) // 12, 4), (len(values) - 1) // 2)
    level = rolling.level(values, 2 * half + 1)
    if len(values) > 4 * half + 1:
        _extend(values, level, half)
        _extend(values[::-1], level[::-1], half)
    return level


def _extend(values: Floats, level: Floats, half: int) -> None:
    """Fill in the start of `level`. A steep trend may bend, so there a narrower median follows it further."""
    noise = np.abs(values[half : 2 * half] - level[half : 2 * half]).mean()
    if half >= SHORTEST_HALF and abs(level[2 * half] - level[half]) > STEEP * noise:
        level[:half] = rolling.level(values[: 2 * half], half // 3 * 2 + 1)[:half]
        _extend(values, level, half // 3)
    else:
        level[:half] = 2 * level[half] - level[2 * half : half : -1]
