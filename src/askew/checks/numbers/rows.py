"""Rows that are odd in many columns at once, though in none of them by much."""

import math
from dataclasses import dataclass, replace

import numpy as np

from askew import thresholds
from askew.arrays import Floats, Singles, expect, thinned
from askew.checks import pooling
from askew.covariance import Ellipsoid
from askew.kernels.curves import asinh
from askew.kernels.remoteness import WIDTH, pack, remoteness
from askew.kernels.surprise import NO_TAIL, audit_tails, surprise

FAR = 100.0  # In spreads. Values further out are the cell view's business.
DEPTHS = {1_000_000: 40, 50_000_000: 6, math.inf: 2}  # By the most cells. Deeper is more local, and slower in step.
KEEP, ITERATIONS = 0.75, 3  # The ellipsoid is refitted this often to this share of rows, so outliers cannot stretch it.
RIDGE, SAMPLE = 0.02, 4097  # The ridge keeps an exact relation from flattening it. More rows would only take time.
LEAST_DISTANCE, LEAST_SPREAD = 0.01, 1e-3  # Copies of a row are at distance 0, which has no logarithm and no spread.
DEPTH, NARROWEST = 0.01, 0.3  # The tail passes over this share of suspects, and ties cannot make its scale less.


@dataclass(frozen=True)
class RowView:
    """The sum of two standardised log distances, which fail on different data: from the ellipsoid of the bulk,
    and from the nearest rows. For the second, asinh keeps one long tail from deciding every distance."""

    panels: Singles
    ellipsoid: Ellipsoid
    middle: Floats
    spread: Floats
    tails: Floats

    def audit(self, columns: int) -> None:
        expect(self.panels, max(len(self.panels), 1), columns + 1, WIDTH)
        self.ellipsoid.audit(columns)
        expect(self.middle, 2, 1)
        expect(self.spread, 2, 1, positive=True)
        audit_tails(self.tails, 1)

    def _parts(self, values: Floats) -> Floats:
        distances = np.array([remoteness(self.panels, asinh(values)), self.ellipsoid.squared(values) ** 0.5])
        return np.asarray(np.log(distances + LEAST_DISTANCE))

    def _total(self, parts: Floats) -> Floats:
        return np.asarray(((parts - self.middle) / self.spread).sum(axis=0))

    def surprise(self, values: Floats) -> Floats:
        """`values` (columns, rows) are scaled, within FAR, and have no gaps."""
        return np.asarray(surprise(self._total(self._parts(values))[None], self.tails)[0])

    @classmethod
    def fit(cls, values: Floats, rows: int, seed: int, summarise: bool = False) -> "RowView":
        """`values` are a sample of a table of `rows`. With `summarise`, the centres of small clusters are kept."""
        depth = next(depth for most, depth in DEPTHS.items() if rows * len(values) <= most)
        empty, ellipsoid = np.empty(0), Ellipsoid.fit(thinned(values, SAMPLE), KEEP, RIDGE, ITERATIONS)
        reference = asinh(values)
        if summarise:
            reference = np.repeat(pooling.centres(thinned(reference, SAMPLE)), pooling.FEWEST, axis=1)
        view = cls(pack(reference, depth, seed), ellipsoid, empty, empty, empty)
        parts = view._parts(values)
        view = replace(view, middle=parts.mean(axis=1)[:, None], spread=parts.std(axis=1)[:, None] + LEAST_SPREAD)
        falling = np.sort(view._total(parts))[::-1]
        tail = thresholds.fit_tail(falling, to=DEPTH)
        upper = tail._replace(scale=max(tail.scale, NARROWEST)).side(centre=falling[-1] - 1)
        return replace(view, tails=np.array([[upper, NO_TAIL]]))
