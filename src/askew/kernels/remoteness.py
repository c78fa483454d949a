"""How far each row lies from a small set of reference rows."""

import numpy as np

from askew.arrays import Floats, Singles, aligned
from askew.kernels.jit import kernel
from askew.kernels.lanes import add, if_at_most, lane, load, multiply_add, splat, square_root, store

WIDTH = 64
SETS = 32  # Each takes two lanes.
RUN = 32  # Rows that meet one panel while it is in cache.


def pack(reference: Singles, depth: int, seed: int) -> Singles:
    """Random sets of rows of `reference` (columns, rows), as (depth, columns + 1, WIDTH), squared norms last."""
    count, rows = reference.shape
    depth = min(max(rows // 16, 1), depth)
    dealt = np.random.default_rng(seed).integers(0, rows, (depth, WIDTH))
    panels = aligned((depth, count + 1, WIDTH), np.float32)
    panels[:, :-1] = reference[:, dealt].transpose(1, 0, 2)
    panels[:, -1] = (panels[:, :-1] ** 2).sum(axis=1)
    return panels


def remoteness(panels: Singles, values: Singles) -> Floats:
    """The mean, over the sets, of the distance from each row of `values` (columns, rows) to the nearest in the set.

    It behaves like the mean distance to the nearest few percent of all rows, and needs no sorting.
    """
    found = np.empty(values.shape[1])
    scratch = np.empty((RUN, len(values) + 1), np.float32), aligned((RUN, WIDTH), np.float32)
    _remoteness(panels, np.ascontiguousarray(values), *scratch, found)
    return found


@kernel
def _remoteness(panels: Singles, values: Singles, rows: Singles, least: Singles, found: Floats) -> None:
    """`rows` takes -2a and |a|^2 for a run of rows a, and `least` the lowest |b|^2 - 2a.b over the panels' b."""
    count = len(values)
    for start in range(0, len(found), RUN):
        size = min(RUN, len(found) - start)
        for row in range(size):
            norm = np.float32(0)
            for column in range(count):
                value = values[column, np.uint64(start + row)]
                rows[row, column], norm = np.float32(-2) * value, norm + value * value
            rows[row, count] = norm
            store(least, row * WIDTH, splat(np.float32(np.inf), WIDTH))
        for panel in range(len(panels)):
            at = panel * (count + 1) * WIDTH
            for row in range(size):
                total, weights = load(panels, at + count * WIDTH, WIDTH), rows[row]
                for column in range(count):
                    total = multiply_add(load(panels, at + column * WIDTH, WIDTH), splat(weights[column], WIDTH), total)
                before = load(least, row * WIDTH, WIDTH)
                store(least, row * WIDTH, if_at_most(total, before, total, before))
        for row in range(size):
            one, other = load(least, row * WIDTH, SETS), load(least, row * WIDTH + SETS, SETS)
            squared, zero = (
                add(if_at_most(one, other, one, other), splat(rows[row, count], SETS)),
                splat(np.float32(0), SETS),
            )
            distances, total_distance = square_root(if_at_most(squared, zero, zero, squared)), 0.0
            for one_set in range(SETS):
                total_distance += lane(distances, one_set)
            found[start + row] = total_distance / SETS
