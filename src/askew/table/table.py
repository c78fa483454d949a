"""What a method sees: numbers and categories as plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from askew.arrays import Array, Codes, Columns, Flags, Floats, Ints
from askew.table.times import Times


@dataclass(frozen=True)
class Category:
    name: str
    codes: Codes
    """Positions in `labels`; -1 where missing."""
    labels: tuple[str, ...]
    is_text: bool = True

    @classmethod
    def of_numbers(cls, name: str, values: Floats, label: Callable[[float], str]) -> "Category":
        present, codes = ~np.isnan(values), np.full(len(values), -1, np.int32)
        distinct, codes[present] = np.unique(values[present], return_inverse=True)
        return cls(name, codes, tuple(map(label, distinct.tolist())), is_text=False)

    def take(self, rows: Array | slice) -> "Category":
        return replace(self, codes=self.codes[rows])

    def counts(self) -> Ints:
        """How many rows have each label."""
        return np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]

    def recoded(self, labels: tuple[str, ...]) -> Codes:
        """Positions in other labels: -1 where missing, -2 where the label is not among them."""
        if labels is self.labels:
            return self.codes
        place = {label: at for at, label in enumerate(labels)}
        return np.array([place.get(label, -2) for label in self.labels] + [-1], np.int32)[self.codes]


@dataclass(frozen=True)
class Table:
    rows: int
    names: tuple[str, ...]
    numbers: Columns
    """One column for each of `names`. Missing and impossible values are NaN; all others are finite."""
    categories: tuple[Category, ...] = ()
    given: frozenset[str] = field(default_factory=frozenset)
    """Columns that are context only, and never judged."""
    groups: Category | None = None
    times: Times | None = None
    population: int = 0
    """If the rows are a sample, the number that they were drawn from."""

    def take(self, rows: Array) -> "Table":
        numbers = self.numbers
        return Table(
            len(rows),
            self.names,
            numbers[:, rows] if isinstance(numbers, np.ndarray) else [column[rows] for column in numbers],
            tuple(category.take(rows) for category in self.categories),
            self.given,
            self.groups.take(rows) if self.groups else None,
            self.times.take(rows) if self.times else None,
        )

    def cells(self, rows: Array, columns: Array) -> Floats:
        """The value at each pair of row and column position."""
        values = np.empty(len(rows))
        for column in np.unique(columns):
            values[columns == column] = self.numbers[column][rows[columns == column]]
        return values

    def has_numbers(self) -> Flags:
        """Which rows have at least one number."""
        present = np.zeros(self.rows, np.bool_)
        for column in self.numbers:
            present |= ~np.isnan(column)
            if present.all():
                break
        return present

    def canonical_order(self) -> list[int]:
        """An order of the number columns that depends on their ranks, not on their places, offsets or units.

        Random draws and sums that run in this order give the same result however the columns are arranged.
        """
        step = self.rows // 64 + 1
        probe = np.array([column[::step] for column in self.numbers]).reshape(
            len(self.names), len(range(0, self.rows, step))
        )
        ranks = np.argsort(probe, axis=1, kind="stable").astype(np.uint8)
        return sorted(range(len(self.names)), key=lambda at: (ranks[at].tobytes(), self.names[at]))
