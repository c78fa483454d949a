"""The default method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from askew.arrays import Floats, Ints, stack
from askew.errors import require_number
from askew.findings import Findings
from askew.methods.auto import reasons
from askew.methods.auto.model import Views
from askew.methods.protocol import Method, Model, Scores
from askew.table.layout import Layout
from askew.table.table import Table


@dataclass(frozen=True)
class AutoModel(Model):
    cut: float
    views: Views

    def score(self, table: Table) -> Scores:
        scores = self.views.score(table)
        return Scores(scores > self.cut, scores)

    def audit(self, layout: Layout) -> None:
        self.views.audit(layout)

    @property
    def holds_rows(self) -> bool:
        return self.views.rows is not None

    def explain(self, table: Table, rows: Ints) -> Findings:
        return reasons.explain(self.views, table, rows)

    def expected(self, table: Table, name: str, rows: Ints) -> Floats:
        assert self.views.cells is not None
        columns, codes, _ = self.views.read(table.take(rows))
        seen, column = self.views.cells.weigh(stack(columns), codes), np.full(len(rows), self.views.names.index(name))
        return np.asarray(self.views.cells.expected(seen.expectation, np.arange(len(rows)), column)[0])

    def details(self, scores: Scores) -> dict[str, Any]:
        return reasons.describe(self.views)


@dataclass(frozen=True)
class Auto(Method):
    """Judge each cell against its column and its row, each row against the rest, and look for groups apart.

    It takes numbers, categories and missing values together. A row is flagged when its score passes
    minus the log of the false alarm rate.

    Args:
        false_alarm_rate: The share of clean rows that may be flagged.
    """

    false_alarm_rate: float = 0.001

    name = "auto"
    uses_categories = True
    streams = "sampled"

    def __post_init__(self) -> None:
        require_number("false_alarm_rate", self.false_alarm_rate, below=0.5)

    def fit(self, table: Table, seed: int = 0) -> AutoModel:
        views = Views.fit(table, self.false_alarm_rate, seed)
        return AutoModel(views.cut, views)

    def fit_score(self, table: Table, seed: int) -> tuple[Model, Scores]:
        model = self.fit(table, seed)
        return model, model.score(table)
