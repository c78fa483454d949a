"""The statistical views as one check."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from askew.arrays import Floats, Ints, stack
from askew.checks.numbers import reasons
from askew.checks.numbers.views import Views
from askew.checks.protocol import Check
from askew.findings import Findings, Range
from askew.table.layout import Layout
from askew.table.table import Table


@dataclass(frozen=True)
class Numbers(Check):
    views: Views

    name = "numbers"

    @classmethod
    def fit(cls, table: Table, rate: float, seed: int) -> Self:
        return cls(Views.fit(table, rate, seed))

    def surprise(self, table: Table) -> Floats:
        return self.views.score(table)

    def explain(self, table: Table, rows: Ints) -> Findings:
        return reasons.explain(self.views, table, rows)

    def expect(self, table: Table, column: str, rows: Ints) -> Range | None:
        """The value that its row predicts, within the usual range of its column."""
        if self.views.cells is None or column not in self.views.names:
            return None
        columns, codes = self.views.read(table.take(rows))
        cells, which = self.views.cells, np.full(len(rows), self.views.names.index(column))
        expected = cells.expected(cells.assess(stack(columns), codes).expectation, np.arange(len(rows)), which)[0]
        return Range(expected, *cells.usual(which)[1:])

    def details(self) -> dict[str, dict[str, Any]]:
        return reasons.describe(self.views)

    def audit(self, layout: Layout) -> None:
        self.views.audit(layout)

    @property
    def holds_rows(self) -> bool:
        return self.views.rows is not None
