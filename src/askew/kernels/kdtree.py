"""A balanced k-d tree whose leaves are laid out for vector loads, and the steps that searches share.

Rows are reordered into slots, eight to a tile. Nodes are numbered as in a heap: the root is 1, and node i has
children 2i and 2i + 1. Distances are "reduced": squared for the Euclidean metric, plain for Manhattan. They are
summed column by column with no fused step, so a tie here is a tie in scikit-learn.
"""

from typing import Any, NamedTuple

import numpy as np

from askew.arrays import Floats, Ints, aligned, frozen
from askew.kernels import threads
from askew.kernels.jit import helper, kernel
from askew.kernels.lanes import absolute, add, load, multiply, splat, subtract

TILE = 8
LEAF = 64  # The most rows in a leaf: as many as an integer has bits.
STACK = 128  # Twice the depth of any tree that fits in memory.
PROBES = 24  # Rows looked at to choose a node's widest column.


class Tree(NamedTuple):
    order: Ints
    """The row in each slot."""
    tiles: Floats
    """(tiles, columns, TILE). Slots past the last row hold NaN."""
    boxes: Floats
    """(nodes, 2, columns): the lowest and highest values under each node."""
    starts: Ints
    """The first tile of each leaf, and then the number of tiles. Leaf j is node `leaves + j`."""


class Queries(NamedTuple):
    tiles: Floats
    homes: Ints
    """For each slot, the leaf node at which its search starts."""


def build(points: Floats) -> Tree:
    """Index `points` (rows, columns), which must be finite."""
    points = frozen(points)
    rows, columns = points.shape
    count = -(-rows // TILE)
    leaves = 1 << (max(count - 1, 0) // (LEAF // TILE)).bit_length()
    tiles = aligned((count, columns, TILE), np.float64)
    tree = Tree(np.arange(rows), tiles, np.empty((2 * leaves, 2, columns)), np.arange(leaves + 1) * count // leaves)
    keys = np.empty(rows)
    top = min(leaves, max(4, leaves // 4096))
    for level in range(top.bit_length()):
        levels = 1 if 1 << level < top else 64

        def grow(node: int, levels: int = levels) -> None:
            _split(tree, points, keys, node, levels)

        threads.each(grow, range(1 << level, 2 << level), rows * 8)
    threads.spans(lambda start, stop: _fill(tree, points, start, stop), leaves, 1024, points.size)
    for level in reversed(range(leaves.bit_length() - 1)):
        parents, children = tree.boxes[1 << level : 2 << level], tree.boxes[2 << level : 4 << level]
        np.minimum(children[::2, 0], children[1::2, 0], out=parents[:, 0])
        np.maximum(children[::2, 1], children[1::2, 1], out=parents[:, 1])
    return tree


def own_rows(tree: Tree) -> Queries:
    """The tree's own rows as queries, in slot order."""
    leaves = len(tree.starts) - 1
    homes = np.repeat(np.arange(leaves, 2 * leaves), np.diff(tree.starts) * TILE)
    return Queries(tree.tiles, homes[: len(tree.order)])


def new_rows(tree: Tree, points: Floats) -> Queries:
    """Other rows as queries, in the order given."""
    rows, columns = points.shape
    padded = np.zeros((-(-rows // TILE) * TILE, columns))
    padded[:rows] = points
    tiles = np.ascontiguousarray(padded.reshape(-1, TILE, columns).transpose(0, 2, 1))
    queries = Queries(tiles, np.empty(rows, np.int64))
    threads.spans(lambda start, stop: _find_homes(tree, queries, start, stop), rows, 16_384)
    return queries


@helper
def _select(keys: Floats, order: Ints, start: int, stop: int, middle: int) -> None:
    """Move the smallest keys of start:stop before `middle`, and `order` with them, without branching on keys."""
    while start < middle < stop:
        size = stop - start
        a, b, c = keys[start + size // 7], keys[start + size * 4 // 9], keys[start + size * 10 // 11]
        pivot = max(min(a, b), min(max(a, b), c))
        for with_ties in range(2):
            cut = np.uint64(start)
            for at in range(np.uint64(start), np.uint64(stop)):
                key, row = keys[at], order[at]
                keys[at], order[at] = keys[cut], order[cut]
                keys[cut], order[cut] = key, row
                cut += np.uint64(key <= pivot if with_ties else key < pivot)
            if np.int64(cut) > start:
                break
        if int(np.int64(cut)) <= middle:
            start = int(np.int64(cut))
        elif with_ties:
            return
        else:
            stop = int(np.int64(cut))


@kernel
def _split(tree: Tree, points: Floats, keys: Floats, root: int, levels: int) -> None:
    """Halve `root` and its descendants, `levels` deep, each at the median of its widest column."""
    leaves, order = len(tree.starts) - 1, tree.order
    width = leaves
    while root * width >= 2 * leaves:
        width //= 2
    for level in range(levels):
        if width < 2:
            break
        for node in range(root << level, (root + 1) << level):
            leaf = node * width - leaves
            start, stop = tree.starts[leaf] * TILE, min(tree.starts[leaf + width] * TILE, len(order))
            step, best, widest = max(1, (stop - start) // PROBES), 0, -1.0
            for column in range(points.shape[1]):
                spread = 0.0
                for at in range(PROBES // 2):
                    value = points[order[min(start + at * step, stop - 1)], column]
                    spread += abs(value - points[order[max(stop - 1 - at * step, start)], column])
                if spread > widest:
                    best, widest = column, spread
            for at in range(start, stop):
                keys[np.uint64(at)] = points[np.uint64(order[np.uint64(at)]), best]
            _select(keys, order, start, stop, tree.starts[leaf + width // 2] * TILE)
        width //= 2


@kernel
def _fill(tree: Tree, points: Floats, first: int, last: int) -> None:
    """Copy the rows of some leaves into their tiles, and measure their boxes."""
    for leaf in range(first, last):
        box = tree.boxes[len(tree.starts) - 1 + leaf]
        for column in range(points.shape[1]):
            low, high = np.inf, -np.inf
            for slot in range(tree.starts[leaf] * TILE, tree.starts[leaf + 1] * TILE):
                value = points[tree.order[slot], column] if slot < len(tree.order) else np.nan
                tree.tiles[slot >> 3, column, slot & 7] = value
                low = value if value < low else low
                high = value if value > high else high
            box[0, column], box[1, column] = low, high


@kernel
def _find_homes(tree: Tree, queries: Queries, start: int, stop: int) -> None:
    for slot in range(start, stop):
        query, node = queries.tiles[slot >> 3, :, slot & 7], 1
        while node < len(tree.starts) - 1:
            node *= 2
            node += to_box(tree, node + 1, query, False) < to_box(tree, node, query, False)
        queries.homes[slot] = node


@helper
def to_box(tree: Tree, node: int, query: Floats, manhattan: bool) -> float:
    """The least distance that a row under `node` can have."""
    total, at = 0.0, np.uint64(node)
    for column in range(len(query)):
        below, above = tree.boxes[at, 0, column] - query[column], query[column] - tree.boxes[at, 1, column]
        gap = below if below > above else above
        gap = gap if gap > 0.0 else 0.0
        total += gap if manhattan else gap * gap
    return total


@helper
def to_tile(tree: Tree, tile: int, query: Floats, manhattan: bool) -> Any:
    """The distances to the eight slots of a tile, over the columns that the query has."""
    total = splat(0.0, TILE)
    for column in range(len(query)):
        if query[column] != query[column]:
            continue
        gap = subtract(load(tree.tiles, (tile * len(query) + column) * TILE, TILE), splat(query[column], TILE))
        total = add(total, absolute(gap) if manhattan else multiply(gap, gap))
    return total


@helper
def begin(stack: Ints, home: int) -> int:
    """Stack the siblings of a leaf's ancestors, the nearest uppermost, and then the leaf. Returns the height."""
    depth = 0
    while home >> depth > 1:
        depth += 1
    for level in range(depth):
        stack[level] = (home >> (depth - 1 - level)) ^ 1
    stack[depth] = home
    return depth + 1
