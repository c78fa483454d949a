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
    sums = np.concatenate([[0.0], np.cumsum(values)])
    return np.asarray((sums[window:] - sums[:-window]) / window)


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
    found = np.empty(most, np.int64)
    tops = np.flatnonzero((scores >= np.append(scores[1:], -np.inf)) & (scores > np.append(-np.inf, scores[:-1])))
    return found[
        : _peaks(tops[np.argsort(-scores[tops], kind="stable")], apart, np.zeros(len(scores), np.bool_), found)
    ]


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
