"""Search a column of text, which may hold a million different values."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np

from askew.arrays import Array, Codes, Flags, numbered

if TYPE_CHECKING:
    import polars as pl


class Strings(Protocol):
    """The cells of one column. Patterns must mean the same to Python and to Polars."""

    def take(self, rows: Array) -> "Strings": ...

    def to_list(self) -> list[str | None]: ...

    def contains(self, pattern: str) -> Flags:
        """Which cells have a match somewhere in them."""

    def misfits(self, pattern: str) -> Flags:
        """Which cells are present, and do not match as a whole."""


@dataclass(frozen=True)
class CodedStrings:
    """Each distinct value is searched once."""

    codes: Codes
    labels: tuple[str, ...]

    def take(self, rows: Array) -> "CodedStrings":
        return CodedStrings(self.codes[rows], self.labels)

    def to_list(self) -> list[str | None]:
        return [self.labels[code] if code >= 0 else None for code in self.codes.tolist()]

    def contains(self, pattern: str) -> Flags:
        return self._where(re.compile(pattern).search)

    def misfits(self, pattern: str) -> Flags:
        fits = re.compile(pattern).fullmatch
        return self._where(lambda label: not fits(label))

    def _where(self, holds: Callable[[str], object]) -> Flags:
        if len(self.labels) > len(self.codes):
            used, places = numbered(self.codes)
            return np.array([code >= 0 and bool(holds(self.labels[code])) for code in used.tolist()], np.bool_)[places]
        by_label = np.array([*map(bool, map(holds, self.labels)), False])
        return by_label[self.codes] if by_label.any() else np.zeros(len(self.codes), np.bool_)


@dataclass(frozen=True)
class PolarsStrings:
    """No Python string is made of a cell until it is asked for."""

    series: "pl.Series"
    _searched: dict[str, "pl.Series"] = field(default_factory=dict)

    def take(self, rows: Array) -> "PolarsStrings":
        return PolarsStrings(self.series.gather(rows))

    def to_list(self) -> list[str | None]:
        return self.series.to_list()

    def contains(self, pattern: str) -> Flags:
        return self._search(pattern).fill_null(False).to_numpy()

    def misfits(self, pattern: str) -> Flags:
        return ~self._search(f"^(?:{pattern})$").fill_null(True).to_numpy()

    def _search(self, pattern: str) -> "pl.Series":
        if pattern not in self._searched:
            self._searched[pattern] = self.series.str.contains(pattern)
        return self._searched[pattern]
