"""How far a figure of a new batch may lie from those of the batches before it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

DEVIATIONS = 4.0  # Standard errors by which a figure may stray through the draw of its rows alone.
BETWEEN_BATCHES = 3.5  # Standard deviations of the past batches. More pass more honest batches, and more broken ones.
COUNT_DEVIATIONS = 3.3  # The same for a count of flagged rows, which chance then passes in one batch in 2,000.
OUT_OF_SAMPLE = 1.5  # New rows are flagged up to this many times as often as those that a model was fitted on.
BURST = 2.0  # Flagged rows come in bursts, so a batch may have this many times the highest share before it.


class Bounds(NamedTuple):
    low: float
    high: float

    def holds(self, value: float) -> bool:
        """What was not measured is within any bounds."""
        return not (value < self.low or value > self.high)


def known(values: Iterable[float]) -> list[float]:
    return [value for value in values if math.isfinite(value)]


def around(past: Iterable[float], margin: float) -> Bounds:
    """The past range with at least a `margin` to spare, and with more where the past varied or is short."""
    if not (values := known(past)):
        return Bounds(-math.inf, math.inf)
    if len(values) == 1:
        return Bounds(values[0] - margin, values[0] + margin)
    with np.errstate(all="ignore"):
        mean, spread = float(np.mean(values)), float(np.std(values, ddof=1))
    reach, margin = BETWEEN_BATCHES * spread * (1 + 2 / (len(values) - 1)), max(margin, spread)
    return Bounds(min(min(values) - margin, mean - reach), max(max(values) + margin, mean + reach))


def of_share(past: Iterable[float], least: float, rows: int, past_rows: int) -> Bounds:
    """Shares are compared as the arcsines of their roots, whose standard error depends on the rows alone.

    `least` is the smallest change that matters. 0.2 takes 0% to 4%, 10% to 25%, and 50% to 69%.
    """
    chance = DEVIATIONS * math.sqrt(1 / max(rows, 1) + 1 / max(past_rows, 1)) / 2
    angles = around((math.asin(math.sqrt(min(max(share, 0), 1))) for share in known(past)), max(least, chance))
    return Bounds(*(math.sin(min(max(angle, 0), math.pi / 2)) ** 2 for angle in angles))


def most_flagged(past: list[tuple[int, int]], rows: int, least_rate: float = 0.0) -> int:
    """How many of some rows may be flagged, given the flagged rows and all the rows of each past batch."""
    past_rows = sum(size for _, size in past)
    rate = max(sum(count for count, _ in past) / past_rows, least_rate)
    if not rate:
        return 0
    # The root of a count has a standard deviation of a half.
    most = (math.sqrt(OUT_OF_SAMPLE * rate * rows) + COUNT_DEVIATIONS * math.sqrt(1 + rows / past_rows) / 2) ** 2
    if len(past) > 1:
        # A short batch counts as one of the usual size, since a row or two would be a great share of it.
        usual = float(np.median([size for _, size in past]))
        most = max(most, BURST * rows * max(count / max(size, usual) for count, size in past))
    return int(most)
