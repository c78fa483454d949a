"""What each value of a series should have been."""

from dataclasses import dataclass

import numpy as np

from askew.arrays import Flags, Floats
from askew.kernels import rolling
from askew.methods.series.seasons import Parts, Scale, bridge, decompose

SIDE = 3  # Neighbours on each side that set the local level.
BAND = 3.0  # Half an expected range, in standard deviations.


@dataclass(frozen=True)
class Expectation:
    """Arrays have one entry for each slot, and are in the scale in which noise is even."""

    scale: Scale
    parts: Parts
    gaps: Flags
    lower: Floats
    upper: Floats
    """The lower and the higher of the levels just before and just after. Between them lies no spike, even at a step."""
    noise: Floats

    @classmethod
    def of(cls, values: Floats, calendar: list[float], dither: bool = False) -> "Expectation":
        gaps = np.isnan(values)
        scale = Scale.fit(values[~gaps])
        parts = decompose(scale.forward(_unrounded(values) if dither else values), calendar)
        side = min(SIDE, len(values) // 3)
        near = rolling.medians(parts.rest, side)
        # At the ends, the missing side is the other one carried on along its slope, or not at all.
        before = np.concatenate(
            [2 * near[1 : side + 1] - near[np.arange(side + 1, 2 * side + 1).clip(max=len(near) - 1)], near[:-1]]
        )
        after = np.concatenate(
            [near[1:], 2 * near[-side - 1 : -1] - near[(len(near) + np.arange(-2 * side - 1, -side - 1)).clip(0)]]
        )
        errors = np.abs(parts.rest - (before + after) / 2)
        seen = errors[~gaps]
        usual = 1.25 * np.minimum(seen, 4 * np.sort(seen)[int(0.8 * len(seen))] or np.inf).mean() + 1e-12
        # A pattern learnt from other cycles is never exact, even where there is no noise.
        usual = max(usual, 0.01 * float(np.abs(parts.season).mean()))
        noise = np.maximum(1.3 * rolling.level(bridge(errors, gaps), 41), usual)
        return cls(scale, parts, gaps, np.minimum(before, after), np.maximum(before, after), noise)

    @property
    def excess(self) -> Floats:
        """How far each value lies outside its neighbours' levels, signed, in standard deviations of the noise."""
        rest = self.parts.rest
        return np.where(self.gaps, 0.0, (rest - rest.clip(self.lower, self.upper)) / self.noise)

    def local(self) -> Floats:
        """(3, slots): the expected value and the ends of its range, in the user's units."""
        middle = (self.lower + self.upper) / 2
        reach = np.maximum(BAND * self.noise, self.upper - middle)
        return self.in_units(middle, reach)

    def in_units(self, level: Floats, reach: Floats | float) -> Floats:
        return self.scale.back(self.parts.season + np.array([level, level - reach, level + reach]))


def _unrounded(values: Floats) -> Floats:
    """Counts and coarse readings spread over the interval that was rounded to them, so that ties make no steps in a
    tail."""
    distinct = np.unique(values[:20_000])
    distinct = distinct[~np.isnan(distinct)] / 2
    if not 1 < len(distinct) < min(len(values), 20_000) / 4:
        return values
    step = 2 * min(np.diff(distinct).min(), (distinct[-1] - distinct[0]) / 6)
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
    if half >= 9 and abs(level[2 * half] - level[half]) > 3 * noise:
        level[:half] = rolling.level(values[: 2 * half], half // 3 * 2 + 1)[:half]
        _extend(values, level, half // 3)
    else:
        level[:half] = 2 * level[half] - level[2 * half : half : -1]
