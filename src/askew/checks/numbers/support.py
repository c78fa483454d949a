"""The values that a column can take. One outside them is evidence, though never enough alone."""

from dataclasses import dataclass

import numpy as np

from askew.arrays import Flags, Floats, Ints

NEARLY_ALL = 0.98
FEWEST = 50  # Values.
FINEST = 3  # Decimal places.


@dataclass(frozen=True)
class Support:
    grid: Floats
    """10 to the number of decimal places; 0 where there is no such limit."""
    positive: Flags
    """Whether values are never below zero."""

    @classmethod
    def fit(cls, values: Floats) -> "Support":
        values = values[:, :: values.shape[1] // 2048 + 1]
        present = (~np.isnan(values)).sum(axis=1, keepdims=True)
        allowed = np.where(present >= FEWEST, present * (1 - NEARLY_ALL), -1)
        grid = np.zeros(present.shape)
        for places in range(FINEST, -1, -1):
            grid[_off(values, 10.0**places).sum(axis=1, keepdims=True) <= allowed] = 10.0**places
        return cls(grid, (values < 0).sum(axis=1, keepdims=True) <= allowed / 4)

    def excludes(self, values: Floats, columns: Ints) -> Flags:
        """For single cells, each with its column."""
        return np.asarray(_off(values, self.grid[columns, 0]) | (self.positive[columns, 0] & (values < 0)))


def _off(values: Floats, grid: Floats | float) -> Flags:
    scaled = values.clip(-1e15, 1e15) * grid
    return np.asarray(np.abs(scaled - np.rint(scaled)) > 1e-4 + 1e-7 * np.abs(scaled))
