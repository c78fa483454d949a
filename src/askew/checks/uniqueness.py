"""The rule that some columns never repeat, and the rows that break it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from askew import wording
from askew.arrays import Array, Flags, Ints
from askew.checks.breaches import REPEAT, Breach, shown_cells
from askew.findings import WHOLE_ROW, Findings, RuleCount
from askew.table import hashes
from askew.table.dataset import Dataset
from askew.table.origin import Origin

# Two hashes of a row's key, so that no collision is to be expected in a billion rows, and one of its other cells.
PRINT = np.dtype([("key", "u8"), ("check", "u4"), ("rest", "u4"), ("row", "i8")])


class Repeats(NamedTuple):
    rows: int
    """How many had a value to compare."""
    later: Ints
    """The rows that repeat an earlier one, rising."""
    is_copy: Flags
    """Whether each is like the first in its other cells too."""
    firsts: Origin
    """Where the first of each lies."""

    def among(self, rows: Ints) -> "Repeats":
        """Those in some rising rows, by their positions among them."""
        start, stop = np.searchsorted(self.later, [rows[0], rows[-1] + 1]) if len(rows) else (0, 0)
        at = start + np.flatnonzero(np.isin(self.later[start:stop], rows))
        return Repeats(self.rows, np.searchsorted(rows, self.later[at]), self.is_copy[at], self.firsts.take(at))


def matched(prints: Array) -> tuple[Array, Array]:
    """The prints that repeat an earlier one, and the first of each."""
    prints = prints[hashes.may_recur(prints["key"])]
    prints = prints[np.lexsort((prints["row"], prints["check"], prints["key"]))]
    is_first = np.ones(len(prints), np.bool_)
    is_first[1:] = (np.diff(prints["key"]) != 0) | (np.diff(prints["check"]) != 0)
    return prints[~is_first], prints[is_first][np.cumsum(is_first)[~is_first] - 1]


def _are_codes(dataset: Dataset, name: str) -> Flags:
    if dataset.kinds[name] in ("number", "time"):
        return ~(dataset.numbers(name) < 0)
    import polars as pl

    category = dataset.category(name)
    has_digit = pl.Series(category.labels, dtype=pl.String).str.contains(r"\d").to_numpy()
    return np.append(has_digit, False)[category.codes]


@dataclass(frozen=True)
class Unique:
    columns: tuple[str, ...]
    """A row with a gap in these is not compared."""
    others: tuple[str, ...] = ()
    """The rest of a row, which tells a copy from another record under the same name."""
    only_copies: bool = False
    """Whether a repeat must match in the others too."""
    stated: str = ""
    """The user's words, unless it was learnt."""

    @property
    def _key(self) -> tuple[str, ...]:
        return self.columns + self.others if self.only_copies else self.columns

    @property
    def text(self) -> str:
        return self.stated or f"unique({', '.join(map(wording.sql_name, self._key))})"

    def applies_to(self, dataset: Dataset) -> bool:
        return all(name in dataset.kinds for name in self._key)

    def compared(self, dataset: Dataset) -> Ints:
        """The rows that have a key. Among learnt codes, "pending" or -1 says that there is none yet."""
        has_key = hashes.are_filled(dataset, self.columns)
        if not (self.stated or self.only_copies):
            has_key &= _are_codes(dataset, self.columns[0])
        return np.flatnonzero(has_key)

    def prints(self, dataset: Dataset, rows: Ints) -> Array:
        prints = np.zeros(len(rows), PRINT)
        prints["key"], prints["check"] = (hashes.of_rows(dataset, self._key, seed, rows) for seed in (1, 2))
        prints["rest"] = hashes.of_rows(dataset, [name for name in self.others if name in dataset.kinds], 3, rows)
        prints["row"] = rows
        return prints

    def find(self, dataset: Dataset) -> Repeats:
        rows = self.compared(dataset)
        suspects = rows[hashes.may_recur(hashes.of_rows(dataset, self.columns, 0)[rows])] if len(rows) > 1 else rows[:0]
        later, first = matched(self.prints(dataset, suspects) if len(suspects) else np.empty(0, PRINT))
        order = np.argsort(later["row"])
        is_copy = (later["rest"] == first["rest"])[order]
        return Repeats(len(rows), later["row"][order], is_copy, dataset.origin.take(first["row"][order]))

    def test(self, dataset: Dataset, repeats: Repeats | None = None) -> Breach:
        """`repeats` are those of these rows, where they were found already or in a larger whole."""
        repeats = repeats or self.find(dataset)
        count = RuleCount(self.text, "unique", len(self.compared(dataset)), len(repeats.later))
        return Breach(count, self._key, repeats.later, partial(self._explain, dataset, repeats))

    def _explain(self, dataset: Dataset, repeats: Repeats, rows: Ints) -> Findings:
        at = np.searchsorted(repeats.later, rows)
        cells = zip(*(shown_cells(dataset, name, rows) for name in self.columns), strict=True)
        is_copy, remarks = repeats.is_copy[at] & bool(self.others), []
        for one, values, is_same in zip(at.tolist(), map(wording.listed, cells), is_copy.tolist(), strict=True):
            first = repeats.firsts.place(one)
            if is_same:
                remarks.append(f"The row is a copy of {first}, with {values}.")
            elif self.stated:
                remarks.append(f"The row breaks the rule {self.text}: {first} also has {values}.")
            else:
                remarks.append(f"{values} is already on {first}, whose other values differ.")
        found = Findings.of(rows, column=WHOLE_ROW, problem=REPEAT, related=self.columns, remark=remarks, blame=np.inf)
        subjects = np.where(is_copy, "row", wording.listed(self.columns)).astype(object)
        return replace(found, subject=subjects, cause=np.where(is_copy, "processing", "entry").astype(object))
