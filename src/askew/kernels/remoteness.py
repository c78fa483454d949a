"""How far each row lies from a small set of reference rows."""

import numpy as np

from askew.arrays import Floats, Singles, aligned
from askew.kernels.jit import kernel
from askew.kernels.lanes import if_at_most, load, multiply_add, splat, store

WIDTH = 64
SETS = 32  # Each takes two lanes.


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
    lanes = np.full((values.shape[1], WIDTH), np.inf, np.float32)
    rows = np.array(values.T, np.float32, order="C")
    _nearest(panels, -2 * rows, lanes)
    nearest = (np.minimum(lanes[:, :SETS], lanes[:, SETS:]) + (rows * rows).sum(axis=1, keepdims=True)).clip(0)
    return np.asarray(np.sqrt(nearest, out=nearest).mean(axis=1).astype(np.float64))


@kernel
def _nearest(panels: Singles, rows: Singles, least: Singles) -> None:
    """Lower `least` to |b|^2 + a.b for each panel's b. A run of rows meets one panel while it is in cache."""
    count = rows.shape[1]
    for start in range(0, len(rows), 32):
        for panel in range(len(panels)):
            at = panel * (count + 1) * WIDTH
            for row in range(start, min(start + 32, len(rows))):
                total, weights = load(panels, at + count * WIDTH, WIDTH), rows[row]
                for column in range(count):
                    total = multiply_add(load(panels, at + column * WIDTH, WIDTH), splat(weights[column], WIDTH), total)
                before = load(least, row * WIDTH, WIDTH)
                store(least, row * WIDTH, if_at_most(total, before, total, before))
