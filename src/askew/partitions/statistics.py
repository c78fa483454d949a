"""Exact statistics of columns that lie in many parts.

A sample brackets each wanted rank. A pass counts the values below each bracket and collects those inside it. Where
they are too many, a sample of them gives a narrower bracket for another pass; after a miss, the last bracket that held
is sampled again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from askew.arrays import Codes, Flags, Floats, Ints
from askew.kernels.quantiles import MARGIN, interpolate
from askew.kernels.runs import Runs
from askew.partitions.parts import Part, Parts
from askew.partitions.sampling import lowest

R = TypeVar("R")

COLLECTED = 6_000_000  # Values that one pass may collect, over all its brackets.
FEWEST_COLLECTED = 128  # For each bracket.

Values: TypeAlias = tuple[list[Floats], Codes | None]
"""Columns, and each row's group."""


@dataclass(frozen=True)
class Pooled:
    """Each statistic has an entry for every column and group, the groups of the first column first."""

    parts: Parts
    read: Callable[[Part], Values]
    sample: Values
    groups: int

    def _through(self, change: Callable[[Values], Values]) -> "Pooled":
        return replace(self, read=partial(_compose, change, self.read), sample=change(self.sample))

    def distances(self, centre: Floats) -> "Pooled":
        return self._through(partial(_distances, centre.reshape(-1, self.groups)))

    def within(self, low: Floats, high: Floats) -> "Pooled":
        return self._through(partial(_within, low.reshape(-1, self.groups), high.reshape(-1, self.groups)))

    def mean_distance(self, centre: Floats) -> Floats:
        return np.nan_to_num(self.distances(centre).moments()[1])

    def moments(self) -> tuple[Ints, Floats, Floats]:
        found = self.parts.fold("Measuring", partial(_compose, partial(_moments, self.groups), self.read), _pool)
        assert found is not None
        return found[0].astype(np.int64), found[1], found[2]

    def quantiles(self, shares: Sequence[float]) -> Floats:
        return self.select(shares, lambda counts: (counts - 1) * np.array(shares)[:, None])

    def select(self, shares: Sequence[float], places: Callable[[Ints], Floats]) -> Floats:
        """The values at the `places`, from 0, that are wanted of so many values. They lie near these `shares`."""
        shape = len(shares), len(self.sample[0]) * self.groups
        held = np.array([np.full(shape, -np.inf), np.full(shape, np.inf)])
        found, is_open = np.full(shape, np.nan), np.ones(shape, np.bool_)
        most = max(COLLECTED // found.size, FEWEST_COLLECTED)
        first = _tally(held, is_open, self.groups, self.sample, lambda count: np.zeros(count), 2**62)
        trial, turn = _narrowed(held, _Sorted(first), np.array(shares)[:, None]), 0
        while is_open.any():
            work = partial(_tally_part, self.read, trial, is_open, self.groups, turn := turn + 1, most)
            tally = self.parts.fold("Finding the quantiles", work, partial(_merge, most))
            assert tally is not None
            (present, below, to_low, inside, to_high), ordered = tally.counts, _Sorted(tally)
            place = places(present)
            ranks = np.array([np.floor(place), np.ceil(place)]).astype(np.int64)
            holds = (ranks[0] >= below) & (ranks[1] < to_high)
            is_inside = (ranks >= to_low) & (ranks < to_low + inside)
            ends = np.where(is_inside, ordered.at(ranks - to_low), np.where(ranks < to_low, *trial))
            settled = is_open & holds & ((inside <= most) | ~is_inside.any(axis=0))
            found[settled] = interpolate(ends[0][settled], ends[1][settled], place[settled] % 1)
            is_open = is_open & ~settled & (present > 0)
            held = np.where(holds, trial, held)
            trial = np.where(holds, _narrowed(held, ordered, ((place - to_low) / inside.clip(1)).clip(0, 1)), held)
        return found


def _compose(outer: Callable[[Values], R], read: Callable[[Part], Values], part: Part) -> R:
    return outer(read(part))


def _by_row(by_group: Floats, codes: Codes | None) -> Floats:
    return by_group if codes is None else by_group[codes]


@np.errstate(over="ignore")
def _distances(centres: Floats, values: Values) -> Values:
    columns, codes = values
    return [np.abs(column - _by_row(centre, codes)) for column, centre in zip(columns, centres, strict=True)], codes


def _within(lows: Floats, highs: Floats, values: Values) -> Values:
    columns, codes = values
    return [
        np.where((column < _by_row(low, codes)) | (column > _by_row(high, codes)), np.nan, column)
        for column, low, high in zip(columns, lows, highs, strict=True)
    ], codes


def _moments(groups: int, values: Values) -> Floats:
    """(3, entries): the count, mean and standard deviation."""
    columns, codes = values
    seen, dense = ([0], None) if codes is None else np.unique(codes, return_inverse=True)
    found, split = np.zeros((3, len(columns), groups)), Runs.splitter(None if dense is None else dense.astype(np.int32))
    for at, column in enumerate(columns):
        found[:, at, seen] = split(column).moments()
    return found.reshape(3, -1)


@np.errstate(over="ignore", invalid="ignore")
def _pool(parts: list[Floats]) -> Floats:
    """Chan, Golub and LeVeque's update, measured from one of the means and in units that cannot overflow."""
    count, mean, deviation = np.array(parts).transpose(1, 0, 2)
    total, origin = count.sum(axis=0), np.fmax.reduce(np.where(count > 0, mean, np.nan))
    away = np.where(count > 0, mean - origin, 0.0)
    shift = (away * (count / total.clip(1))).sum(axis=0)
    away = np.where(count > 0, away - shift, 0.0)
    unit = np.maximum(np.maximum(np.abs(away), deviation).max(axis=0), 1e-300)
    squares = ((count - 1).clip(0) * (deviation / unit) ** 2 + count * (away / unit) ** 2).sum(axis=0)
    return np.array([total, origin + shift, np.sqrt(squares / (total - 1).clip(1)) * unit])


class _Tally(NamedTuple):
    counts: Ints
    """(5, ranks, entries): the values present, below the bracket, up to its low end, inside, and up to its high end."""
    bracket: Codes
    value: Floats
    key: Floats


def _tally_part(
    read: Callable[[Part], Values], trial: Floats, is_open: Flags, groups: int, turn: int, most: int, part: Part
) -> _Tally:
    return _tally(trial, is_open, groups, read(part), partial(part.keys, 2**32 + turn), most)


def _tally(
    trial: Floats, is_open: Flags, groups: int, values: Values, keys: Callable[[int], Floats], most: int
) -> _Tally:
    columns, codes = values
    counts, brackets, inner = np.zeros((5, *is_open.shape), np.int64), [np.empty(0, np.int32)], [np.empty(0)]
    for rank, at in np.ndindex(len(is_open), len(columns)):
        if not is_open[rank, entries := slice(at * groups, (at + 1) * groups)].any():
            continue
        column, (low, high) = columns[at], (_by_row(end, codes) for end in trial[:, rank, entries])
        inside = (column > low) & (column < high)
        for count, which in zip(
            counts, (column == column, column < low, column <= low, inside, column <= high), strict=True
        ):
            count[rank, entries] = (
                np.count_nonzero(which) if codes is None else np.bincount(codes[which], minlength=groups)
            )
        group = np.zeros(np.count_nonzero(inside), np.int32) if codes is None else codes[inside]
        wanted = is_open[rank, entries][group]
        brackets.append(group[wanted] + np.int32((rank * len(columns) + at) * groups))
        inner.append(column[inside][wanted])
    return _merge(
        most, [_Tally(counts, bracket := np.concatenate(brackets), np.concatenate(inner), keys(len(bracket)))]
    )


def _merge(most: int, tallies: list[_Tally]) -> _Tally:
    counts, *collected = zip(*tallies, strict=True)
    bracket, value, key = map(np.concatenate, collected)
    kept = lowest(key, most, bracket) if (total := np.sum(counts, axis=0))[3].max() > most else slice(None)
    return _Tally(total, bracket[kept], value[kept], key[kept])


class _Sorted:
    """The values collected in each bracket."""

    def __init__(self, tally: _Tally) -> None:
        shape = tally.counts.shape[1:]
        self.sizes = np.bincount(tally.bracket, minlength=tally.counts[0].size).reshape(shape)
        self._starts = np.cumsum(self.sizes).reshape(shape) - self.sizes
        self._values = np.append(Runs.splitter(tally.bracket)(tally.value).sorted() if len(tally.value) else [], np.nan)

    def at(self, ranks: Ints) -> Floats:
        return np.asarray(self._values.take(self._starts + ranks, mode="clip"))


def _narrowed(held: Floats, drawn: _Sorted, share: Floats) -> Floats:
    """Brackets inside those that are known to hold, about the given share of the way through."""
    reach = MARGIN * np.sqrt(drawn.sizes * share * (1 - share)) + 2
    ranks = np.floor([drawn.sizes * share - reach, drawn.sizes * share + reach]).astype(np.int64)
    return np.where((ranks >= 0) & (ranks < drawn.sizes), drawn.at(ranks), held)
