"""Narrow the search to the columns that others predict, going by ranks so that wrong values matter little."""

from typing import NamedTuple, Self

import numpy as np

from askew.arrays import Floats, Ints

PROBE_ROWS = 512  # Enough to tell a term of a long sum from chance.
RIDGE = 1e-3
PREDICTED_IN_SUM = 0.4  # Ranks follow a long sum of skewed terms more loosely.
PREDICTED = 0.7  # The share of a column's variance, in ranks, that the others explain where a formula derives it.


def correlations(values: Floats) -> Floats:
    """Between the ranks of some columns. A gap counts as the lowest value, since a formula's gaps go together."""
    values = np.fmax(values, -np.inf)
    order = np.arange(len(values))[:, None], values.argsort(axis=1)
    ordered = values[order]
    # Tied values share the first of their places.
    places = np.zeros(values.shape)
    places[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) * np.arange(1, values.shape[1])
    ranks = np.empty(values.shape)
    ranks[order] = np.maximum.accumulate(places, axis=1)
    ranks -= ranks.sum(axis=1, keepdims=True) / values.shape[1]
    ranks /= np.sqrt(np.maximum(np.vecdot(ranks, ranks), 1e-9))[:, None]
    return ranks @ ranks.T


def closest(values: Floats, most: int) -> Ints:
    """The columns that are the most correlated with some other, in their own order."""
    strength = np.abs(correlations(values[:, :PROBE_ROWS]))
    np.fill_diagonal(strength, 0)
    return np.sort(np.argsort(-strength.max(axis=1), kind="stable")[:most])


class Relatedness(NamedTuple):
    views: list[Floats]
    """The correlations of the values and, if some are negative, of their sizes, which a product follows."""
    predicted: Floats
    """The share of each column that the others explain."""

    @classmethod
    def of(cls, values: Floats) -> Self:
        values = values[:, :PROBE_ROWS]
        count, rows = values.shape
        views = [correlations(values)]
        if (values < 0).any():
            views.append(correlations(np.abs(values)))
        precision = np.linalg.inv(np.array(views) + RIDGE * np.eye(count))
        unexplained = 1 / precision.diagonal(axis1=1, axis2=2).max(axis=0)
        varies = views[0].diagonal() > 0
        return cls(views, np.where(varies, 1 - unexplained * rows / max(rows - count, 1), 0.0))

    def predictors(self, target: int, allowed: list[int], most: int) -> list[int]:
        """Of some columns, those that forward selection takes first, in their own order."""
        if len(allowed) <= most:
            return allowed
        both = np.ix_([*allowed, target], [*allowed, target])
        _, chosen = min(_selected(view[both], most) for view in self.views)
        return [allowed[at] for at in sorted(chosen)]


def _selected(correlation: Floats, most: int) -> tuple[float, list[int]]:
    """What is left of the last column's variance, and the others that were chosen to explain it."""
    left, chosen = correlation + RIDGE * np.eye(len(correlation)), list[int]()
    for _ in range(most):
        gain = np.square(left[-1, :-1]) / np.maximum(left.diagonal()[:-1], RIDGE)
        gain[chosen] = -1
        chosen.append(best := int(gain.argmax()))
        left -= left[best, :, None] * (left[best] / left[best, best])
    return float(left[-1, -1]), chosen
