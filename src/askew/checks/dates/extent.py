"""How far some values reach before a void parts them from a few others."""

from typing import NamedTuple

import numpy as np

from askew.arrays import Floats

STRAYS, FEW_STRAYS = 0.02, 3  # The share of the values, or else their number, that may lie beyond a void at one end.
TAIL_VALUES = 10  # The outermost values, whose spacing shows how thin a tail has become.
TAIL_LENGTHS = 4  # A void is this many times as long as those values' stretch. Even heavy tails seldom leave one.


class Extent(NamedTuple):
    first: float
    last: float
    """The outermost values that belong with the rest."""
    low: float
    high: float
    """Beyond these, a value is apart."""


def extent(ordered: Floats, least_void: float, share_of_range: float) -> Extent:
    """Walk outwards from the bulk of some sorted values, for as long as the next is within reach.

    A void is longer than `least_void`, and than `share_of_range` of the range so far.
    """
    strays = min(max(int(STRAYS * len(ordered)), FEW_STRAYS), len(ordered) // 5)
    last, above = _upper_end(ordered, strays, least_void, share_of_range)
    first, below = _upper_end(-ordered[::-1], strays, least_void, share_of_range)
    return Extent(-first, last, -first - below, last + above)


def _upper_end(ordered: Floats, strays: int, least_void: float, share_of_range: float) -> tuple[float, float]:
    """The highest value that belongs, and the void that it would take to stand apart from it."""
    at = np.arange(len(ordered) - 1 - strays, len(ordered))
    tail = ordered[at] - ordered[np.maximum(at - TAIL_VALUES, strays)]
    void = np.maximum(np.maximum(TAIL_LENGTHS * tail, share_of_range * (ordered[at] - ordered[strays])), least_void)
    end = np.argmax(np.append(np.diff(ordered[at]), np.inf) > void)
    return float(ordered[at[end]]), float(void[end])
