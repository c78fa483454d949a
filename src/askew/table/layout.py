"""Decide what each column is for, and draw a table from a dataset accordingly."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from askew import wording
from askew.arrays import Floats, Ints, frozen, numbered
from askew.errors import AskewError
from askew.kernels import threads
from askew.kernels.columns import has_infinity
from askew.table import roles
from askew.table.dataset import Dataset, Kind
from askew.table.roles import ROLES, Holds
from askew.table.strings import Strings
from askew.table.table import Category, Role, Table
from askew.table.times import Times
from askew.wording import Typed

Names: TypeAlias = str | int | Iterable[str | int] | None
Limits: TypeAlias = Mapping[Any, tuple[float | None, float | None]]
OPEN = (-math.inf, math.inf)


@dataclass(frozen=True)
class Selection:
    """The columns that the user named."""

    columns: Names = None
    ignore: Names = None
    given: Names = None
    by: Names = None
    limits: Limits | None = None
    time: str | bool | None = None


@dataclass(frozen=True)
class Layout:
    numbers: tuple[str, ...]
    categories: tuple[str, ...] = ()
    given: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    skipped: Mapping[str, Holds] = field(default_factory=dict)
    """Why each column was left out."""
    time: str | bool = False
    """For a series: its time column, or True."""
    roles: Mapping[str, Role] = field(default_factory=dict)

    def needs(self, kinds: Mapping[str, Kind]) -> dict[str, Kind]:
        """The columns that are used, in the order of `kinds`. Any kind of column can serve as "text"."""
        numbers, labelled = {*self.numbers, *self.limits}, {*self.categories, *self.by, self.time}
        return {
            name: kind if name in numbers else "text"
            for name, kind in kinds.items()
            if name in numbers or name in labelled
        }


class Impossible(NamedTuple):
    """The infinite values of one column, and those outside its limits."""

    column: str
    rows: Ints
    values: Floats
    limits: tuple[float, float]


class Columns:
    """A dataset's columns, each converted once."""

    def __init__(self, dataset: Dataset, known: Mapping[str, Holds] | None = None) -> None:
        """`known` is what some columns hold, where the dataset, being a sample, would not show it."""
        self.dataset, self.holds = dataset, dict(known or {})
        self._numbers: dict[str, Floats] = {}
        self._times: dict[str, Times] = {}
        self._strings: dict[str, Strings | None] = {}

    def numbers(self, name: str) -> Floats:
        if name not in self._numbers:
            self._numbers[name] = self.dataset.numbers(name)
        return self._numbers[name]

    def category(self, name: str) -> Category:
        return self.dataset.category(name)

    def strings(self, name: str) -> Strings | None:
        if name not in self._strings and self.dataset.kinds[name] == "text":
            self._strings[name] = self.dataset.long_strings(name) or self.category(name).strings()
        return self._strings.get(name)

    def times(self, name: str) -> Times:
        if name not in self._times:
            self._times[name] = self.dataset.times(name)
        return self._times[name]


def resolve(dataset: Dataset, names: Names) -> tuple[str, ...]:
    if names is None:
        return ()
    given = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    parts = (name.split_for(dataset.kinds) if isinstance(name, Typed) else [name] for name in given)
    return tuple(dict.fromkeys(dataset.find(name) for part in parts for name in part))


def choose(source: Columns, selection: Selection, with_labels: bool) -> Layout:
    """Give each column its role. A column that the user names is always used."""
    dataset = source.dataset
    named, ignore, given, by = (
        resolve(dataset, names) for names in (selection.columns, selection.ignore, selection.given, selection.by)
    )
    clock = _clock(dataset, selection.time)
    _check_apart({"columns": named, "ignore": ignore, "given": given, "by": by, "time": clock})
    limits = {dataset.find(name): _limit(dataset, name, ends) for name, ends in (selection.limits or {}).items()}
    spoken_for = {*ignore, *given, *by, *clock}
    rest = [name for name in dataset.kinds if name not in spoken_for] if selection.columns is None else []
    holds = {name: _guess(source, name, with_labels, bool(selection.time)) for name in rest}
    holds |= {name: _as_named(dataset, name, with_labels) for name in (*named, *given)}
    judged = {name: held for name, held in holds.items() if name not in given}
    if Holds.QUANTITIES not in judged.values():
        holds |= dict.fromkeys(_last_resort(dataset, judged), Holds.QUANTITIES)
    numbers = tuple(name for name, held in holds.items() if ROLES.get(held) == Role.QUANTITY)
    labels = tuple(name for name, held in holds.items() if with_labels and ROLES.get(held) == Role.LABEL)
    used = {*numbers, *labels}
    skipped = {name: held for name, held in holds.items() if name not in used}
    if not {*used, *limits} - {*given} and Holds.TWO_VALUES not in judged.values():
        why = wording.listed(f"{name} ({held})" for name, held in skipped.items())
        raise AskewError(
            f"{dataset.origin.name or 'The data'} has no column to judge{why and ': '}{why}. "
            "Give at least one column of numbers."
        )
    found = {name: ROLES[held] for name, held in holds.items() if held in ROLES}
    return Layout(numbers, labels, given, by, limits, skipped, clock[0] if clock else bool(selection.time), found)


def _clock(dataset: Dataset, time: str | bool | None) -> tuple[str, ...]:
    """The time column, if one is named. At the command line, "rows" stands for the order of the rows."""
    by_rows = isinstance(time, Typed) and time not in dataset.kinds and time.lower() in ("rows", "true")
    return () if time is None or isinstance(time, bool) or by_rows else resolve(dataset, time)[:1]


def _as_named(dataset: Dataset, name: str, with_labels: bool) -> Holds:
    kind = dataset.kinds[name]
    if kind == "other" or (kind == "text" and not with_labels):
        raise AskewError(
            f'Column "{name}" does not hold numbers, and this method judges only numbers. '
            "Leave it out, or judge within its groups with by."
        )
    return Holds.LABELS if kind == "text" else Holds.QUANTITIES


def _last_resort(dataset: Dataset, holds: Mapping[str, Holds]) -> list[str]:
    """The columns to judge as numbers where there is no other."""
    spare = (Holds.COUNTER, Holds.IDENTIFIERS, Holds.TIMES)
    names = [name for name, held in holds.items() if held in spare and dataset.kinds[name] != "text"]
    # Years in a row look like a counter too, and say more than one that is named as such.
    return [name for name in names if not roles.is_named_as_a_key(name)] or names


def _check_apart(lists: dict[str, tuple[str, ...]]) -> None:
    seen: dict[str, str] = {}
    for option, names in lists.items():
        for name in names:
            if seen.setdefault(name, option) != option:
                raise AskewError(f'Column "{name}" is in both {seen[name]} and {option}. Keep it in one.')


def _limit(dataset: Dataset, name: object, ends: Any) -> tuple[float, float]:
    if dataset.kinds[dataset.find(name)] != "number":
        raise AskewError(f'Column "{name}" does not hold numbers, so it cannot have limits. Leave it out of limits.')
    if isinstance(ends, tuple | list) and len(ends) == 2 and all(end is None or isinstance(end, Real) for end in ends):
        low, high = (wide if end is None else float(end) for end, wide in zip(ends, OPEN, strict=True))
        if low <= high:
            return low, high
    raise AskewError(f'The limits of "{name}" must be (lowest, highest), either of which may be None, not {ends!r}.')


def _guess(source: Columns, name: str, with_labels: bool, is_series: bool) -> Holds:
    if name in source.dataset.origin.stored_index and source.dataset.kinds[name] != "time":
        return Holds.INDEX
    match source.dataset.kinds[name]:
        case "number":
            if name not in source.holds:
                source.holds[name] = roles.of_numbers(name, source.numbers(name), source.dataset.origin.population)
            if is_series and source.holds[name] == Holds.QUANTITIES and roles.is_part_of_date(name):
                return Holds.PART_OF_DATE
            return source.holds[name]
        case "time":
            return Holds.TIMES
        case "text" if with_labels:
            return roles.of_text(*source.dataset.count_distinct(name))
        case "text":
            return Holds.TEXT
    return Holds.OTHER


def draw(source: Columns, layout: Layout) -> tuple[Table, list[Impossible]]:
    """The table for a method, and the impossible values that were kept out of it."""
    dataset = source.dataset
    two_valued = [name for name in layout.categories if dataset.kinds[name] == "number"]
    two_valued += [
        name for name, why in layout.skipped.items() if why == Holds.TWO_VALUES and dataset.kinds.get(name) == "number"
    ]
    names = list(dict.fromkeys([*layout.numbers, *layout.limits, *two_valued]))
    values = {name: source.numbers(name) for name in names}

    def screen(name: str) -> Impossible | None:
        column, (low, high) = values[name], layout.limits.get(name, OPEN)
        if name not in layout.limits and not has_infinity(column):
            return None
        wrong = np.isinf(column) | (column < low) | (column > high)
        values[name] = frozen(np.where(wrong, np.nan, column))
        return Impossible(name, np.flatnonzero(wrong), column[wrong], (low, high))

    impossible = [found for found in threads.each(screen, names, dataset.rows * len(names) / 8) if found]
    table = Table(
        dataset.rows,
        layout.numbers,
        [values[name] for name in layout.numbers],
        tuple(source.category(name) for name in layout.categories),
        frozenset(layout.given),
        groups_of(source, layout.by) if layout.by else None,
        dataset.times(None if layout.time is True else layout.time) if layout.time else None,
        dataset.origin.population,
        {name: role for name, role in layout.roles.items() if name in dataset.kinds},
        converter=source,
    )
    return table, impossible


def groups_of(source: Columns, names: Iterable[str]) -> Category:
    """One group for each combination of keys. Rows with a missing key form a group of their own."""
    keys = [source.category(name) for name in names]
    codes, labels = np.zeros(1, np.int32), [""]
    for key in keys:
        width, names = len(key.labels) + 1, ("missing", *key.labels)
        distinct, codes = numbered(key.codes + 1 if len(labels) == 1 else codes * np.int64(width) + key.codes + 1)
        labels = [f"{labels[code // width]}, {key.name} = {names[code % width]}" for code in distinct.tolist()]
    return Category(", ".join(key.name for key in keys), codes, tuple(text[2:] for text in labels))
