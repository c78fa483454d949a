"""Statistics over sliding windows and cycles."""

import numpy as np

from askew.arrays import Flags, Floats, Ints
from askew.kernels.jit import kernel


def medians(values: Floats, window: int) -> Floats:
    """The median of each run of `window` values, which have no gaps."""
    found = np.empty(len(values) - window + 1)
    _medians(np.array(values, np.float64), np.sort(values[:window]), found)
    return found


@kernel
def _medians(values: Floats, ordered: Floats, found: Floats) -> None:
    """Each step slides the new value from the old one's place to its own."""
    size = len(ordered)
    for start in range(len(found)):
        found[start] = ordered[(size - 1) // 2] / 2 + ordered[size // 2] / 2
        if start + 1 < len(found):
            old, new, at, stop = values[start], values[start + size], 0, size - 1
            while at < stop:
                at, stop = ((at + stop) // 2 + 1, stop) if ordered[(at + stop) // 2] < old else (at, (at + stop) // 2)
            while at + 1 < size and ordered[at + 1] < new:
                ordered[at] = ordered[at + 1]
                at += 1
            while at > 0 and ordered[at - 1] > new:
                ordered[at] = ordered[at - 1]
                at -= 1
            ordered[at] = new


def means(values: Floats, window: int) -> Floats:
    found = np.empty(len(values) - window + 1)
    _means(np.array(values, np.float64), window, found)
    return found


def centred_means(values: Floats, window: int) -> Floats:
    """The same as `centred` of `means`, in one pass."""
    found = np.empty(len(values))
    _means(np.array(values, np.float64), window, found)
    return found


@kernel
def _means(values: Floats, window: int, found: Floats) -> None:
    """The means go in the middle of `found`, whose ends repeat the first and the last."""
    count, ahead, behind = len(values) - window + 1, 0.0, 0.0
    before = (len(found) - count) // 2
    for at in range(window - 1):
        ahead += values[at]
    for start in range(count):
        ahead += values[start + window - 1]
        found[before + start] = (ahead - behind) / window
        behind += values[start]
    for at in range(before):
        found[at] = found[before]
    for at in range(before + count, len(found)):
        found[at] = found[before + count - 1]


@kernel
def sum_range(values: Floats, window: int) -> tuple[float, float]:
    """The lowest and the highest sum of a run of `window` values."""
    total, lowest, highest = 0.0, np.inf, -np.inf
    for at in range(len(values)):
        total += values[at] - (values[at - window] if at >= window else 0.0)
        if at >= window - 1:
            lowest, highest = min(lowest, total), max(highest, total)
    return lowest, highest


@kernel
def capped_mean(values: Floats, limit: float) -> float:
    """The mean size of the values, each counted as at most `limit`. NaN is left out."""
    total, count = 0.0, 0
    for value in values:
        if value == value:
            total, count = total + min(abs(value), limit), count + 1
    return total / max(count, 1)


def centred(by_start: Floats, length: int) -> Floats:
    """A statistic of each window, moved to the window's middle. The ends repeat the first and the last."""
    before = (length - len(by_start)) // 2
    found = np.empty(length)
    found[:before], found[before : before + len(by_start)], found[before + len(by_start) :] = (
        by_start[0],
        by_start,
        by_start[-1],
    )
    return found


def level(values: Floats, window: int) -> Floats:
    """A centred running median. A wide one is taken over every few values, so that time stays linear."""
    step = window // 128 + 1
    if step == 1:
        return centred(medians(values, min(window | 1, len(values))), len(values))
    some = values[::step]
    return np.interp(np.arange(len(values)), np.arange(len(some)) * step, level(some, min(window // step, 127)))


def other_cycles(values: Floats, period: float, cycles: int) -> Floats:
    """For each place, the median at the same phase of the nearest `cycles` other cycles. NaN is left out, or 0."""
    found = np.empty(len(values))
    _other_cycles(np.array(values, np.float64), float(period), np.empty(cycles + 1), found)
    return found


@kernel
def _other_cycles(values: Floats, period: float, ordered: Floats, found: Floats) -> None:
    for place in range(len(values)):
        count = 0
        for turn in range(2, 4 * len(ordered)):
            other = place + (turn // 2) * period * (1 if turn % 2 else -1)
            if count + 1 < len(ordered) and 0 <= other <= len(values) - 1:
                left = int(other)
                value = (
                    values[left] if other == left else values[left] + (other - left) * (values[left + 1] - values[left])
                )
                if value == value:
                    for at in range(count):
                        ordered[at], value = min(ordered[at], value), max(ordered[at], value)
                    ordered[count] = value
                    count += 1
        found[place] = ordered[(count - 1) // 2] / 2 + ordered[count // 2] / 2 if count else 0.0


def peaks(scores: Floats, apart: int, most: int) -> Ints:
    """The places of the highest scores, highest first, each more than `apart` from every higher one."""
    scores, found = np.array(scores, np.float64), np.empty(len(scores) // 2 + 1, np.int64)
    tops = found[: _tops(scores, found)]
    order = tops[(-scores[tops]).argsort(kind="stable")]
    return found[: _peaks(order, apart, np.zeros(len(scores), np.bool_), found[:most])]


@kernel
def _tops(scores: Floats, found: Ints) -> int:
    """The places that are higher than the one before, and no lower than the one after."""
    count, before = 0, -np.inf
    for place in range(len(scores)):
        if scores[place] > before and (place + 1 == len(scores) or scores[place] >= scores[place + 1]):
            found[count] = place
            count += 1
        before = scores[place]
    return count


@kernel
def _peaks(order: Ints, apart: int, taken: Flags, found: Ints) -> int:
    count = 0
    for place in order:
        if count < len(found) and not taken[place]:
            found[count] = place
            count += 1
            for near in range(max(place - apart, 0), min(place + apart + 1, len(taken))):
                taken[near] = True
    return count
