"""Reduce what a baseline stores to summaries of ten rows or more, so that it gives no row away."""

import numpy as np

from askew.arrays import Array, Floats
from askew.table.table import Category, Role, Table

FEWEST = 10  # Rows behind anything that a baseline keeps.
TRIMMED = 2  # Values at each end of a pool that its mean leaves out, so that a wild one neither moves it nor shows.
DIGITS = 2  # Of a size or a bound. More would let the value behind it be worked out, and fewer would move the cuts.
BULK = (0.1, 0.9)  # The quantiles between which a column's spread is measured.
NEGLIGIBLE = 1e-300  # Smaller sizes have no power of ten to round to.


def applies(table: Table) -> bool:
    """Whether what is learnt from a table is to be summaries alone. A series, or a handful of rows, has none."""
    return table.is_baseline and table.rows >= FEWEST and table.times is None


def is_withheld(table: Table, name: str) -> bool:
    """Whether a column names people or things, and the user has not asked for it to be kept."""
    return table.roles.get(name) in (Role.KEY, Role.IDENTIFIER, Role.TEXT) and name not in table.kept_keys


def common_labels(category: Category) -> set[str]:
    return {category.labels[code] for code in np.flatnonzero(category.counts() >= FEWEST).tolist()}


def common_values(values: Floats) -> Floats:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return np.asarray(distinct[counts >= FEWEST])


def pooled(values: Floats) -> Floats:
    """One column with each rare value replaced by the trimmed mean of its pool: ten or so that are next in size.

    Common values stay, and join no pool, since they could be subtracted from its mean. Where the rare values are too
    few for a pool, they take the common one next below, or the lowest. With no common one either, they become NaN.
    """
    common, found = common_values(values), values.copy()
    rare = np.flatnonzero(~np.isnan(values) & ~np.isin(values, common))
    rare = rare[np.argsort(values[rare], kind="stable")]
    if len(rare) >= FEWEST:
        starts = np.arange(len(rare) // FEWEST + 1) * len(rare) // (len(rare) // FEWEST)
        sizes = np.diff(starts)
        pool = np.repeat(np.arange(len(sizes)), sizes)
        place = np.arange(len(rare)) - starts[pool]
        is_inner = (place >= TRIMMED) & (place < sizes[pool] - TRIMMED)
        found[rare] = np.bincount(pool, np.where(is_inner, values[rare] / (sizes - 2 * TRIMMED)[pool], 0.0))[pool]
    elif len(common):
        found[rare] = common[np.maximum(np.searchsorted(common, values[rare]) - 1, 0)]
    else:
        found[rare] = np.nan
    return found


def centres(values: Floats) -> Floats:
    """Rows (columns, rows) as the means of clusters of ten or so alike, found by halving along the widest column.

    Columns are pooled first, lest a value among nine zeros be read from their mean. A mean of under ten is NaN.
    """
    points = np.array([pooled(column) for column in values]).T
    ranks = np.nan_to_num(points).clip(-1e100, 1e100)
    pending, clusters = [np.arange(len(points))], []
    while pending:
        rows = pending.pop()
        if (count := len(rows) // FEWEST) < 2:
            clusters.append(rows)
            continue
        rows = rows[np.argsort(ranks[rows, ranks[rows].var(axis=0).argmax()], kind="stable")]
        pending += np.split(rows, [len(rows) * (count // 2) // count])
    sizes = np.array([len(rows) for rows in clusters])
    starts, points = np.cumsum(sizes) - sizes, points[np.concatenate(clusters)]
    return np.ascontiguousarray(np.add.reduceat(points / np.repeat(sizes, sizes)[:, None], starts).T)


def grain(sizes: Array | float) -> Floats:
    """The power of ten that leaves each size DIGITS significant digits."""
    sizes = np.abs(sizes)
    sizes = np.where(np.isfinite(sizes) & (sizes > NEGLIGIBLE), sizes, 1.0)
    return np.asarray(10.0 ** (np.floor(np.log10(sizes)) - DIGITS + 1))


def rounded(values: Array | float, step: Array | float | None = None) -> Floats:
    """To multiples of `step`, or else to DIGITS significant digits."""
    step = grain(values) if step is None else step
    return np.asarray(np.rint(np.divide(values, step)) * step)


@np.errstate(over="ignore")
def widened(low: float, high: float, values: Floats) -> tuple[float, float]:
    """Two bounds on a column, rounded outwards: coarsely beside its spread, and more so the further out they lie."""
    present = values[~np.isnan(values)] / 2  # Whole distances could overflow.
    if not len(present):
        return low, high
    bottom, top = np.quantile(present, BULK, method="nearest")
    ends = np.array([-low, high])
    step = grain(np.maximum(top - bottom, np.abs([low / 2 - bottom, high / 2 - top])))
    below, above = np.maximum(np.ceil(ends / step) * step, ends).tolist()
    return -below, above
