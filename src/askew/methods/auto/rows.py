"""Rows that are odd in many columns at once, though in none of them by much."""

from dataclasses import dataclass, replace

import numpy as np

from askew import thresholds
from askew.arrays import Floats, Singles, expect
from askew.kernels.remoteness import WIDTH, pack, remoteness
from askew.kernels.surprise import audit_tails, surprise
from askew.methods.auto.margins import asinh
from askew.methods.covariance import Ellipsoid

FAR = 100.0  # In spreads. Values further out are the cell view's business.
DEEP, SHALLOW = 40, 6  # Deep reference sets look more locally, for a small gain at a cost in proportion.
SMALL = 1_000_000  # Cells.
KEEP, RIDGE, TURNS = 0.75, 0.02, 3


@dataclass(frozen=True)
class RowView:
    """The sum of two standardised log distances, which fail on different data: from the ellipsoid of the bulk,
    and from the nearest rows."""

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
        return np.log([remoteness(self.panels, _tamed(values)) + 0.01, self.ellipsoid.squared(values) ** 0.5 + 0.01])

    def _total(self, parts: Floats) -> Floats:
        return np.asarray(((parts - self.middle) / self.spread).sum(axis=0))

    def surprise(self, values: Floats) -> Floats:
        """`values` (columns, rows) are plain, within FAR, and have no gaps."""
        return np.asarray(surprise(self._total(self._parts(values))[None], self.tails)[0])

    @classmethod
    def fit(cls, values: Floats, rows: int, seed: int) -> "RowView":
        """`values` are a sample of a table of `rows`."""
        depth = DEEP if rows * len(values) <= SMALL else SHALLOW
        empty, ellipsoid = np.empty(0), Ellipsoid.fit(values[:, :: values.shape[1] // 4097 + 1], KEEP, RIDGE, TURNS)
        view = cls(pack(_tamed(values), depth, seed), ellipsoid, empty, empty, empty)
        parts = view._parts(values)
        view = replace(view, middle=parts.mean(axis=1, keepdims=True), spread=parts.std(axis=1, keepdims=True) + 1e-3)
        falling = np.sort(view._total(parts))[::-1]
        tail = thresholds.fit_tail(falling, to=0.01)
        tail = tail._replace(scale=max(tail.scale, 0.3))
        return replace(view, tails=np.array([[tail.for_surprise(falling[-1] - 1), [0, np.inf, 0, 1, 0]]]))


def _tamed(values: Floats) -> Singles:
    """asinh, so that one long tail does not decide every distance."""
    return asinh(values.astype(np.float32))
