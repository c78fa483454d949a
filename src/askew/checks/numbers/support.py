"""The values that a column can take. One outside them is evidence, though never enough alone."""

from dataclasses import dataclass

import numpy as np

from askew.arrays import Flags, Floats, Ints, thinned

NEARLY_ALL = 0.98  # The share of values that must keep to a rule. The others may be the errors that it is to find.
SIGN_STRICTNESS = 4  # A sign allows this many times fewer exceptions, since a thin tail can cross zero.
FEWEST, SAMPLE = 50, 2048  # Fewer values can keep to a rule by chance, and more only take time.
FEW_STRAYS, STRAY_SHARE, RECURRING = 8, 0.01, 2  # Mistakes off a grid are so few, plus this share, and recur less.
FEWEST_SMALL, JOINED = 5, 1.25  # So many small values have an extra place by rule, if the next is within this ratio.
FEWEST_COUNTS = 5  # So many whole numbers, none of them negative, are taken for counts.
FINEST = 3  # Decimal places. Finer values are computed, not typed.
SLACK, RELATIVE_SLACK = 1e-4, 1e-7  # How far off the grid single precision can put a value.


@dataclass(frozen=True)
class Support:
    grid: Floats
    """10 to the number of decimal places; 0 where there is no such limit."""
    positive: Flags
    """Whether values are never below zero."""

    @classmethod
    def fit(cls, values: Floats) -> "Support":
        every, values = values, thinned(values, SAMPLE)
        present = (~np.isnan(values)).sum(axis=1, keepdims=True)
        allowed = np.where(present >= FEWEST, present * (1 - NEARLY_ALL), -1)
        grid = np.zeros(present.shape)
        for places in range(FINEST, -1, -1):
            grid[_off(values, 10.0**places).sum(axis=1, keepdims=True) <= allowed] = 10.0**places
        for at in np.flatnonzero(grid):
            is_off = _off(every[at], grid[at, 0])
            if _is_finer(every[at, is_off], every.shape[1]) or _keeps_digits(np.abs(every[at]), is_off):
                grid[at] = 0.0
        negative = (values < 0).sum(axis=1, keepdims=True)
        is_count = (negative == 0) & (present >= FEWEST_COUNTS) & ~_off(values, 1.0).any(axis=1, keepdims=True)
        return cls(grid, (negative <= allowed / SIGN_STRICTNESS) | is_count)

    def excludes(self, values: Floats, columns: Ints) -> Flags:
        """For single cells, each with its column."""
        return np.asarray(_off(values, self.grid[columns, 0]) | (self.positive[columns, 0] & (values < 0)))


def _is_finer(strays: Floats, rows: int) -> bool:
    """Whether the values off a grid are too many, or recur too often, to be mistakes."""
    is_recurring = len(strays) > max(FEW_STRAYS, RECURRING * len(np.unique(strays)))
    return is_recurring or len(strays) > FEW_STRAYS + STRAY_SHARE * rows


def _keeps_digits(sizes: Floats, is_off: Flags) -> bool:
    """Whether the values off a grid are simply the smallest, as 0.692 is among others with three significant digits."""
    if is_off.sum() < FEWEST_SMALL:
        return False
    largest = sizes[is_off].max()
    is_joined = ((sizes > largest) & (sizes < JOINED * largest)).any()
    return bool(is_joined and is_off[(sizes > 0) & (sizes <= largest)].mean() >= 0.5)


def _off(values: Floats, grid: Floats | float) -> Flags:
    scaled = values.clip(-1e15, 1e15) * grid
    return np.asarray(np.abs(scaled - np.rint(scaled)) > SLACK + RELATIVE_SLACK * np.abs(scaled))
