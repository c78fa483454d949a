"""Small groups of rows that stand apart from the rest, across a gap."""

from dataclasses import dataclass

import numpy as np

from askew.arrays import Codes, Flags, Floats, ensure, expect
from askew.checks.placeholders import label_counts
from askew.covariance import Ellipsoid

FEWEST, LARGEST = 5, 0.2  # In rows, and as a share of them.
FAR_ALONE = 6.0  # A group apart in one column only needs a gap of this many spreads; real tables have many narrower.
MOST = 5
CLIP = 1e6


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
    if 1 < count <= rows / 10:  # With fewer rows, some direction parts any few of them from the rest.
        candidates += [(gap, w) for w in _directions(filled) if (gap := _gap(np.sort(_project(w, filled))[::-1]))]
    clusters: list[Cluster] = []
    named: set[int] = set()
    taken = np.zeros(rows, np.bool_)
    for (threshold, width, _), weights in sorted(candidates, key=lambda pair: -pair[0][2])[: 4 * MOST]:
        inside = _project(weights, filled) > threshold
        if np.count_nonzero(inside & ~taken) < max(FEWEST, inside.sum() / 4) or (taken | inside).mean() > LARGEST:
            continue
        columns = _differing(filled, inside)
        # Many rows at one value, not far from the rest, are at a floor or a ceiling.
        is_an_end = columns and width < FAR_ALONE / 2 and inside.sum() > 50 and not np.ptp(filled[columns[0], inside])
        is_set = is_an_end or (columns and _is_a_level(ordered[columns[0]], inside))
        if is_set or any(_explains(labels, inside) for labels in codes):
            named.update(columns)
        elif len(columns) > 1 or (width > FAR_ALONE and columns):
            low, high = np.quantile(filled[columns][:, inside], [0.1, 0.9], axis=1)
            clusters.append(Cluster(weights, threshold, width, tuple(columns), low, high))
            taken |= inside
    return clusters[:MOST], named


def _gap(falling: Floats) -> tuple[float, float, int] | None:
    """The middle of the gap under the most rows, its width in spreads of the rest, and how many lie above it."""
    sizes = np.arange(FEWEST, int(LARGEST * len(falling)) + 1)
    stray = sizes // 100  # A few rows in the gap do not close it.
    widths = falling[sizes - 1 - stray] - falling[sizes + stray]
    thinning = falling[sizes + stray] - falling[2 * sizes + stray]
    compact = falling[sizes // 2] - falling[sizes - 1 - stray] < widths
    fits = np.flatnonzero((widths > 1) & (widths > thinning * (1 + 15 / sizes)) & compact)
    for at in fits[::-1][:40]:
        rest = falling[sizes[at] + stray[at] :]
        steps = -np.diff(rest)
        steps = steps[steps > 0]
        spread = (rest[len(rest) // 20] - rest[-1 - len(rest) // 20]) / 3.3
        if len(steps) and widths[at] > 3 * np.median(steps[:20]) and widths[at] > spread:
            return float(rest[0] + widths[at] / 2), float(widths[at] / max(spread, 1.0)), int(sizes[at])
    return None


def _directions(filled: Floats) -> list[Floats]:
    part = filled[:, :: filled.shape[1] // 4096 + 1].clip(-50, 50)
    core = Ellipsoid.fit(part, 1 - LARGEST - 0.05, 0.05, 1)
    far = np.argsort(-core.squared(part), kind="stable")
    directions = []
    for share in (0.002, 0.02, 0.08):
        seed = part[:, far[int(share * len(far))], None]
        near = np.argsort(((part - seed) ** 2).sum(axis=0), kind="stable")[: max(FEWEST, int(share * len(far)))]
        weights = core.direction(part[:, near].mean(axis=1) - core.centre[:, 0])
        directions.append(weights / (np.linalg.norm(weights) or 1.0))
    return directions


def _differing(filled: Floats, inside: Flags) -> list[int]:
    rest = np.sort(filled[:, ~inside], axis=1)
    edge = rest.shape[1] // 400
    low, high = np.quantile(filled[:, inside], [0.2, 0.8], axis=1)
    beyond = np.maximum(low - rest[:, -1 - edge], rest[:, edge] - high)
    return [int(at) for at in np.argsort(-beyond, kind="stable") if beyond[at] > 0]


def _is_a_level(ordered: Floats, inside: Flags) -> bool:
    """Whether the column has a few set values, such as doses, and the group is no rarer than they usually are."""
    levels = 1 + np.count_nonzero(np.diff(ordered))
    return bool(2 < levels <= min(30, len(ordered) / 8) and inside.mean() * levels > 0.25)


def _explains(labels: Codes, inside: Flags) -> bool:
    """Whether most of the group has labels that are mostly its own."""
    within, overall = label_counts(labels, inside)
    return bool(within[within > 0.5 * overall].sum() > 0.8 * inside.sum())
