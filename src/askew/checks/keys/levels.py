"""The centre and spread of each level of a key, from values that are sorted within their levels."""

from typing import NamedTuple, Self

import numpy as np

from askew.arrays import Codes, Floats, Ints

PRIOR_ROWS = 12.0  # The spread of like levels counts as this many of a level's own rows.
USUAL_SHARE = 0.7  # This quantile of the distances from a centre is about one standard deviation, and outlasts ties.
BAND_ROWS, MOST_BANDS = 300, 4  # Levels of like size share a prior spread, in bands of at least so many rows.
OWN_BAND = 60  # A level with so many rows needs no help from others, which may be different measures.
WINSOR = 3.0  # In prior spreads. A wild value widens its level's spread no more than one this far out.
PEERS, PEER_SHARE, PEER_SPREADS = 2, 0.04, 2.5  # A value with so many beyond it is within this many spreads.
MEDIAN_VARIANCE = 1.3  # Of a median over that of a mean, in small normal samples.


class Runs(NamedTuple):
    """Values sorted by level and then by size. Level k has `values[start[k]:stop[k]]`."""

    values: Floats
    order: Ints
    """Where each of them came from."""
    start: Ints
    stop: Ints

    @classmethod
    def of(cls, values: Floats, codes: Codes, levels: int) -> Self:
        """Rows with no value or no level are left out. At least one must have both."""
        present = np.flatnonzero(~np.isnan(values) & (codes >= 0))
        rising = present[np.argsort(values[present])]
        order = rising[np.sort(codes[rising] * np.int64(len(rising)) + np.arange(len(rising))) % len(rising)]
        counts = np.bincount(codes[present], minlength=levels)
        stop = np.cumsum(counts)
        return cls(values[order], order, stop - counts, stop)

    @property
    def counts(self) -> Ints:
        return self.stop - self.start

    def at(self, places: Ints) -> Floats:
        """The values at some places. What it gives for an empty level means nothing."""
        return self.values.take(places, mode="clip")

    def medians(self) -> Floats:
        return (self.at((self.start + self.stop - 1) // 2) + self.at((self.start + self.stop) // 2)) / 2

    def deviations(self) -> Floats:
        """Each value less the median of the others in its level. NaN where there is no other."""
        start, others = np.repeat(self.start, self.counts), np.repeat(self.counts - 1, self.counts)
        own, lower, upper = np.arange(len(start)), start + (others - 1) // 2, start + others // 2
        median = (self.at(lower + (lower >= own)) + self.at(upper + (upper >= own))) / 2
        return np.where(others > 0, self.values - median, np.nan)


def usual_distance(deviations: Floats) -> float:
    """A robust standard deviation of some deviations."""
    sizes = np.abs(deviations[~np.isnan(deviations)])
    place = int(USUAL_SHARE * len(sizes))
    return float(np.partition(sizes, place)[place]) if len(sizes) else 0.0


def prior_spreads(runs: Runs) -> Floats:
    """For each level, the usual spread of the levels whose centres are near its own."""
    medians, deviations = runs.medians(), runs.deviations()
    ranked = np.argsort(medians)
    rows_below = np.cumsum(np.where(runs.counts > 1, runs.counts, 0)[ranked])
    bands = min(max(int(rows_below[-1]) // BAND_ROWS, 1), MOST_BANDS)
    band = np.empty(len(medians), np.int64)
    band[ranked] = np.maximum(rows_below - 1, 0) * bands // max(rows_below[-1], 1)
    band_of_row = np.repeat(band, runs.counts)
    prior = np.array([usual_distance(deviations[band_of_row == at]) for at in range(bands)])[band]
    for level in np.flatnonzero(runs.counts >= OWN_BAND).tolist():
        prior[level] = usual_distance(deviations[runs.start[level] : runs.stop[level]])
    return np.asarray(prior)


def summarise(runs: Runs, prior: Floats, whole: tuple[float, float], drop_low: int, drop_high: int) -> Floats:
    """Each level's centre, and the spread of a new value about it, without so many of its lowest and highest values.

    Both are shrunk: the spread towards `prior`, and the centre towards that of the `whole`, a centre and a spread.
    """
    kept = runs._replace(start=runs.start + drop_low, stop=runs.stop - drop_high)
    median, counts = kept.medians(), np.maximum(kept.counts, 1)
    depth = np.minimum(PEERS + (PEER_SHARE * counts).astype(np.int64), (counts - 1) // 2)
    reach = np.maximum(median - kept.at(kept.start + depth), kept.at(kept.stop - 1 - depth) - median)
    level, place = np.repeat(np.arange(len(prior)), runs.counts), np.arange(len(runs.values))
    sizes = np.minimum(np.abs(runs.values - median[level]), (WINSOR * np.maximum(prior, reach))[level])
    sizes[(place < kept.start[level]) | (place >= kept.stop[level])] = 0.0
    squares = np.bincount(level, sizes**2, len(prior))
    variance = (PRIOR_ROWS * prior**2 + squares) / (PRIOR_ROWS + counts - 1)
    variance = np.maximum(variance, (reach / PEER_SPREADS) ** 2)
    doubt = MEDIAN_VARIANCE * variance / counts
    # The pull stops at one standard error, since a level far from all the others is not drawn from among them.
    pull = np.clip((whole[0] - median) * doubt / (doubt + whole[1] ** 2), -np.sqrt(doubt), np.sqrt(doubt))
    return np.array([median + pull, np.sqrt(variance + doubt)])
