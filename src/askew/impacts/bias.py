"""How far a model's predictions miss the total. The least absolute error is no guard: it is won at the median."""

from typing import NamedTuple

import numpy as np

from askew.arrays import Array, Floats

MATERIAL = 0.05  # A smaller share of the total is not worth giving up accuracy for.
CLEAR = 2.0  # Standard errors beyond which a miss is not put down to chance.
NET_SHARE = 0.5  # Where the total is under this share of the absolute values' sum, gains and losses cancel.
FEWEST_IN_CLASS = 20  # In a smaller class, one row is already a material share of the count.


class Bias(NamedTuple):
    share: float
    """Predicted less actual, over the sum of the actual values' sizes, which is not near zero as their total may be."""
    noise: float
    """The standard error of the share."""
    has_total: bool
    label: str | None = None
    """The class whose count this is about."""

    @property
    def size(self) -> float:
        return abs(self.share)

    @property
    def is_significant(self) -> bool:
        return self.size > max(MATERIAL, CLEAR * self.noise)


def has_total(values: Floats) -> bool:
    """Whether the values are mostly of one sign, as amounts are, so that a ratio to their total means something."""
    return bool(abs(values.sum()) > NET_SHARE * np.abs(values).sum())


def of_total(predicted: Floats, actual: Floats) -> Bias:
    misses = predicted - actual
    # Where nothing was to be predicted, all that is predicted is too much.
    scale = float(np.abs(actual).sum() or np.abs(predicted).sum() or 1.0)
    noise = float(np.std(misses / scale) * len(misses) ** 0.5)
    return Bias(float(misses.sum() / scale), noise, has_total(actual))


def of_counts(chances: Floats, is_member: Array, labels: Array) -> Bias:
    """That of the class whose count is missed most. The matrices are (rows, classes)."""
    counts = is_member.sum(axis=0)
    classes = np.flatnonzero(counts >= min(FEWEST_IN_CLASS, counts.max()))
    biases = (of_total(chances[:, at], is_member[:, at])._replace(label=str(labels[at])) for at in classes)
    return max(biases, key=lambda bias: bias.size)
