"""Add up a log's rows. Only the intervals that hold a row take memory."""

from dataclasses import dataclass

import numpy as np

from askew.arrays import Array, Floats, Ints, expect
from askew.methods.series.seasons import HUGE
from askew.table.intervals import Interval
from askew.table.table import Table
from askew.table.times import Times

NO_TOTAL = -1
FEWEST_SLOTS, SLOTS_PER_ROW = 1_000, 10  # Empty intervals are filled in as zeros up to the sum of these.


@dataclass(frozen=True)
class Totals:
    """One entry for each group and interval that has rows, in the order of groups and then of time."""

    group: Ints
    interval: Floats
    offset: Floats
    """How far the local clock is ahead of UTC."""
    sums: Floats
    """(1 + amounts, entries): the number of rows, and then the sum of each amount. NaN where it has no value."""

    @classmethod
    def of(cls, table: Table, times: Times, groups: Array, every: Interval) -> tuple["Totals", Ints]:
        """Also gives each row's entry, or NO_TOTAL for a row with no time."""
        values = np.array([np.ones(table.rows), *table.numbers]).clip(-HUGE, HUGE)
        return cls(groups.astype(np.int64), every.numbers(times), times.wall - times.instant, values)._merged()

    def _merged(self) -> tuple["Totals", Ints]:
        """With the entries of one group and interval added up; and where each went."""
        order = np.lexsort((self.interval, self.group))
        order = order[~np.isnan(self.interval[order])]
        is_first = (np.diff(self.group[order], prepend=-1) != 0) | (np.diff(self.interval[order], prepend=np.nan) != 0)
        starts, entry = np.flatnonzero(is_first), np.full(len(self.group), NO_TOTAL)
        entry[order] = np.cumsum(is_first) - 1
        values, first = self.sums[:, order], self.take(order[starts])
        is_known = np.logical_or.reduceat(~np.isnan(values), starts, axis=1)
        sums = np.where(is_known, np.add.reduceat(np.nan_to_num(values), starts, axis=1), np.nan)
        return Totals(first.group, first.interval, first.offset, sums), entry

    def plus(self, other: "Totals") -> tuple["Totals", Ints]:
        """Also gives where each of these entries lies in the sum."""
        parts = (
            np.hstack([mine, theirs]) for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
        )
        joined, entry = Totals(*parts)._merged()
        return joined, entry[: len(self.group)]

    @property
    def count(self) -> Floats:
        return np.asarray(self.sums[0])

    def take(self, entries: Array | slice) -> "Totals":
        return Totals(self.group[entries], self.interval[entries], self.offset[entries], self.sums[:, entries])

    def of_group(self, group: int) -> slice:
        return slice(*np.searchsorted(self.group, [group, group + 1]).tolist())

    def as_series(self, names: tuple[str, ...], every: Interval, like: Times) -> tuple[Table, Ints]:
        """One group's totals as a series, with zeros where it has no rows; and each entry's row in that."""
        numbers = self.interval
        if numbers[-1] - numbers[0] < FEWEST_SLOTS + SLOTS_PER_ROW * self.count.sum():
            numbers = np.arange(numbers[0], numbers[-1] + 1)
        rows, values = np.searchsorted(numbers, self.interval), np.zeros((len(names), len(numbers)))
        values[:, rows] = self.sums
        offsets = self.offset[np.searchsorted(self.interval, numbers, "right") - 1]
        times = every.starts(numbers, offsets, like)
        return Table(len(numbers), names, values, times=times, stated=frozenset(names)), rows

    def audit(self, groups: int, columns: int) -> None:
        entries = len(self.group)
        expect(self.group, entries, below=groups)
        expect(np.array([self.interval, self.offset, self.count]), 3, entries)
        expect(self.sums, columns, entries, finite=False)
