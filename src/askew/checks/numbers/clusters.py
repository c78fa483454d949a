"""Small groups of rows that stand apart from the rest, across a gap."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from askew.arrays import Codes, Flags, Floats, ensure, expect, thinned
from askew.checks.placeholders import label_counts
from askew.covariance import Ellipsoid

FEWEST, LARGEST = 5, 0.2  # Fewer rows are single outliers, and a larger share is part of the bulk.
FAR_ALONE = 6.0  # A group apart in one column only needs a gap of this many spreads; real tables have many narrower.
MOST, CANDIDATES, NEW_SHARE = 5, 20, 0.25  # Groups kept, gaps tried, and the share of a group's rows that must be new.
CLIP, CORE_CLIP = 1e6, 50  # In spreads, so that one wild value decides neither a sum nor a direction.
ROWS_PER_COLUMN = 10  # With fewer rows, some direction parts any few of them from the rest.
END_ROWS = 50  # More rows than this at one value, not far from the rest, are at a floor or a ceiling.
STRAY_ONE_IN, SMALL_GROUP = 100, 15  # So few rows in a gap do not close it. A group this small needs twice the gap.
GAPS_TRIED, LEAST_STEPS, END_STEPS = 40, 3, 20  # Each try costs a pass. A gap spans so many of the nearest steps.
OUTER_ONE_IN, NORMAL_SPAN = 20, 3.3  # The rest's spread omits its outer twentieths; a normal then spans 3.3 deviations.
CORE_SAMPLE, CORE_SHARE, CORE_RIDGE = 4096, 0.75, 0.05  # A rough ellipsoid of the bulk, too tight to hold any group.
SEED_SHARES = (0.002, 0.02, 0.08)  # A direction is tried for a group of about each of these shares of the rows.
USUAL, MOST_OF = (0.1, 0.9), (0.2, 0.8)  # The quantiles of a group that are shown, and that must clear the rest.
EDGE_ONE_IN = 400  # The range of the rest passes over this few strays.
MOST_LEVELS, ROWS_PER_LEVEL, LEVEL_SHARE = 30, 8, 0.25  # Set values are few and repeated, and none is far the rarest.
LABELLED = 0.8  # A category explains a group when this share of the group has labels that are mostly its own.


class Gap(NamedTuple):
    middle: float
    width: float  # In spreads of the rest.
    rows_above: int


@dataclass(frozen=True)
class Cluster:
    """The rows whose scaled values, weighted and summed, pass a threshold."""

    weights: Floats
    threshold: float
    gap: float
    """How far it stands from the rest, in their spreads."""
    columns: tuple[int, ...]
    """Where it differs from the rest, most first."""
    low: Floats
    high: Floats
    """Its usual scaled values in those columns."""

    def audit(self, columns: int) -> None:
        ensure(self.columns and all(0 <= at < columns for at in self.columns))
        expect(self.weights, columns)
        expect(np.array([self.low, self.high]), 2, len(self.columns))

    def holds(self, scaled: Floats) -> Flags:
        return _project(self.weights, scaled) > self.threshold


def _project(weights: Floats, scaled: Floats) -> Floats:
    total = np.zeros(scaled.shape[1])
    for column in np.flatnonzero(weights):
        total += weights[column] * np.nan_to_num(scaled[column]).clip(-CLIP, CLIP)
    return total


def find(scaled: Floats, codes: Codes) -> tuple[list[Cluster], set[int]]:
    """Look for a gap along each column, and along the directions in which the farthest rows lie.

    Also returns the columns of the groups that a category or a set value names, which are no surprise.
    """
    count, rows = scaled.shape
    if rows < FEWEST / LARGEST:
        return [], set()
    filled = np.nan_to_num(scaled).clip(-CLIP, CLIP)
    ordered = np.sort(filled, axis=1)
    found = [(gap, at, sign) for at in range(count) for sign in (1, -1) if (gap := _gap(sign * ordered[at, ::-sign]))]
    candidates = [(gap, np.where(np.arange(count) == at, float(sign), 0.0)) for gap, at, sign in found]
    if 1 < count <= rows / ROWS_PER_COLUMN:
        candidates += [(gap, w) for w in _directions(filled) if (gap := _gap(np.sort(_project(w, filled))[::-1]))]
    clusters, named, taken = list[Cluster](), set[int](), np.zeros(rows, np.bool_)
    for (threshold, width, _), weights in sorted(candidates, key=lambda pair: -pair[0].rows_above)[:CANDIDATES]:
        inside = _project(weights, filled) > threshold
        if (inside & ~taken).sum() < max(FEWEST, NEW_SHARE * inside.sum()) or (taken | inside).mean() > LARGEST:
            continue
        columns = _differing(filled, inside)
        is_crowded = width < FAR_ALONE / 2 and inside.sum() > END_ROWS
        is_an_end = columns and is_crowded and not np.ptp(filled[columns[0], inside])
        is_set = is_an_end or (columns and _is_a_level(ordered[columns[0]], inside))
        if is_set or any(_explains(labels, inside) for labels in codes):
            named.update(columns)
        elif len(columns) > 1 or (width > FAR_ALONE and columns):
            low, high = np.quantile(filled[columns][:, inside], USUAL, axis=1)
            clusters.append(Cluster(weights, threshold, width, tuple(columns), low, high))
            taken |= inside
    return clusters[:MOST], named


def _gap(falling: Floats) -> Gap | None:
    """The gap that has the most rows above it."""
    sizes = np.arange(FEWEST, int(LARGEST * len(falling)) + 1)
    stray = sizes // STRAY_ONE_IN
    widths = falling[sizes - 1 - stray] - falling[sizes + stray]
    thinning = falling[sizes + stray] - falling[2 * sizes + stray]
    compact = falling[sizes // 2] - falling[sizes - 1 - stray] < widths
    fits = np.flatnonzero((widths > 1) & (widths > thinning * (1 + SMALL_GROUP / sizes)) & compact)
    for at in fits[::-1][:GAPS_TRIED]:
        rest = falling[sizes[at] + stray[at] :]
        steps = -np.diff(rest)[rest[1:] < rest[:-1]]
        spread = (rest[len(rest) // OUTER_ONE_IN] - rest[-1 - len(rest) // OUTER_ONE_IN]) / NORMAL_SPAN
        if len(steps) and widths[at] > LEAST_STEPS * np.median(steps[:END_STEPS]) and widths[at] > spread:
            return Gap(float(rest[0] + widths[at] / 2), float(widths[at] / max(spread, 1.0)), int(sizes[at]))
    return None


def _directions(filled: Floats) -> list[Floats]:
    part = thinned(filled, CORE_SAMPLE).clip(-CORE_CLIP, CORE_CLIP)
    core = Ellipsoid.fit(part, CORE_SHARE, CORE_RIDGE, 1)
    far = np.argsort(-core.squared(part), kind="stable")
    directions = []
    for share in SEED_SHARES:
        seed = part[:, far[int(share * len(far))], None]
        near = np.argsort(((part - seed) ** 2).sum(axis=0), kind="stable")[: max(FEWEST, int(share * len(far)))]
        weights = core.direction(part[:, near].mean(axis=1) - core.centre[:, 0])
        directions.append(weights / (np.linalg.norm(weights) or 1.0))
    return directions


def _differing(filled: Floats, inside: Flags) -> list[int]:
    rest = np.sort(filled[:, ~inside], axis=1)
    edge = rest.shape[1] // EDGE_ONE_IN
    low, high = np.quantile(filled[:, inside], MOST_OF, axis=1)
    beyond = np.maximum(low - rest[:, -1 - edge], rest[:, edge] - high)
    return [int(at) for at in np.argsort(-beyond, kind="stable") if beyond[at] > 0]


def _is_a_level(ordered: Floats, inside: Flags) -> bool:
    """Whether the column has a few set values, such as doses, and the group is no rarer than they usually are."""
    levels = 1 + np.count_nonzero(np.diff(ordered))
    return bool(2 < levels <= min(MOST_LEVELS, len(ordered) / ROWS_PER_LEVEL) and inside.mean() * levels > LEVEL_SHARE)


def _explains(labels: Codes, inside: Flags) -> bool:
    within, overall = label_counts(labels, inside)
    return bool(within[within > 0.5 * overall].sum() > LABELLED * inside.sum())
