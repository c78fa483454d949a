"""Small boosted trees on binned columns, for what a linear fit leaves over: a shift in the mean, or in the spread.

A split must be significant, so noise grows no trees, and targets are clipped, so one wrong cell teaches little.
"""

from typing import NamedTuple

import numpy as np

from askew.arrays import Array, Floats, Ints, Singles
from askew.kernels.jit import kernel
from askew.kernels.lanes import add, at_most, count_bits, load, splat, store

BINS, HALF = 64, 32
DEPTH = 5
LEAVES = 1 << DEPTH
INPUTS = 8  # Each target keeps the features that say most about it alone.
SMALLEST_LEAF = 12
SIGNIFICANT = 4.5  # The chi-squared that a split needs if it is the only one possible.
WORTHWHILE = 0.04  # A tree that explains less of the variance than this is not worth its time.
RATE, SPREAD_RATE = 0.6, 0.9


class Ensemble(NamedTuple):
    splits: Array
    """(trees, LEAVES, 2) of uint8: each node's feature and last bin to go left. Node i has children 2i and 2i + 1."""
    leaves: Floats


def to_bins(values: Floats, edges: Singles) -> Array:
    """The bin of each value of each column: how many of its BINS edges it reaches. The first edge is minus
    infinity and the last is NaN, so a missing value has bin 0 to itself."""
    bins = np.empty(values.shape, np.uint8)
    _to_bins(np.ascontiguousarray(values), edges, bins)
    return bins


@kernel
def _to_bins(values: Floats, edges: Singles, bins: Array) -> None:
    for column in range(len(values)):
        lower, upper = load(edges, column * BINS, HALF), load(edges, column * BINS + HALF, HALF)
        for row in range(values.shape[1]):
            value = splat(np.float32(values[column, row]), HALF)
            bins[column, row] = count_bits(at_most(lower, value) | at_most(upper, value) << 32)


def boost(bins: Array, features: Ints, target: Floats, trees: int, spread: bool) -> Ensemble:
    """Predict `target` from some features of `bins` (features, rows); with `spread`, the log of one whose mean is 1."""
    splits, leaves = np.zeros((trees, LEAVES, 2), np.uint8), np.zeros((trees, LEAVES))
    left, node = target.copy(), np.empty(len(target), np.uint8)
    sums, best, grown = np.empty((LEAVES, BINS, 2)), np.empty((LEAVES, 4)), 0
    pairs = np.ones((len(target), 2))
    while grown < trees:
        if spread:
            # Once the first tree has found the wide contexts, what is still far out is a suspect, and has no say.
            pull = np.where(left > 2.1, 0.0 if grown else 1.1, left - 1)
        else:
            limit = 4 * np.abs(left).mean()
            pull = left.clip(-limit, limit)
        pairs[:, 0] = pull
        gains = np.zeros(len(features))
        noise = float(np.einsum("i,i", pull, pull)) / len(pull) + 1e-12
        if len(features) > INPUTS:
            _grow(bins, features, pairs, 0.0, 1, node, sums, best, gains, splits[grown], leaves[grown])
        used = features[np.argsort(-gains, kind="stable")[:INPUTS]]
        if not _grow(bins, used, pairs, noise, DEPTH, node, sums, best, gains, splits[grown], leaves[grown]):
            break
        fitted = leaves[grown].take(node)
        if np.einsum("i,i", fitted, fitted) < WORTHWHILE / (1 + 3 * spread) * np.einsum("i,i", pull, pull):
            break
        if spread:
            leaves[grown] = SPREAD_RATE * np.log1p(leaves[grown].clip(-0.8))
            left *= np.exp(-leaves[grown]).take(node)
        else:
            leaves[grown] *= RATE
            left -= RATE * fitted
        grown += 1
    return Ensemble(splits[:grown], leaves[:grown])


@kernel
def _grow(
    bins: Array,
    features: Ints,
    pairs: Floats,
    noise: float,
    depth: int,
    node: Array,
    sums: Floats,
    best: Floats,
    gains: Floats,
    splits: Array,
    leaves: Floats,
) -> int:
    """Grow one tree a level at a time, and return the number of its splits. A node that does not split sends all left.

    `noise` is the variance of the target. A split pays for the number of others that it was chosen among.
    `pairs` holds each row's target and a 1, so that one addition sums and counts.
    `node` ends as each row's leaf, and `gains` as each feature's best gain at the root.
    """
    made = 0
    for row in range(len(node)):
        node[row] = 0
    for level in range(depth):
        width, before = 1 << level, made
        for at in range(width):
            best[at, 0], splits[width + at, 0], splits[width + at, 1] = (
                noise * (SIGNIFICANT + 2 * np.log(len(features))),
                0,
                BINS,
            )
        for place in range(len(features)):
            column = bins[features[place]]
            for at in range(width):
                for bin in range(BINS):
                    sums[at, bin, 0] = sums[at, bin, 1] = 0.0
            for row in range(len(node)):
                cell = (np.int64(node[row]) * BINS + column[row]) * 2
                store(sums, cell, add(load(sums, cell, 2), load(pairs, 2 * row, 2)))
            for at in range(width):
                total = count = part = size = filled = 0.0
                for bin in range(BINS):
                    total, count = total + sums[at, bin, 0], count + sums[at, bin, 1]
                    filled += sums[at, bin, 1] > 0
                luck = 1.5 * noise * np.log(max(filled - 1, 1.0))
                for bin in range(BINS if count >= 2 * SMALLEST_LEAF else 0):
                    part, size = part + sums[at, bin, 0], size + sums[at, bin, 1]
                    if SMALLEST_LEAF <= size <= count - SMALLEST_LEAF:
                        gain = (part * count - total * size) ** 2 / (count * size * (count - size)) - luck
                        gains[place] = max(gains[place], gain if level == 0 else 0.0)
                        if gain > best[at, 0] * (1 + 1e-9):
                            best[at, 0], splits[width + at, 0], splits[width + at, 1] = gain, features[place], bin
        for at in range(width):
            made += splits[width + at, 1] < BINS
        if not made or depth == 1:
            return 0
        for row in range(len(node)):
            parent = np.uint64(width + node[row])
            node[row] = 2 * node[row] + (bins[splits[parent, 0], row] > splits[parent, 1])
        if made == before:
            for at in range(2 * width, LEAVES):
                splits[at, 0], splits[at, 1] = 0, BINS
            for row in range(len(node)):
                node[row] <<= depth - 1 - level
            break
    for at in range(LEAVES):
        best[at, 0] = best[at, 1] = 0.0
    for row in range(len(node)):
        best[node[row], 0] += pairs[row, 0]
        best[node[row], 1] += 1.0
    for at in range(LEAVES):
        leaves[at] = best[at, 0] / (best[at, 1] + 4)
    return made


def predict(ensemble: Ensemble, bins: Array) -> Floats:
    total = np.zeros(bins.shape[1])
    if len(ensemble.leaves):
        _predict(
            ensemble.splits,
            ensemble.leaves,
            bins,
            np.empty(bins.shape[1], np.uint8),
            np.empty(bins.shape[1], np.uint8),
            total,
        )
    return total


@kernel
def _predict(splits: Array, leaves: Floats, bins: Array, node: Array, right: Array, total: Floats) -> None:
    """Each split is applied to every row, since a vector of bytes is cheaper than a branch."""
    for tree in range(len(leaves)):
        for row in range(len(total)):
            node[row] = 0
        for level in range(DEPTH):
            for row in range(len(total)):
                right[row] = 0
            for at in range(1 << level):
                column, last, here = (
                    bins[splits[tree, (1 << level) + at, 0]],
                    splits[tree, (1 << level) + at, 1],
                    np.uint8(at),
                )
                for row in range(len(total) if last < BINS else 0):
                    right[row] |= np.uint8(node[row] == here) & np.uint8(column[row] > last)
            for row in range(len(total)):
                node[row] += node[row] + right[row]
        for row in range(len(total)):
            total[row] += leaves[tree, node[row]]
