"""How each kind of method reads a series."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from askew.arrays import Floats
from askew.kernels import rolling
from askew.methods.protocol import Method, Model, Scores
from askew.methods.series import model
from askew.methods.series.detect import Span, Trace, detect, match_spans, merge
from askew.methods.series.expectation import BAND, Expectation
from askew.methods.series.grid import TimeGrid
from askew.methods.series.signals import CUT
from askew.table.table import Table

TREND = 25  # Slots in the running median that the classic methods take for the trend.
LONGEST_RUN = 5  # Flagged slots further apart than this in one run read better as a change of level.


def by_signals(columns: list[Floats], grid: TimeGrid) -> tuple[list[Trace], float]:
    return [detect(values, grid.calendar) for values in columns], CUT


def by_residuals(method: Method, seed: int, columns: list[Floats], grid: TimeGrid) -> tuple[list[Trace], float]:
    """A table method judges what is left after trend and season."""
    fits = [Expectation.of(values, grid.calendar) for values in columns]
    levels = [rolling.level(fit.parts.rest, TREND) for fit in fits]
    left = [np.where(fit.gaps, np.nan, fit.parts.rest - level) for fit, level in zip(fits, levels, strict=True)]
    table = Table(grid.size, tuple(map(str, range(len(columns)))), left)
    fitted, scores = method.fit_score(table, seed)
    found = fitted.explain(table, np.flatnonzero(scores.flags))
    score, traces = np.nan_to_num(scores.values, nan=-np.inf), []
    for name, fit, level in zip(table.names, fits, levels, strict=True):
        own, band = found.take(found.column == name), fit.in_units(level, BAND * fit.noise)
        band[1:, own.row] = fit.scale.back((fit.parts.season + level)[own.row] + np.array([own.low, own.high]))
        spans = merge([Span(row, row, row, score[row], "spike") for row in own.row.tolist()])
        spans = [span._replace(signal="level") if span.last - span.first > LONGEST_RUN else span for span in spans]
        traces.append(Trace(match_spans(score, spans, fitted.cut), band, spans, fit.parts.periods))
    return traces, fitted.cut


@dataclass(frozen=True)
class OverTime(Method):
    """Any method, applied to rows that have times."""

    inner: Method

    def fit_score(self, table: Table, seed: int) -> tuple[Model, Scores]:
        if self.inner.reads_time:
            return self.inner.fit_score(table, seed)
        return model.judge(
            table, by_signals if self.inner.has_series_signals else partial(by_residuals, self.inner, seed)
        )
