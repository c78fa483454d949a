"""How a column of a series responds to the columns that were given as its context."""

from dataclasses import dataclass, replace

import numpy as np

from askew import wording
from askew.arrays import Floats, Ints, ensure, expect, sample
from askew.methods.series import curves
from askew.methods.series.effects import Effect, Known
from askew.methods.series.grid import DAY, NO_SLOT, TimeGrid
from askew.methods.series.seasons import FEWEST_CYCLES, LARGEST_LOG, decompose
from askew.table.layout import Layout
from askew.table.table import MISSING, Table

FEWEST_ROWS, FITTED = 16, 10_000  # Fewer rows show no response, and more only cost time.
FEWEST_PER_LABEL, MOST_LABELS = 3, 50  # A rarer label would explain away whatever happened under it.
GROSS, REACH = 0.01, 0.5  # A curve is followed beyond these quantiles of a driver by this share of their distance.
CURVED_FROM = 5  # Knots. With as many, a square is added, which keeps a curve bending where rows are too few for knots.
LONGEST_HOLE = 3  # Readings of a driver that may be interpolated. Rows in a longer hole are not judged.
DAILY_HARMONICS, ROWS_PER_TERM = 4, 30  # A response may vary with the time of day, as far as there are rows to show it.
SEASON_HARMONICS, TREND_PIECES, ROWS_PER_PIECE = 8, 12, 60  # Enough to keep season and trend out of a response.
SHRINKAGE = 1.0  # In rows. Where a driver's plain effect and another term could both account for something, it does.
LOG_GAIN = 0.9  # A response that multiplies must cut the errors to this share.


@dataclass(frozen=True)
class Driver:
    name: str
    knots: Floats
    """For a number, the least value that is told apart, the knots of its curve, and the greatest."""
    labels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    """Of the rows, for each label. A label that is not among these has the average effect."""

    @classmethod
    def all_of(cls, table: Table) -> tuple["Driver", ...]:
        """Those of the given columns that vary."""
        drivers = []
        for name in (name for name in table.names if name in table.given):
            if len(values := table.column(name)[~np.isnan(table.column(name))]):
                low, high = np.quantile(values, [GROSS, 1 - GROSS], method="nearest")
                low, high = (low, high) if low < high else (values.min(), values.max())
                ends = low - REACH * (high - low), high + REACH * (high - low)
                if len(knots := curves.knots_of(values.clip(*ends))) > 1:
                    drivers.append(cls(name, np.array([ends[0], *knots, ends[1]])))
        for category in table.categories:
            counts = category.counts()
            common = sorted(np.flatnonzero(counts >= FEWEST_PER_LABEL), key=lambda at: -counts[at])[:MOST_LABELS]
            if len(common) > 1:
                shares = tuple((counts[common] / counts[common].sum()).tolist())
                drivers.append(cls(category.name, np.empty(0), tuple(category.labels[at] for at in common), shares))
        return tuple(drivers)

    @property
    def size(self) -> int:
        return len(self.labels) or len(self.knots) - 3 + self._is_curved

    @property
    def _is_curved(self) -> bool:
        return len(self.knots) - 2 >= CURVED_FROM

    def terms(self, table: Table) -> Floats:
        """(size, rows), with NaN where a number is unknown."""
        if self.labels:
            codes = table.category(self.name).recoded(self.labels)
            return np.where(codes < 0, np.array(self.shares)[:, None], codes == np.arange(self.size)[:, None])
        values, knots = table.column(self.name).clip(self.knots[0], self.knots[-1]), self.knots[1:-1]
        ramps = curves.ramps(values, knots)
        return np.vstack([ramps, ((values - knots[0]) / np.ptp(knots)) ** 2]) if self._is_curved else ramps

    def audit(self, layout: Layout) -> None:
        ensure(self.name in layout.given and self.name in (layout.categories if self.labels else layout.numbers))
        expect(np.array(self.shares, np.float64), len(self.labels))
        expect(self.knots, len(self.knots))
        ensure(self.size > 0 and (np.diff(self.knots[1:-1]) > 0).all())


@dataclass(frozen=True)
class Response:
    """A sum of one curve, or one step for each label, for each driver. Each may vary with the time of day."""

    column: str
    drivers: tuple[Driver, ...]
    weights: Floats
    """(daily waves, the drivers' terms), of which the first wave is constant."""
    centre: float
    multiplies: bool

    @classmethod
    def all_of(cls, table: Table) -> tuple["Response", ...]:
        """One for each judged column that has enough rows."""
        assert table.times is not None
        if not (drivers := Driver.all_of(table)):
            return ()
        grid = TimeGrid.of(table.times)
        fits = (cls._fit(name, drivers, table, grid) for name in table.names if name not in table.given)
        return tuple(filter(None, fits))

    @classmethod
    def _fit(cls, name: str, drivers: tuple[Driver, ...], table: Table, grid: TimeGrid) -> "Response | None":
        numbers = [table.column(name), *(table.column(one.name) for one in drivers if not one.labels)]
        rows = np.flatnonzero(~np.isnan(numbers).any(axis=0) & (grid.slot != NO_SLOT))
        if len(rows := rows[sample(len(rows), FITTED, 0)]) < FEWEST_ROWS:
            return None
        some, values = table.take(rows), table.column(name)[rows]
        plain = np.vstack([driver.terms(some) for driver in drivers])
        per_day = DAY / grid.step if grid.calendar else 0
        harmonics = int(max(min(DAILY_HARMONICS, (per_day - 1) // 2, len(rows) / ROWS_PER_TERM / len(plain) // 2), 0))
        own = (_daily_waves(some, harmonics)[:, None] * plain).reshape(-1, len(rows))
        terms = np.vstack([own, _trend_and_season(grid.resample(table.column(name)), grid, rows), np.ones(len(rows))])
        ridge = np.full(len(terms), SHRINKAGE)
        ridge[: len(plain)] = ridge[-1] = curves.RIDGE
        unit = float(np.abs(values).max()) or 1.0
        weights, multiplies = curves.robust_weights(terms, values / unit, ridge), False
        if values.min() > 0:
            in_logs = curves.robust_weights(terms, np.log(values / unit), ridge)
            fits = np.array([np.exp(curves.combined(in_logs, terms)), curves.combined(weights, terms)])
            log_error, error = np.abs(fits - values / unit).mean(axis=1)
            if multiplies := bool(log_error < LOG_GAIN * error):
                weights = in_logs
        weights = weights[: len(own)] * (1.0 if multiplies else unit)
        centre = float(np.median(curves.combined(weights, own)))
        return cls(name, drivers, weights.reshape(-1, len(plain)), centre, multiplies)

    def effect(self, table: Table) -> Effect:
        """Row by row; NaN where a driver is unknown."""
        waves, plain = _daily_waves(table, len(self.weights) // 2), [driver.terms(table) for driver in self.drivers]
        amount = (np.einsum("wi,in->wn", self.weights, np.vstack(plain)) * waves).sum(axis=0) - self.centre
        return Effect(np.exp(amount.clip(-LARGEST_LOG, LARGEST_LOG)) if self.multiplies else amount, self.multiplies)

    def audit(self, layout: Layout) -> None:
        ensure(self.column in layout.numbers and self.column not in layout.given and self.drivers)
        for driver in self.drivers:
            driver.audit(layout)
        expect(self.weights, len(self.weights) | 1, sum(driver.size for driver in self.drivers))
        ensure(np.isfinite(self.centre))


def _waves(phases: Floats, harmonics: int) -> Floats:
    angles = 2 * np.pi * np.arange(1, harmonics + 1)[:, None] * phases
    return np.vstack([np.cos(angles), np.sin(angles)])


def _daily_waves(table: Table, harmonics: int) -> Floats:
    assert table.times is not None
    return np.vstack([np.ones(table.rows), _waves((table.times.wall + table.times.origin) % DAY / DAY, harmonics)])


def _trend_and_season(slots: Floats, grid: TimeGrid, rows: Ints) -> Floats:
    """Terms that are fitted beside the drivers and then dropped, so that no driver gets the credit for them."""
    places, periods = grid.slot[rows].astype(np.float64), grid.calendar
    periods = periods or list(decompose(slots / (np.nanmax(np.abs(slots)) or 1.0), []).periods)
    pieces = min(max(len(rows) // ROWS_PER_PIECE, 1), TREND_PIECES)
    seasons = [
        _waves(places / period, int(min(period // 2, SEASON_HARMONICS, len(rows) // FEWEST_ROWS)))
        for period in periods
        if period <= grid.size / FEWEST_CYCLES
    ]
    return np.vstack([curves.ramps(places, np.linspace(0, grid.size, pieces + 1)), *seasons])


def effects_of(responses: tuple[Response, ...], table: Table) -> Known:
    assert table.times is not None
    if not responses:
        return {}
    numbers = [driver.name for driver in responses[0].drivers if not driver.labels]
    table = table.with_numbers({name: _bridged(table.column(name), table.times.wall) for name in numbers})
    return {response.column: [response.effect(table)] for response in responses}


def _bridged(values: Floats, wall: Floats) -> Floats:
    """With short holes interpolated."""
    missing = np.isnan(values)
    if not missing.any() or missing.all():
        return values
    order = np.argsort(wall, kind="stable")
    present, holes = np.flatnonzero(~missing[order]), np.flatnonzero(missing[order])
    after = np.searchsorted(present, holes)
    lengths = np.diff(present, prepend=-1, append=len(values))[after] - 1
    holes, bridged = holes[lengths <= LONGEST_HOLE], values.copy()
    bridged[order[holes]] = np.interp(holes, present, values[order[present]])
    return bridged


def without_drivers(table: Table) -> Table:
    """The columns that are judged."""
    if not table.given:
        return table
    names = tuple(name for name in table.names if name not in table.given)
    return replace(table, names=names, numbers=list(map(table.column, names)), categories=(), given=frozenset())


def context_of(table: Table, row: int) -> str:
    """A sentence on the drivers at one row, or nothing."""
    numbers = {name: float(table.column(name)[row]) for name in table.names if name in table.given}
    told = [f"{name} = {wording.number(value)}" for name, value in numbers.items() if not np.isnan(value)]
    told += [f"{one.name} = {one.labels[one.codes[row]]}" for one in table.categories if one.codes[row] != MISSING]
    return f" That allows for {wording.listed(told)}." if told else ""
