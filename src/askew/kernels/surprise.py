"""Turn values into surprises: minus the log of the chance of a value so far out."""

import numpy as np

from askew.arrays import Floats, expect
from askew.kernels.jit import kernel


def surprise(values: Floats, tails: Floats) -> Floats:
    """`tails` is (columns, 2, 5): for the upper side, and for the negated lower one, the centre, and the
    start, surprise at the start, scale and shape of a generalised Pareto tail. NaN is no surprise."""
    found = np.empty(values.shape)
    _surprise(np.ascontiguousarray(values), tails, found)
    return found


def audit_tails(tails: Floats, columns: int) -> None:
    expect(tails, columns, 2, 5, finite=False)
    expect(tails[:, :, [0, 2, 4]], columns, 2, 3)
    expect(tails[:, :, 3], columns, 2, positive=True)


def reach(level: Floats | float, tails: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest value of each column whose surprise is at most `level`."""
    _, start, base, scale, shape = np.moveaxis(tails, -1, 0)
    extra = np.maximum(np.asarray(level)[..., None] - base, 0)
    ends = start + scale * np.where(
        shape > 0, np.expm1(np.minimum(shape * extra, 200)) / np.maximum(shape, 1e-12), extra
    )
    return -ends[..., 1], ends[..., 0]


@kernel
def _surprise(values: Floats, tails: Floats, found: Floats) -> None:
    for column in range(len(values)):
        centre, high, low = tails[column, 0, 0], tails[column, 0, 1], -tails[column, 1, 1]
        up, down = tails[column, 0, 2] / max(high - centre, 1e-300), tails[column, 1, 2] / min(low - centre, -1e-300)
        for row in range(values.shape[1]):
            value = values[column, row]
            inside = (value - centre) * (up if value > centre else down)
            found[column, row] = inside if value == value else 0.0
        for row in range(values.shape[1]):
            value = values[column, row]
            if value > high or value < low:
                tail = tails[column, np.uint8(value < low)]
                excess = ((-value if value < low else value) - tail[1]) / tail[3]
                found[column, row] = tail[2] + (np.log1p(tail[4] * excess) / tail[4] if tail[4] > 0 else excess)


def blend(alone: Floats, in_context: Floats, weight: float, damped_from: float) -> Floats:
    """The weighted mean of two surprises, but at least 0.9 of the first. Past `damped_from` the second grows slowly."""
    found = np.empty(alone.shape)
    _blend(alone.reshape(-1), in_context.reshape(-1), weight, damped_from, found.reshape(-1))
    return found


@kernel
def _blend(alone: Floats, in_context: Floats, weight: float, damped_from: float, found: Floats) -> None:
    for at in range(len(found)):
        other = in_context[at]
        if other > damped_from:
            other = damped_from + np.log1p(other - damped_from) * 3
        found[at] = max(0.9 * alone[at], weight * alone[at] + (1 - weight) * other)
