"""How high a score may be expected in a batch of a given size."""

import math
from typing import NamedTuple, Self

import numpy as np

from askew import thresholds
from askew.arrays import Floats
from askew.baselines.batches import FEWEST_SUMMED

CHANCE = 0.001  # The share of honest batches that may have a score too extreme.
TIMES_THE_HIGHEST = 1.6  # A classic score is extreme only from this many times the mean of the ten highest.


class Tail(NamedTuple):
    """The ten highest scores of the fitted rows, taken to fall off exponentially. Classic scores are in logs."""

    mean: float
    scale: float
    rows: int

    @classmethod
    def of(cls, scores: Floats, is_surprise: bool) -> Self | None:
        if len(scores := _measurable(scores)) <= FEWEST_SUMMED:
            return None
        highest = np.sort(np.partition(scores, -FEWEST_SUMMED - 1)[-FEWEST_SUMMED - 1 :])
        highest = highest if is_surprise else np.log(highest)
        return cls(float(highest[1:].mean()), float(highest[1:].mean() - highest[0]), len(scores))

    def limit(self, rows: int, is_surprise: bool) -> float:
        odds = FEWEST_SUMMED * rows / max(self.rows, 1) / CHANCE
        if is_surprise:
            return max(self.mean + self.scale * (math.log(odds) - 1), math.log(rows / CHANCE))
        # Only ten scores show the scale, so the tail to expect is heavier than the one that they suggest.
        steps = FEWEST_SUMMED * (odds ** (1 / FEWEST_SUMMED) - 1) - 1
        return math.exp(min(self.mean + max(self.scale * steps, math.log(TIMES_THE_HIGHEST)), 700))


def _measurable(scores: Floats) -> Floats:
    """Impossible values and broken rules have the highest score of all, which measures nothing."""
    return scores[(scores > 0) & (scores < thresholds.CEILING)]


def above_all(scores: Floats) -> float:
    """The highest score, rounded up to two digits."""
    if not (worst := float(_measurable(scores).max(initial=0))):
        return 0.0
    places = min(1 - math.floor(math.log10(worst)), 9)
    return round(math.ceil(worst * 10.0**places) / 10.0**places, places)
