"""Judge the rows that continue a fitted series."""

from dataclasses import dataclass, replace

import numpy as np

from askew import thresholds, wording
from askew.arrays import Flags, Floats, Ints, ensure, expect, stack
from askew.errors import AskewError
from askew.findings import Event, Findings
from askew.kernels.runs import Runs, Statistics
from askew.methods.fences import Fence, FenceMethod
from askew.methods.protocol import Method, Model, Scores
from askew.methods.series.describing import describe, describe_gaps
from askew.methods.series.detect import LONGEST_SPIKE, Span, Trace
from askew.methods.series.detectors import OverTime
from askew.methods.series.expectation import BAND
from askew.methods.series.forecast import Forecast
from askew.methods.series.grid import MONTH, TimeGrid, month_numbers
from askew.methods.series.model import CODED, NO_EVENT, Column, SeriesModel, is_long_enough
from askew.table.layout import Layout
from askew.table.table import Table
from askew.table.times import FARTHEST, Times

KEPT = 50_000  # The latest rows of a series that a baseline keeps. Three years of hours fit.
RATE = 1e-4  # The share of ordinary values that the default method's fences aim to leave outside.
NARROWEST = 4.5  # In spreads. New errors run larger than the history's own, so no fence is closer.
LIGHT_TAIL, WIDEST, ERRORS_PER_SPREAD = -0.1, 5.0, 100  # A short history cannot show a heavy tail: fences widen slowly.
SHORTEST_STEP = 1e-10  # Seconds. No stamp is finer than a nanosecond.


@dataclass(frozen=True)
class Continuation(Model):
    """A row is scored by its error from a forecast, which its batch cannot sway. Discords have no forecast."""

    cut: float
    method: Method
    times: Times
    values: Floats
    """(columns, rows), in the order of time."""
    step: float
    forecasts: tuple[Forecast | None, ...]
    errors: Model | None
    """Judges the errors, in spreads."""

    def audit(self, layout: Layout) -> None:
        rows = len(self.times.wall)
        ensure(layout.time and self.step > 0 and len(self.forecasts) == len(layout.numbers))
        ensure((self.errors is None) == self.method.reads_time and not np.isinf(self.values).any())
        expect(np.array([self.times.wall, self.times.instant]), 2, rows)
        if self.times.is_calendar:
            steps = np.diff(self.times.wall)
            farthest = np.abs([self.times.wall, self.times.instant]).max(initial=0) + abs(self.times.origin)
            ensure(farthest < FARTHEST and (steps[steps != 0] > SHORTEST_STEP).all())
        expect(self.values, len(layout.numbers), rows, finite=False)
        for forecast in filter(None, self.forecasts):
            forecast.audit()
        if self.errors:
            self.errors.audit(Layout(layout.numbers))

    def score(self, table: Table) -> Scores:
        return self.judge(table)[1]

    def explain(self, table: Table, rows: Ints) -> Findings:
        return self.judge(table)[0].explain(table, rows)

    def judge(self, table: Table) -> tuple[Model, Scores]:
        times = self._aligned(table)
        joined, new = self._joined(table, times)
        if self.errors is None:
            return _replayed(self.method, joined, new)
        horizons, errors = self._horizons(times.wall), np.full((len(table.names), table.rows), np.nan)
        bands = np.full((len(table.names), 3, table.rows), np.nan)
        for at, forecast in enumerate(self.forecasts):
            if forecast:
                mean, spread = forecast.at(horizons)
                errors[at] = (forecast.scale.forward(table.numbers[at]) - mean) / spread
                bands[at] = forecast.scale.back(np.array([mean, mean - BAND * spread, mean + BAND * spread]))
        residuals = Table(table.rows, table.names, errors)
        scores = self.errors.score(residuals)
        found = self.errors.explain(residuals, np.flatnonzero(scores.flags))
        # What only the run of values shows, such as a stuck sensor, is told too, though it flags no row.
        patterns = _replayed(self.method, joined, new)[0].events() if self.method.has_series_signals else []
        grid, columns = TimeGrid.of(joined.times or times), []
        is_worst = np.abs(errors) == np.fmax.reduce(np.abs(errors), initial=np.nan)
        for at, (name, forecast) in enumerate(zip(table.names, self.forecasts, strict=True)):
            blamed = np.isin(np.arange(table.rows), found.row[found.column == name])
            score = np.where(blamed | is_worst[at], scores.values, np.nan)
            column = Column(
                name, score, bands[at], np.full(table.rows, NO_EVENT), [], forecast.periods if forecast else ()
            )
            _describe_runs(column, blamed, errors[at], joined, new, grid)
            told = list(column.events)
            column.events.extend(
                replace(event, score=min(event.score, self.cut))
                for event in patterns
                if event.column == name and event.shape != "gap" and not any(_overlap(event, other) for other in told)
            )
            gaps = describe_gaps(name, joined.numbers[at], grid, joined.times or times)
            column.events.extend(_since(gaps, times, 2 * self.step))
            columns.append(column)
        remarks = []
        if unjudged := int(np.count_nonzero(np.isnan(scores.values) & table.has_numbers())):
            rows = wording.counted(unjudged, "row")
            remarks.append(f"Not judged: {rows} with no time, or with too little past before it.")
        return SeriesModel(self.cut, columns, self.step, remarks), scores

    def _aligned(self, table: Table) -> Times:
        """Rows with no times of their own follow the history."""
        times = table.times
        assert times is not None
        if times.kind == self.times.kind == "position":
            places = np.arange(table.rows, dtype=np.float64) + len(self.times.wall)
            return Times(places, places, "position")
        if times.is_calendar != self.times.is_calendar or "position" in (times.kind, self.times.kind):
            raise AskewError(
                f"The baseline's times are {self.times.kind}s, and these are {times.kind}s. "
                f"Give times of the same kind."
            )
        return times.counted_from(self.times.origin)

    def _horizons(self, wall: Floats) -> Floats:
        if not len(past := self.times.wall):
            return np.full(len(wall), np.nan)
        if self.times.is_calendar and (months := self.step / MONTH).is_integer():
            ahead = (month_numbers(np.nan_to_num(wall)) - month_numbers(past[-1:])) / months
            return np.where(np.isnan(wall), np.nan, np.rint(ahead))
        return np.asarray(np.rint((wall - past[-1]) / self.step))

    def _joined(self, table: Table, times: Times) -> tuple[Table, Ints]:
        """The history before the new rows, and then those; and where they are in it."""
        old = np.flatnonzero(self.times.wall < times.wall[times.are_plausible()].min(initial=np.inf))
        wall, instant = np.append(self.times.wall[old], times.wall), np.append(self.times.instant[old], times.instant)
        values = np.hstack([self.values[:, old], stack(table.numbers).reshape(-1, table.rows)])
        joined = Table(len(wall), table.names, values, times=replace(times, wall=wall, instant=instant))
        return joined, np.arange(len(old), len(wall))


def _overlap(one: Event, other: Event) -> bool:
    return one.start <= other.end and other.start <= one.end


def _since(events: list[Event], times: Times, slack: float = 0.0) -> list[Event]:
    first = times.instant[times.are_plausible()].min(initial=np.inf)
    return [event for event in events if event.end >= first - slack]


def _replayed(method: Method, joined: Table, new: Ints) -> tuple[Model, Scores]:
    """The verdict on the new rows when they are scanned together with the history."""
    verdict, scores = OverTime(method).fit_score(joined, 0)
    assert isinstance(verdict, SeriesModel)
    assert joined.times is not None
    times, columns = joined.times.take(new), []
    for column in verdict.columns:
        events = _since(column.events, times)
        places = [events.index(event) if event in events else NO_EVENT for event in column.events]
        event = np.array([*places, CODED, NO_EVENT])[column.event[new]]
        columns.append(Column(column.name, column.score[new], column.band[:, new], event, events, column.periods))
    return replace(verdict, columns=columns), Scores(scores.flags[new], scores.values[new])


def _describe_runs(column: Column, blamed: Flags, errors: Floats, joined: Table, new: Ints, grid: TimeGrid) -> None:
    """Give `column` an event for each run of flagged rows. Rows that stay well out on the same side join two runs."""
    assert joined.times is not None
    order = np.argsort(grid.slot[new], kind="stable")
    order = order[~np.isnan(errors[order])]
    side = np.sign(errors[order]) * ((np.abs(errors[order]) > 1) | blamed[order])
    runs, flagged = np.cumsum(np.diff(side, prepend=0) != 0)[blamed[order]], order[blamed[order]]
    values, band = grid.resample(joined.numbers[joined.names.index(column.name)]), np.full((3, grid.size), np.nan)
    band[:, grid.slot[new][order]] = column.band[:, order]
    trace = Trace(values, band, [], column.periods)
    for rows in np.split(flagged, np.flatnonzero(np.diff(runs)) + 1) if len(flagged) else ():
        first, last, peak = grid.slot[new[[rows[0], rows[-1], rows[column.score[rows].argmax()]]]].tolist()
        span = Span(first, last, peak, column.score[rows].max(), "spike" if last - first < LONGEST_SPIKE else "level")
        column.event[rows] = len(column.events)
        column.events.append(describe(column.name, span, values, trace, grid, joined.times))


@dataclass(frozen=True)
class _TailFences(FenceMethod):
    """Fences as far out as the tail of the past errors reaches."""

    @property
    def cut(self) -> float:
        return 1.0

    def fence(self, runs: Statistics) -> Fence:
        assert isinstance(runs, Runs)
        columns = (np.abs(run[~np.isnan(run)]) for run in np.split(runs.values, runs.starts[1:-1]))
        tails = ((thresholds.from_tail(sizes, RATE, LIGHT_TAIL), len(sizes)) for sizes in columns)
        reach = np.array([min(max(cut, NARROWEST), WIDEST + count / ERRORS_PER_SPREAD) for cut, count in tails])
        zero = np.zeros(len(reach))
        return Fence(zero, zero, zero, reach, -reach, reach, {})


@dataclass(frozen=True)
class Forecasting(Method):
    """Any method, fitted to a series so as to judge what follows. The fitted rows get no scores."""

    inner: Method

    def fit_score(self, table: Table, seed: int) -> tuple[Model, Scores]:
        assert table.times is not None
        # The forecast starts from the last time, which must not be a stray one.
        timed = np.flatnonzero(table.times.are_plausible())
        past = table.take(timed[np.argsort(table.times.wall[timed], kind="stable")][-KEPT:])
        assert past.times is not None
        # A group's rows are numbered among all the others; its own series counts from 0.
        times = Times.of_positions(past.rows) if past.times.kind == "position" else past.times
        grid, values = TimeGrid.of(times), stack(past.numbers).reshape(len(table.names), past.rows)
        forecasts: list[Forecast | None] = [None] * len(values)
        errors, judge = np.full((len(values), max(grid.size, 1)), np.nan), None
        if self.inner.reads_time:
            cut = OverTime(self.inner).fit_score(replace(past, times=times), seed)[0].cut
        else:
            for at, slots in enumerate(map(grid.resample, values)):
                if is_long_enough(slots):
                    forecasts[at], errors[at] = Forecast.fit(slots, grid.calendar)
            method = _TailFences() if self.inner.has_series_signals else self.inner
            judge = method.fit(Table(errors.shape[1], table.names, errors), seed)
            cut = judge.cut
        model = Continuation(cut, self.inner, times, values, grid.step, tuple(forecasts), judge)
        return model, Scores(np.zeros(table.rows, np.bool_), np.full(table.rows, np.nan))
