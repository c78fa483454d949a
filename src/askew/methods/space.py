"""Rows as points: scaled, in a canonical order of columns, and with their gaps filled."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from askew.arrays import Floats, Ints
from askew.kernels import threads
from askew.kernels.columns import mean_and_deviation
from askew.kernels.neighbours import Index
from askew.kernels.quantiles import quantiles
from askew.table.table import Table

FAR = 1e140  # Scaled values are clipped here, so that squared distances stay finite.
DONORS = 1_024  # More fill a gap more closely, and more slowly.
WILD = 100  # A value this many 5-to-95% ranges out would flatten the rest of its column if it set the scale.


@dataclass(frozen=True)
class Space:
    order: Ints
    """The table's column behind each axis."""
    centre: Floats
    scale: Floats
    donors: Floats
    """Complete points. A gap takes the median of the few nearest, so that it is never why a row is odd."""

    @classmethod
    def fit(cls, table: Table, scale: bool = True) -> tuple["Space", Floats]:
        """The space of a table whose every row has a number, and the table's points in it."""
        order = np.array(table.canonical_order())
        centre, unit = np.zeros(len(order)), np.ones(len(order))
        if scale:
            cost = table.rows * len(order)
            centre, unit = np.array(threads.each(lambda at: _standard(table.numbers[at]), order.tolist(), cost)).T
        space = cls(order, centre, unit, np.empty((0, len(order))))
        points = space.with_gaps(table)
        if not np.isnan(points.sum()):
            return replace(space, donors=points[:: len(points) // DONORS + 1].copy()), points
        space = replace(space, donors=_donors(points))
        return space, space.fill(points)

    def with_gaps(self, table: Table) -> Floats:
        points = np.empty((table.rows, len(self.order)))
        plain = not self.centre.any() and (self.scale == 1).all()

        def copy(start: int, stop: int) -> None:
            for axis, at in enumerate(self.order):
                part = table.numbers[at][start:stop]
                with np.errstate(over="ignore"):
                    part = part if plain else (part - self.centre[axis]) / self.scale[axis]
                points[start:stop, axis] = part.clip(-FAR, FAR)

        threads.spans(copy, table.rows, max(4096, 120_000 // len(self.order)))
        return points

    def points(self, table: Table) -> Floats:
        return self.fill(self.with_gaps(table))

    @cached_property
    def _index(self) -> Index:
        return Index(self.donors)

    def fill(self, points: Floats) -> Floats:
        if np.isnan(points.sum()):
            rows = np.flatnonzero(np.isnan(points).any(axis=1))
            part = points[rows]
            near = self._index.nearest(min(5, (len(self.donors) - 1) | 1, len(self.donors)), part).row
            row, axis = np.nonzero(np.isnan(part))
            points[rows[row], axis] = np.median(self.donors[near[row], axis[:, None]], axis=1)
        return points


def _standard(values: Floats) -> tuple[float, float]:
    """The mean and standard deviation, as scikit-learn's StandardScaler has them, of all but wild values."""
    low, high = quantiles(values, [share := min(max(0.05, 1 / max(len(values) - 1, 1)), 0.34), 1 - share]).tolist()
    if high > low:
        reach = WILD * (high - low)
        values = np.where((values < low - reach) | (values > high + reach), np.nan, values)
    count, mean, deviation = mean_and_deviation(values)
    return (mean if count else 0.0), deviation * (1 - 1 / count) ** 0.5 if deviation > 0 else 1.0


def _donors(points: Floats) -> Floats:
    sums = points.sum(axis=1)
    complete = np.flatnonzero(~np.isnan(sums))
    if len(complete) < min(20, len(points) / 2):
        medians = np.nan_to_num([quantiles(column, [0.5])[0] for column in points.T])
        points = np.where(np.isnan(points), medians, points)
        sums, complete = points.sum(axis=1), np.arange(len(points))
    # Evenly spaced along a sort, so that the order of the rows does not matter.
    return points[complete[np.argsort(sums[complete], kind="stable")[:: len(complete) // DONORS + 1]]]
