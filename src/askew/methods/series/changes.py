"""Changes that last, and so cannot stand out from the rest as a passing event does: a drift, and a change in noise.

Each is fitted to the means of a few dozen blocks, and counts only if it explains them far better than its rivals.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from askew.arrays import Floats, Ints

BLOCKS, SHORTEST_BLOCK, FEWEST_BLOCKS = 64, 5, 16  # Enough blocks to place a change, each long enough to average.
SETTLED = 8  # The series must keep its old way, and noise its new one, for one part in this many of its length.
SHORTEST_DRIFT = 4  # Blocks. A quicker rise is a shift.
LEAST_RISE, LEAST_RISE_IN_NOISE = 10, 1.5  # In spreads of the blocks about the drift, and of single values.
WANDER = 1.5  # Blocks stray from a true drift by no more than this many times what their differences suggest.
RIVAL_ERROR = 1.5  # A step or a smooth curve must leave this many times the squared error of the drift.
DEGREE, OFF_TREND = 4, 0.01  # A trend is a polynomial of this degree, which leaves this share of the blocks' variance.
SMOOTH = 0.1  # Blocks whose squared differences exceed this share of their variance follow no such trend.
NOISE_RATIO, NOISE_ERRORS = 1.8, 8  # Noise must change by this factor, and by this many standard errors.
NOISE_APART = 2.5  # In spreads of the blocks on each side. Bursts that come and go are no lasting change.


class Change(NamedTuple):
    onset: int
    end: int
    """The slot at which the change is complete."""
    size: float
    """The rise of a drift; the noise after a change over the noise before."""
    strength: float
    """The evidence, as a multiple of the least that counts."""

    def placed(self, slots: Ints) -> "Change":
        """For a change found among only these slots of a series."""
        return self._replace(onset=int(slots[self.onset]), end=int(slots[self.end]))


def _blocks(values: Floats) -> tuple[Floats, Ints]:
    """The mean of each block, and the edges of the blocks."""
    count = min(BLOCKS, len(values) // SHORTEST_BLOCK)
    edges = np.arange(count + 1) * len(values) // count
    return np.add.reduceat(values, edges[:-1]) / (edges[1:] - edges[:-1]), edges


@cache
def _ramps(count: int) -> tuple[Floats, Ints, Ints]:
    """Every line that is level, rises from one edge to a later one, and is level again; centred, of unit length."""
    starts, stops = np.triu_indices(count + 1, 1)
    ramps = ((np.arange(count) + 0.5 - starts[:, None]) / (stops - starts)[:, None]).clip(0, 1)
    ramps -= ramps.mean(axis=1, keepdims=True)
    return ramps / np.linalg.norm(ramps, axis=1, keepdims=True), starts, stops


def trend(rest: Floats) -> Floats:
    """A smooth curve that accounts for nearly all of the series' slow movement, or else zeros."""
    if len(rest) < FEWEST_BLOCKS * SHORTEST_BLOCK:
        return np.zeros(len(rest))
    means, edges = _blocks(rest)
    jumps, total = means[1:] - means[:-1], means.var()
    if not jumps @ jumps / len(means) < SMOOTH * total:
        return np.zeros(len(rest))
    places = (edges[1:] + edges[:-1] - 1) / len(rest) - 1
    terms = np.polyfit(places, means, DEGREE)
    if (means - np.polyval(terms, places)).var() > OFF_TREND * total:
        return np.zeros(len(rest))
    return np.asarray(np.polyval(terms, np.arange(len(rest)) * 2 / len(rest) - 1))


def drift(rest: Floats, noise: float) -> Change | None:
    """Where a steady series starts to creep away."""
    if len(rest) < FEWEST_BLOCKS * SHORTEST_BLOCK:
        return None
    means, edges = _blocks(rest)
    if means.max() - means.min() < LEAST_RISE_IN_NOISE * noise:
        return None
    count, means = len(means), means - means.sum() / len(means)
    total, jumps = float(means @ means), means[1:] - means[:-1]
    if total < jumps @ jumps:  # Neighbours are hardly more alike than any two blocks.
        return None
    ramps, starts, stops = _ramps(count)
    fits = np.einsum("ij,j->i", ramps, means)
    best = int(np.abs(fits).argmax())
    start, stop, left = starts[best], stops[best], means - fits[best] * ramps[best]
    if start < count / SETTLED or stop - start < SHORTEST_DRIFT:
        return None
    rise, error = float(fits[best] * (ramps[best, -1] - ramps[best, 0])), float(left @ left) + 1e-12 * total
    strength = abs(rise) / (LEAST_RISE * (error / count) ** 0.5)
    places = np.linspace(-1, 1, count)
    curve = means - np.polyval(np.polyfit(places, means, 2), places)
    rival = min(float(curve @ curve), total - float(np.square(fits[stops - starts == 1]).max()))
    wanders = left.std() > WANDER * np.diff(left).std() / 2**0.5 + abs(rise) / BLOCKS / SHORTEST_DRIFT
    if strength < 1 or abs(rise) < LEAST_RISE_IN_NOISE * noise or rival < RIVAL_ERROR * error or wanders:
        return None
    return Change(int(edges[start]), int(edges[stop]) - 1, rise, strength)


def noise_change(errors: Floats) -> Change | None:
    """Where the size of the errors changes for good."""
    if len(errors) < FEWEST_BLOCKS * SHORTEST_BLOCK:
        return None
    means, edges = _blocks(errors)
    if not means.min() > 0:
        return None
    logs, count = np.log(means), len(means)
    sizes = np.arange(1, count)
    sums = np.cumsum(logs - logs.sum() / count)[:-1]
    explained = sums * sums * count / (sizes * (count - sizes))
    at = int(explained.argmax()) + 1
    step = abs(sums[at - 1]) * count / (at * (count - at))
    if step < np.log(NOISE_RATIO) or min(at, count - at) < count / SETTLED:
        return None
    spread = max(logs[:at].std(), logs[at:].std()) + 1e-9
    strength = min(explained[at - 1] ** 0.5 / (NOISE_ERRORS * spread), step / (NOISE_APART * spread))
    places = np.arange(count) - (count - 1) / 2
    if strength < 1 or (places @ logs) ** 2 / (places @ places) > explained[at - 1]:  # Or it grows by degrees.
        return None
    old, new = np.exp([logs[:at].mean(), logs[at:].mean()])
    # The likeliest slot in the blocks on either side, were the errors exponential.
    near = errors[edges[at - 2] : edges[at + 2]]
    onset = int(edges[at - 2] + np.cumsum(np.log(new / old) + near * (1 / new - 1 / old)).argmax() + 1)
    return Change(onset, onset, float(new / old), float(strength))
