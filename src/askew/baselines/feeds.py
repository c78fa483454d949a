"""Notice that the feed of a series has died: a batch is empty, has no values, or has a long hole in it."""

import os
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from askew import wording
from askew.arrays import Floats, Ints
from askew.findings import ColumnChange
from askew.kernels.runs import group_order
from askew.methods.fitted import Fitted
from askew.methods.outcome import Outcome
from askew.methods.protocol import Scores
from askew.table.dataset import Dataset
from askew.table.layout import Layout
from askew.table.origin import Origin
from askew.table.table import Table
from askew.table.times import Times

HABIT, BEYOND_HABIT = 3, 2  # A break that the history has this often is a habit. A hole is this many times as long.
LONG_HOLE = 10  # Missed steps that are a long hole in any batch.
SHORTEST_HOLE, HOLE_SHARE = 5, 0.2  # Fewer are one too, if they are this share of the batch's time.
CHANCE = 0.01  # A column that is often missing may be so in all of a short batch, with at least this chance.


def has_groups(layout: Layout) -> bool:
    """Whether each group is a feed of its own. Those of an event log come and go."""
    return bool(layout.by) and not layout.every


def paces(outcome: Outcome) -> Floats:
    """(feeds, 2): the usual step of each feed, and the longest break that it has by habit."""
    table = outcome.table
    every = outcome.layout.every
    present = table.has_numbers() | bool(every)
    found = np.array([_pace(_times(table, rows).instant[present[rows]]) for _, rows in _feeds(outcome)])
    return np.maximum(found, every.length) if every else found


def _pace(instants: Floats) -> tuple[float, float]:
    steps = np.sort(np.diff(np.unique(instants[~np.isnan(instants)])))
    if not len(steps):
        return np.nan, np.nan
    return steps[(len(steps) - 1) // 2], steps[max(len(steps) - HABIT, 0)]


def _feeds(outcome: Outcome) -> Iterator[tuple[str, Ints]]:
    groups = outcome.table.groups
    if groups is None or not has_groups(outcome.layout):
        yield "", np.arange(outcome.table.rows)
    else:
        order, starts = group_order(groups.codes, len(groups.labels))
        yield from zip(groups.labels, np.split(order, starts[1:-1]), strict=True)


def _times(table: Table, rows: Ints) -> Times:
    assert table.times is not None
    return Times.of_positions(len(rows)) if table.times.kind == "position" else table.times.take(rows)


def lapses(outcome: Outcome, missing: Floats, groups: tuple[str, ...], known: Floats | None) -> list[ColumnChange]:
    """`missing` is each column's share in the baseline, and `known` has the paces of its `groups`, if it kept any."""
    table, clock = outcome.table, _clock(outcome.layout)
    found: dict[str, ColumnChange] = {}
    places = {label: at for at, label in enumerate(groups if has_groups(outcome.layout) else ("",))}
    has_numbers = table.has_numbers()
    for label, rows in _feeds(outcome):
        if label not in places:
            continue
        times, where = _times(table, rows), f" for {label}" if label else ""
        notes = {}
        is_dead = bool(table.names) and not has_numbers[rows].any()
        pace = _pace(times.instant) if known is None else known[places[label]]
        if np.isnan(times.wall).all():
            notes[clock] = f"{clock} is missing in every row{where}."
        elif hole := _hole(times, np.arange(len(rows)), *pace):
            notes[clock] = f"There are no rows{where} {hole}."
        for name, values, share in zip(table.names, table.numbers, missing, strict=False):
            present = np.flatnonzero(~np.isnan(values[rows]))
            if notes.get(clock) or len(present) == len(rows):
                continue
            if not len(present) and (is_dead or share ** len(rows) < CHANCE):
                notes[name] = f"{name} has no usable value in this batch{where}."
            elif share**SHORTEST_HOLE < CHANCE and (hole := _hole(times, present, *pace)):
                notes[name] = f"{name} is missing{where} {hole}."
        for name, note in notes.items():
            found.setdefault(name, ColumnChange(name, note, hides_cells=False))
    return list(found.values())


def _hole(times: Times, present: Ints, step: float, habit: float) -> str | None:
    """When the longest time without one of the `present` rows was, if that is a long hole."""
    timed = np.flatnonzero(times.are_plausible()) if len(times.wall) > 1 else present[:0]
    if len(timed) < 2 or not step > 0:
        return None
    timed = timed[np.argsort(times.instant[timed], kind="stable")]
    marks = np.concatenate([timed[:1], timed[np.isin(timed, present)], timed[-1:]])
    lengths = np.diff(times.instant[marks])
    at = int(lengths.argmax())
    missed = round(lengths[at] / step) - 1
    is_long = missed >= LONG_HOLE or (missed >= SHORTEST_HOLE and lengths[at] >= HOLE_SHARE * lengths.sum())
    if not is_long or lengths[at] <= BEYOND_HABIT * habit:
        return None
    start, end = (times.show(times.wall[row]) for row in marks[at : at + 2])
    return f"between {start} and {end}, a hole of {wording.counted(missed, 'step')}"


def _clock(layout: Layout) -> str:
    return layout.time if isinstance(layout.time, str) else "time"


class _NoRows(Dataset):
    """The baseline's columns, in place of data that has no rows and may have no columns either."""

    def __init__(self, fitted: Fitted, data: Any) -> None:
        self.rows, self.kinds, self._data = 0, dict(fitted.needed), data
        self.is_pandas = hasattr(data, "iloc")
        if isinstance(data, str | os.PathLike):
            import polars as pl

            self.origin, self._data = Origin(Path(data).name, str(data)), pl.DataFrame(schema=list(self.kinds))

    def numbers(self, column: str) -> Floats:
        return np.empty(0)

    def take(self, rows: Ints) -> Any:
        return deepcopy(self._data)


def of_empty_batch(fitted: Fitted, data: Any) -> Outcome:
    """The outcome of a check of `data`, which has no rows."""
    from askew.methods.series.model import SeriesModel

    names = fitted.layout.numbers
    table = Table(0, names, np.empty((len(names), 0)), times=Times.of_positions(0))
    verdict, scores = SeriesModel(fitted.model.cut, [], 1.0, []), Scores(np.empty(0, np.bool_), np.empty(0))
    change = ColumnChange(_clock(fitted.layout), "The batch has no rows. Its feed may be down.", hides_cells=False)
    fitted = replace(fitted, layout=replace(fitted.layout, by=()))
    return Outcome(fitted, _NoRows(fitted, data), table, [], verdict, scores, [], drift=[change])
