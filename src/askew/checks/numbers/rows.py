"""Rows that are odd in many columns at once, though in none of them by much."""

import math
from dataclasses import dataclass, replace

import numpy as np

from askew import thresholds
from askew.arrays import Floats, Singles, expect
from askew.covariance import Ellipsoid
from askew.kernels.curves import asinh
from askew.kernels.remoteness import WIDTH, pack, remoteness
from askew.kernels.surprise import audit_tails, surprise

FAR = 100.0  # In spreads. Values further out are the cell view's business.
DEPTHS = {1_000_000: 40, 50_000_000: 6, math.inf: 2}
"""By the most cells in the table. Deep reference sets look more locally, for a small gain at a cost in proportion."""
KEEP, RIDGE, ITERATIONS = 0.75, 0.02, 3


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
        return np.log([remoteness(self.panels, asinh(values)) + 0.01, self.ellipsoid.squared(values) ** 0.5 + 0.01])

    def _total(self, parts: Floats) -> Floats:
        return np.asarray(((parts - self.middle) / self.spread).sum(axis=0))

    def surprise(self, values: Floats) -> Floats:
        """`values` (columns, rows) are scaled, within FAR, and have no gaps."""
        return np.asarray(surprise(self._total(self._parts(values))[None], self.tails)[0])

    @classmethod
    def fit(cls, values: Floats, rows: int, seed: int) -> "RowView":
        """`values` are a sample of a table of `rows`."""
        depth = next(depth for most, depth in DEPTHS.items() if rows * len(values) <= most)
        empty, ellipsoid = (
            np.empty(0),
            Ellipsoid.fit(values[:, :: values.shape[1] // 4097 + 1], KEEP, RIDGE, ITERATIONS),
        )
        view = cls(pack(asinh(values), depth, seed), ellipsoid, empty, empty, empty)
        parts = view._parts(values)
        view = replace(view, middle=parts.mean(axis=1, keepdims=True), spread=parts.std(axis=1, keepdims=True) + 1e-3)
        falling = np.sort(view._total(parts))[::-1]
        tail = thresholds.fit_tail(falling, to=0.01)
        tail = tail._replace(scale=max(tail.scale, 0.3))
        return replace(view, tails=np.array([[tail.for_surprise(falling[-1] - 1), [0, np.inf, 0, 1, 0]]]))
