"""Statistics of one column within each of its groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from askew.arrays import Codes, Floats, Ints
from askew.kernels import columns, quantiles
from askew.kernels.jit import kernel


def group_order(codes: Codes, groups: int) -> tuple[Ints, Ints]:
    """The rows sorted stably by group, and where each group starts, followed by the number of rows."""
    starts = np.append(0, np.cumsum(np.bincount(codes, minlength=groups)))
    order = np.empty(len(codes), np.int64)
    _scatter(np.array(codes, np.int32), starts.copy(), order)
    return order, starts


@kernel
def _scatter(codes: Codes, places: Ints, order: Ints) -> None:
    for row in range(len(codes)):
        order[places[codes[row]]] = row
        places[codes[row]] += 1


class Statistics(Protocol):
    """What a fence is made from. Every statistic leaves out NaN, and has one entry a group."""

    def quantiles(self, shares: Sequence[float]) -> Floats: ...

    def moments(self) -> tuple[Ints, Floats, Floats]: ...

    def distances(self, centre: Floats) -> "Statistics": ...

    def mean_distance(self, centre: Floats) -> Floats: ...

    def within(self, low: Floats, high: Floats) -> "Statistics": ...


@dataclass(frozen=True)
class Runs:
    """A column with each group's values side by side."""

    values: Floats
    starts: Ints

    @staticmethod
    def splitter(codes: Codes | None) -> Callable[[Floats], "Runs"]:
        """A function that arranges columns by these groups, none of which may be empty."""
        if codes is None:
            return lambda values: Runs(values, np.array([0, len(values)]))
        order, starts = group_order(codes, 0)
        return lambda values: Runs(values.take(order), starts)

    def spread_out(self, by_group: Floats) -> Floats:
        return by_group if len(by_group) == 1 else np.repeat(by_group, np.diff(self.starts))

    def _total(self, values: Floats) -> Floats:
        return np.add.reduceat(np.where(np.isnan(values), 0.0, values), self.starts[:-1])

    @cached_property
    def counts(self) -> Ints:
        return np.add.reduceat(~np.isnan(self.values), self.starts[:-1], dtype=np.int64)

    def sorted(self) -> Floats:
        """The values sorted within each group, NaN last. Groups of one size are sorted in one call."""
        ordered, sizes = self.values.copy(), np.diff(self.starts)
        for size in np.unique(sizes):
            cells = self.starts[:-1][sizes == size, None] + np.arange(size)
            ordered[cells] = np.sort(ordered[cells], axis=1)
        return ordered

    def quantiles(self, shares: Sequence[float]) -> Floats:
        """Shape (shares, groups)."""
        if len(self.starts) == 2:
            return quantiles.quantiles(self.values, shares)[:, None]
        return quantiles.of_sorted(self.sorted(), self.starts[:-1], self.counts, np.array(shares)[:, None])

    def moments(self) -> tuple[Ints, Floats, Floats]:
        """The count, mean and sample standard deviation."""
        if len(self.starts) == 2:
            count, mean, deviation = columns.mean_and_deviation(self.values)
            return np.array([count]), np.array([mean]), np.array([deviation])
        low, high = (
            np.fmin.reduceat(self.values, self.starts[:-1]),
            np.fmax.reduceat(self.values, self.starts[:-1]),
        )
        middle, unit = low / 2 + high / 2, np.where(high > low, high / 2 - low / 2, 1.0)
        scaled = (self.values - self.spread_out(middle)) / self.spread_out(unit)
        means = self._total(scaled) / np.maximum(self.counts, 1)
        squares = self._total((scaled - self.spread_out(means)) ** 2)
        return self.counts, middle + means * unit, np.sqrt(squares / np.maximum(self.counts - 1, 1)) * unit

    def distances(self, centre: Floats) -> "Runs":
        return Runs(np.abs(self.values - self.spread_out(centre)), self.starts)

    def within(self, low: Floats, high: Floats) -> "Runs":
        outside = (self.values < self.spread_out(low)) | (self.values > self.spread_out(high))
        return Runs(np.where(outside, np.nan, self.values), self.starts) if outside.any() else self

    def mean_distance(self, centre: Floats) -> Floats:
        return self._total(self.distances(centre).values / self.spread_out(np.maximum(self.counts, 1.0)))
