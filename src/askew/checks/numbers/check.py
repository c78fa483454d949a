"""The statistical views as one check."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from askew.arrays import Ints, stack
from askew.checks.numbers import reasons, swaps
from askew.checks.numbers.views import Views
from askew.checks.protocol import Check
from askew.findings import ODD_ROW, Findings, Range
from askew.table.table import Table


@dataclass(frozen=True)
class Numbers(Views, Check):
    name = "numbers"
    can_be_excused = True

    def explain(self, table: Table, rows: Ints) -> Findings:
        return reasons.explain(self, table, rows)

    def propose(self, table: Table, found: Findings) -> list[Findings]:
        found = found.take(np.isin(found.column, self.names) & ~found.has(ODD_ROW))
        if self.cells is None or len(self.names) < 2 or not len(found):
            return []
        culprits = found.culprits()
        columns, codes = self.read(table.take(culprits.row))
        places = np.array([self.names.index(name) for name in culprits.column])
        proposed = swaps.propose(self, self.cells, stack(columns), codes, places)
        return [*(swap.placed(culprits.row) for swap in proposed), swaps.among(found)]

    def expect(self, table: Table, column: str, rows: Ints) -> Range | None:
        """The value that its row predicts, within the usual range of its column."""
        if self.cells is None or column not in self.names:
            return None
        columns, codes = self.read(table.take(rows))
        which = np.full(len(rows), self.names.index(column))
        expectation = self.cells.assess(stack(columns), codes).expectation
        return Range(self.cells.expected(expectation, np.arange(len(rows)), which)[0], *self.cells.usual(which)[1:])

    def details(self) -> dict[str, dict[str, Any]]:
        return reasons.describe(self)
