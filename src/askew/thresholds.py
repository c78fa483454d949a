"""The one place where scores become flags."""

from typing import NamedTuple

import numpy as np

from askew.arrays import Floats

CEILING = 1e300
"""The score of an impossible value. Every other score is lower, and all are finite."""

FIT_FROM, FIT_TO = 0.2, 0.025  # The tail is fitted between these shares from the top, below the suspects.
SHAPE_DOUBT = 0.12  # How far a tail's shape may stray from the expected one, as a standard deviation.
LARGEST_GROUP = 0.12  # The greatest share of rows that can stand apart and still be called outliers.


def capped(scores: Floats) -> Floats:
    return np.clip(scores, -CEILING / 10, CEILING / 10)


def of_highest(scores: Floats, count: int) -> float:
    """The cut that the `count` highest scores, and any tied with them, lie above."""
    present = scores[~np.isnan(scores)]
    if not len(present):
        return np.inf
    rank = max(len(present) - count, 0)
    return float(np.nextafter(np.partition(present, rank)[rank], -np.inf))


class Tail(NamedTuple):
    """A generalised Pareto tail, which starts at a score that `share` of ordinary scores exceed."""

    start: float
    share: float
    scale: float
    shape: float
    evidence: float
    """The number of spacings behind the scale. Few make the tail wider, as in Student's t."""

    def cut(self, rate: float) -> float:
        """The score that ordinary scores exceed at this rate."""
        reach = self.evidence * np.expm1(np.log(self.share / rate) / self.evidence)
        with np.errstate(over="ignore"):
            return float(self.start + self.scale * (np.expm1(self.shape * reach) / self.shape if self.shape else reach))


def fit_tail(falling: Floats, shape: float = 0.0) -> Tail:
    """Fit at least two scores, sorted from the highest, from the spacings between them.

    `shape` is what to expect: 0 for an exponential tail, more for a heavier one. Enough scores overrule it.
    """
    count = len(falling)
    first = min(max(int(FIT_TO * count) + 1, 2 + (count >= 16)), count - 1)
    last = min(max(int(FIT_FROM * count), first + 12, first + 1), max(int(0.8 * count), first + 1))
    ranks = np.arange(first, last)
    spacings = (falling[first - 1 : last - 1] - falling[first:last]) * ranks
    depth = np.log(ranks / first)
    outer = depth < depth[-1] / 2
    if 0 < outer.sum() < len(ranks) and spacings[outer].any() and spacings[~outer].any():
        apart = depth[~outer].mean() - depth[outer].mean()
        seen = (np.log(spacings[outer].mean()) - np.log(spacings[~outer].mean())) / apart
        doubt = (1 / outer.sum() + 1 / (~outer).sum()) / apart**2
        shape += float(np.clip(seen - shape, -0.15, 0.5)) * SHAPE_DOUBT**2 / (SHAPE_DOUBT**2 + doubt)
    # A handful of tied scores does not show that there is no spread.
    scale = float(max(np.mean(spacings * np.exp(shape * depth)), abs(falling[first - 1]) / (len(ranks) + 1) ** 2))
    return Tail(float(falling[first - 1]), first / (count + 1), scale, shape, len(ranks))


def from_tail(scores: Floats, rate: float, shape: float = 0.0) -> float:
    """The cut that ordinary scores exceed at about `rate`.

    A group too large for the fit to pass under would fatten the tail and hide. So the rows above each wide gap are
    set aside in turn, and stay aside if all of them lie above the cut that the others give.
    """
    falling = np.sort(scores[~np.isnan(scores)])[::-1]
    if len(falling) < 3:
        return float(falling[0]) * (1 + 1e-6) if len(falling) else np.inf
    cut = fit_tail(falling, shape).cut(rate)
    sizes = np.arange(int(FIT_TO * len(falling)) + 2, int(LARGEST_GROUP * len(falling)) + 1)
    gaps = (falling[sizes - 1] - falling[sizes]) * sizes
    for size in sizes[np.argsort(gaps)[-2:]] if len(sizes) < 1_000 else sizes[np.argpartition(gaps, -2)[-2:]]:
        rest = fit_tail(falling[size:], shape)
        if falling[size - 1] > rest.cut(rate / 4) and falling[size - 1] - falling[size] > rest.scale * (1 + 12 / size):
            cut = min(cut, rest.cut(rate))
    # Scores that differ by rounding alone are ties.
    return cut + 1e-6 * abs(cut)
