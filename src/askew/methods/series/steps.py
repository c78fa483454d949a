"""Series whose level says nothing, and whose steps do: running totals, and prices that wander."""

from dataclasses import dataclass

import numpy as np

from askew.arrays import Floats
from askew.kernels import rolling
from askew.methods.series.seasons import HUGE, SAMPLE, WINSOR

FEWEST_STEPS, FEWEST_TO_WANDER = 20, 100  # Fewer cannot show that a series only rises, or that it wanders.
MOST_FALLS, LEAST_RISES = 0.02, 0.2  # A total falls only at a reset or a correction, and is not mostly at rest.
REBOUND = 1.1  # Noise on a trend is taken back at the next step, so adjacent steps differ this much more than others.
STRAIGHT = 0.001  # Steps that differ by less than this share make a line, and differ only by rounding.
NEAR_LAG, FAR_LAG, LAGS_PER_SERIES = 8, 256, 8  # Lags at which a walk is tested. The far one must fit several times.
NEAR_GROWTH, FAR_GROWTH = (0.72, 1.35), (0.45, 2.5)  # A walk moves by the root of the lag, times a factor in these.
NEXT_GROWTH = (0.85, 1.18)  # Likewise over two steps, in which a smooth curve moves further, and noise less far.
DOUBLING_LAGS, LAGS_TO_COMPARE = (8, 16, 32, 64, 128, 256, 512), 50  # Each is used if it fits this many times.
LEAST_GROWTH = 1.15  # A walk moves 1.41 times as far in twice the time. A series with a cycle comes back.
NARROW = 1.5  # Within this ratio of highest to lowest, percentages and differences are much the same.
LONGEST_BREAK = 5  # In usual intervals. The step over a longer gap is many steps, and is not judged.
COMES_BACK = 0.8  # The same test at the far lag, which fits too few times for so strict a limit.
MOST_TIES = 0.5  # A series that rests for more of its steps than this is a setting, not a walk.


@dataclass(frozen=True)
class Steps:
    """Each value's change from the one before. The first value, and the first after a gap, have none."""

    sizes: Floats
    before: Floats
    is_ratio: bool
    """Whether the sizes are logarithmic returns, not differences."""

    @classmethod
    def of(cls, values: Floats) -> "Steps | None":
        """None for a series that is better judged by its level."""
        present = np.flatnonzero(~np.isnan(values))
        seen = values[present]
        if len(seen) <= FEWEST_STEPS or np.abs(seen).max() > HUGE:
            return None
        is_total, is_ratio = _is_total(np.diff(seen)), False
        if not is_total:
            is_ratio = _moves_by_shares(seen)
            if not _wanders(np.log(seen[-SAMPLE:]) if is_ratio else seen[-SAMPLE:]):
                return None
        before = np.append(np.nan, values[:-1])
        if not is_total or np.count_nonzero(np.diff(present) == 1) < FEWEST_STEPS:
            # A market's weekend is one step, but a meter runs on through a gap.
            apart = np.diff(present)
            before[present[1:]] = np.where(apart <= LONGEST_BREAK * np.median(apart), seen[:-1], np.nan)
        return cls(np.log(values) - np.log(before) if is_ratio else values - before, before, is_ratio)

    def reached(self, sizes: Floats) -> Floats:
        """The values to which steps of these sizes would have led."""
        with np.errstate(over="ignore"):
            return self.before * np.exp(sizes) if self.is_ratio else self.before + sizes

    def taken(self, values: Floats) -> Floats:
        """The steps that would have led to these values, as people tell them: differences, or percentages."""
        found = 100 * (values / self.before - 1) if self.is_ratio else values - self.before
        return np.where(np.isnan(self.before), 0.0, found)


def _is_total(steps: Floats) -> bool:
    if np.count_nonzero(steps < 0) > MOST_FALLS * len(steps) or np.count_nonzero(steps > 0) < LEAST_RISES * len(steps):
        return False
    is_straight = np.median(np.abs(np.diff(steps))) < STRAIGHT * np.median(steps)
    return not is_straight and _movement(steps, 1) < REBOUND * _movement(steps, 2)


def _moves_by_shares(values: Floats) -> bool:
    """Whether percentages suit the steps: the level varies too little to tell, or they are larger where it is."""
    if values.min() <= 0 or values.max() < NARROW * values.min():
        return bool(values.min() > 0)
    levels = (values[1:] + values[:-1]) / 2
    sizes = np.abs(values[1:] - values[:-1])
    # Whichever is the more even has the smaller mean against its geometric mean.
    return bool(np.log((sizes / levels).mean()) + np.log(levels).mean() < np.log(sizes.mean()))


def _wanders(values: Floats) -> bool:
    if len(values) < FEWEST_TO_WANDER or np.count_nonzero(values[1:] == values[:-1]) > MOST_TIES * len(values):
        return False
    step, far = _movement(values, 1), min(FAR_LAG, len(values) // LAGS_PER_SERIES)
    grows = all(
        low * step < _movement(values, lag) / lag**0.5 < high * step
        for lag, (low, high) in ((2, NEXT_GROWTH), (NEAR_LAG, NEAR_GROWTH), (far // 2, FAR_GROWTH), (far, FAR_GROWTH))
    )
    if not grows or _movement(values, far) < COMES_BACK * _movement(values, far // 2):
        return False
    moves = np.array([_movement(values, lag) for lag in DOUBLING_LAGS if lag * LAGS_TO_COMPARE <= len(values)])
    return bool((moves[1:] > LEAST_GROWTH * moves[:-1]).all())


def _movement(values: Floats, lag: int) -> float:
    """The typical change over a lag."""
    changes = values[lag:] - values[:-lag]
    return rolling.capped_mean(changes, WINSOR * rolling.capped_mean(changes, np.inf))
