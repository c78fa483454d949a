"""Predict each cell of a row from the others, under a multivariate normal with missing values."""

from typing import NamedTuple

import numpy as np

from askew.arrays import Flags, Floats, Ints
from askew.kernels.jit import kernel
from askew.kernels.lanes import add, lane, load, multiply, multiply_add, splat, store

LANES = 32  # Rows summed in registers. No step is fused, so the rows left over round the same way.


class Conditionals(NamedTuple):
    mean: Floats
    """(columns, rows): each cell's mean given the other cells that its row has."""
    variance: Floats
    distance: Floats
    """(rows,): the squared Mahalanobis distance over the cells that each row has."""
    unseen: Floats
    """(columns, columns): the covariance of the missing cells, summed over the rows, as EM needs it."""


def condition(precision: Floats, values: Floats) -> Conditionals:
    """`values` (columns, rows) are centred, with NaN where missing."""
    count, rows = values.shape
    found = Conditionals(np.zeros((count, rows)), np.empty((count, rows)), np.zeros(rows), np.zeros((count, count)))
    filled = np.array(values, order="C")
    gaps = np.isnan(filled)
    filled[gaps] = 0.0
    whole = ~np.asarray(gaps.any(axis=0))
    _condition(
        precision,
        filled,
        gaps,
        whole,
        np.flatnonzero(~whole),
        np.empty(count, np.int64),
        np.empty((count + 1, count)),
        found,
    )
    return found


@kernel
def _condition(
    precision: Floats,
    values: Floats,
    gaps: Flags,
    whole: Flags,
    gapped: Ints,
    missing: Ints,
    work: Floats,
    found: Conditionals,
) -> None:
    """With g = P z, a complete row's cell has mean z - g / P_jj and variance 1 / P_jj.

    For a row with gaps, `work` takes the inverse of their block of P, which corrects g and P_jj.
    """
    count, rows = values.shape
    mean, variance = found.mean, found.variance
    whole_lanes = rows - rows % LANES
    for start in range(0, whole_lanes, LANES):
        for column in range(count):
            pull = splat(0.0, LANES)
            for other in range(count):
                pull = add(
                    pull, multiply(load(values, other * rows + start, LANES), splat(precision[column, other], LANES))
                )
            store(mean, column * rows + start, pull)
    for row in range(whole_lanes, rows):
        for column in range(count):
            for other in range(count):
                mean[column, row] += values[other, row] * precision[column, other]
    for row in gapped:
        lost = 0
        for column in range(count):
            missing[lost] = column
            lost += gaps[column, row]
        for a in range(lost):
            for b in range(lost):
                work[a, b] = precision[missing[a], missing[b]]
        for pivot in range(lost):
            inverse = 1 / work[pivot, pivot]
            work[pivot, pivot] = 1.0
            for b in range(lost):
                work[pivot, b] *= inverse
            for a in range(lost):
                if a != pivot:
                    factor, work[a, pivot] = work[a, pivot], 0.0
                    for b in range(lost):
                        work[a, b] -= factor * work[pivot, b]
        for a in range(lost):
            work[count, a] = 0.0
            for b in range(lost):
                work[count, a] -= work[a, b] * mean[missing[b], row]
                found.unseen[missing[a], missing[b]] += work[a, b]
        for column in range(count):
            if gaps[column, row]:
                continue
            gradient, diagonal = mean[column, row], precision[column, column]
            for a in range(lost):
                gradient += precision[column, missing[a]] * work[count, a]
                shared = 0.0
                for b in range(lost):
                    shared += work[a, b] * precision[column, missing[b]]
                diagonal -= shared * precision[column, missing[a]]
            variance[column, row] = 1 / max(diagonal, 1e-9)
            mean[column, row] = values[column, row] - gradient * variance[column, row]
            found.distance[row] += gradient * values[column, row]
        for a in range(lost):
            mean[missing[a], row], variance[missing[a], row] = work[count, a], work[a, a]
    for column in range(count):
        means, variances, own, inverse = mean[column], variance[column], values[column], 1 / precision[column, column]
        for row in range(rows):
            found.distance[row] += means[row] * own[row] if whole[row] else 0.0
            means[row] = own[row] - means[row] * inverse if whole[row] else means[row]
            variances[row] = inverse if whole[row] else variances[row]


def student_spread(found: Conditionals, values: Floats, present: Ints, freedom: float) -> Floats:
    """Each cell's standard deviation, widened as under a multivariate t where the rest of its row is far out."""
    spread = np.empty(values.shape)
    _student_spread(found, np.ascontiguousarray(values), 1 / (freedom + present), freedom, spread)
    return spread


@kernel
def _student_spread(found: Conditionals, values: Floats, per_cell: Floats, freedom: float, spread: Floats) -> None:
    for column in range(len(values)):
        for row in range(values.shape[1]):
            variance, error = found.variance[column, row], values[column, row] - found.mean[column, row]
            widened = (
                (freedom + found.distance[row]) * variance - (error * error if error == error else 0.0)
            ) * per_cell[row]
            spread[column, row] = np.sqrt(np.sqrt(variance * (widened if widened > variance else variance)))


def squared_norms(lower: Floats, values: Floats) -> Floats:
    """|L z|^2 for each row z of `values` (columns, rows). Unlike BLAS, it rounds a row the same in any batch."""
    norms = np.zeros(values.shape[1])
    _squared_norms(lower, np.ascontiguousarray(values), norms)
    return norms


@kernel
def _squared_norms(lower: Floats, values: Floats, norms: Floats) -> None:
    rows = len(norms)
    whole_lanes = rows - rows % LANES
    for start in range(0, whole_lanes, LANES):
        for column in range(len(lower)):
            part = splat(0.0, LANES)
            for other in range(column + 1):
                part = add(
                    part, multiply(load(values, other * rows + start, LANES), splat(lower[column, other], LANES))
                )
            store(norms, start, add(load(norms, start, LANES), multiply(part, part)))
    for row in range(whole_lanes, rows):
        for column in range(len(lower)):
            total = 0.0
            for other in range(column + 1):
                total += values[other, row] * lower[column, other]
            norms[row] += total * total


def gram(values: Floats) -> Floats:
    """`values @ values.T`. BLAS would leave its threads spinning on the cores that the next kernels need."""
    if len(values) > 64:
        return values @ values.T
    products = np.empty((len(values), len(values)))
    _gram(np.ascontiguousarray(values), products)
    return products


@kernel
def _gram(values: Floats, products: Floats) -> None:
    count, rows = values.shape
    whole_lanes = rows - rows % LANES
    for a in range(count):
        for b in range(a + 1):
            sums, total = splat(0.0, LANES), 0.0
            for start in range(0, whole_lanes, LANES):
                sums = multiply_add(load(values, a * rows + start, LANES), load(values, b * rows + start, LANES), sums)
            for at in range(LANES):
                total += lane(sums, at)
            for row in range(whole_lanes, rows):
                total += values[a, row] * values[b, row]
            products[a, b] = products[b, a] = total
