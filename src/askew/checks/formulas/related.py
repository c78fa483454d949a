"""Narrow the search to the columns that others predict, going by ranks so that wrong values matter little."""

from typing import NamedTuple, Self

import numpy as np

from askew.arrays import Floats, Ints
from askew.kernels.gaussian import gram

PROBE_ROWS = 512  # Enough to tell a term of a long sum from chance.
RIDGE = 1e-3  # Keeps the regression solvable where one column repeats another.
LARGEST = 1e100  # The squares of larger values could overflow.
PREDICTED_IN_SUM = 0.4  # Ranks follow a long sum of skewed terms more loosely.
PREDICTED = 0.7  # The share of a column's variance, in ranks, that the others explain where a formula derives it.


def correlations(values: Floats) -> Floats:
    centred = values - values.sum(axis=1, keepdims=True) / values.shape[1]
    centred /= np.sqrt(np.maximum(np.vecdot(centred, centred), np.finfo(float).tiny))[:, None]
    return gram(centred)


def ranks(values: Floats) -> Floats:
    """Within each column. A gap counts as the lowest value, since a formula's gaps go together."""
    values = np.fmax(values, -np.inf)
    order = np.arange(len(values))[:, None], values.argsort(axis=1)
    ordered = values[order]
    # Tied values share the first of their places.
    places, found = np.zeros(values.shape), np.empty(values.shape)
    places[:, 1:] = np.where(ordered[:, 1:] != ordered[:, :-1], np.arange(1, values.shape[1]), 0)
    found[order] = np.maximum.accumulate(places, axis=1)
    return found


def closest(values: Floats, most: int) -> Ints:
    """The columns that are the most correlated with some other, in their own order."""
    strength = np.abs(correlations(ranks(values[:, :PROBE_ROWS])))
    np.fill_diagonal(strength, 0)
    return np.sort(np.argsort(-strength.max(axis=1), kind="stable")[:most])


class Relatedness(NamedTuple):
    views: list[Floats]
    """The correlations of the values and, if some are negative, of their sizes, which a product follows."""
    predicted: Floats
    """The share of each column's ranks that the others explain."""
    may_have_sum: bool

    @classmethod
    def of(cls, values: Floats) -> Self:
        values = values[:, :PROBE_ROWS]
        count, rows = values.shape
        views = [correlations(ranks(values))]
        if (values < 0).any():
            views.append(correlations(ranks(np.abs(values))))
        # Ranks can lose a sum of very skewed terms altogether, so the values themselves are asked too.
        linear = correlations(np.where(np.abs(values) < LARGEST, values, 0.0))
        precision = np.linalg.inv(np.array([*views, linear]) + RIDGE * np.eye(count)).diagonal(axis1=1, axis2=2)
        explained = (1 - rows / max(rows - count, 1) / precision)[:, (varies := views[0].diagonal() > 0)]
        predicted = np.zeros(count)
        predicted[varies] = explained[:-1].max(axis=0)
        return cls(views, predicted, bool(predicted.max() >= PREDICTED_IN_SUM or (explained[-1] >= PREDICTED).any()))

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
