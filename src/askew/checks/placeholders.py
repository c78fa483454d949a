"""Find the numbers that stand for "missing"."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from askew import wording
from askew.arrays import Codes, Flags, Floats, Ints, ensure, sample
from askew.checks.protocol import FIT_ROWS, Check, cut_for
from askew.findings import PLACEHOLDER, Findings
from askew.kernels import threads
from askew.table.layout import Layout
from askew.table.table import UNSEEN, Table

ABOVE_CUT = 16.0  # A placeholder ranks with the grossest errors, since it ruins every mean.
BLAME = 1e6  # It is the first thing to say of its row.
_NINES = re.compile(r"-?9+[78]?(\.9+)?|-(7{2,}|8{2,}|1)|7{4,}|8{4,}")
MOST = 4  # Codes in one column.


@dataclass(frozen=True)
class Placeholders(Check):
    cut: float
    codes: Mapping[str, tuple[float, ...]]
    """For each number column, the values that stand for "missing"."""
    real_values: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """Values that look like codes, but that a label accounts for."""

    name = "placeholders"

    @classmethod
    def fit(cls, table: Table, rate: float, seed: int) -> Self | None:
        rows = sample(table.rows, FIT_ROWS, seed)
        labels = [category.codes[rows] for category in table.categories]

        def search(name: str) -> tuple[tuple[float, ...], tuple[float, ...]]:
            values = table.column(name)[rows]
            codes = find(np.sort(values[~np.isnan(values)]))
            real = (0.0,) if 0 in codes and _follows_a_label(values == 0, labels) else ()
            return tuple(code for code in codes if code not in real), real

        found = dict(zip(table.names, threads.each(search, table.names, len(table.names) * len(rows)), strict=True))
        real_values = {name: real for name, (_, real) in found.items() if real}
        return cls(cut_for(rate), {name: codes for name, (codes, _) in found.items()}, real_values) if found else None

    def _coded(self, table: Table) -> Iterator[tuple[str, Flags]]:
        """Each column that has placeholders, and which rows hold one."""
        return ((name, np.isin(table.column(name), codes)) for name, codes in self.codes.items() if codes)

    def prepare(self, table: Table) -> Table:
        blanked = {name: np.where(is_code, np.nan, table.column(name)) for name, is_code in self._coded(table)}
        table = table.with_numbers(blanked) if blanked else table
        return replace(table, real_values=self.real_values) if self.real_values else table

    def surprise(self, table: Table) -> Floats:
        surprise = np.full(table.rows, np.nan)
        for name, is_code in self._coded(table):
            if name not in table.given:
                surprise[is_code] = self.cut + ABOVE_CUT
        return surprise

    def explain(self, table: Table, rows: Ints) -> Findings:
        told = {"problem": PLACEHOLDER, "cause": "processing", "remark": "Probably missing.", "blame": BLAME}
        return Findings.join(
            [
                Findings.of(rows[values == code], column=name, value=code, subject=wording.number(code), **told)
                for name, codes in self.codes.items()
                if codes and name not in table.given
                for values in [table.column(name)[rows]]
                for code in codes
            ]
        )

    def details(self) -> dict[str, dict[str, Any]]:
        return {name: {"placeholders": list(codes)} for name, codes in self.codes.items()}

    def audit(self, layout: Layout) -> None:
        ensure(self.codes.keys() <= set(layout.numbers))


def looks_like_one(value: float) -> bool:
    """-999, 9999, 99.9, -1 and their kind."""
    return bool(_NINES.fullmatch(f"{value:.15g}"))


def find(ordered: Floats) -> list[float]:
    """The placeholders among a column's sorted values: codes and repeated values that stand apart from the rest."""
    found: list[float] = []
    if len(ordered) < 4:
        return found
    first = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    distinct, counts = ordered[first], np.diff(np.append(first, len(ordered)))
    while len(found) < MOST and len(distinct) > 2:
        # A stray value or two past a frequent code must not shield it.
        ends = [at for at in (0, 1, 2, -1, -2, -3) if at in (0, -1) or counts[at] > 5 * abs(at) + 5]
        at = next((at for at in ends if _stands_apart(distinct, counts, at % len(distinct), at < 0)), None)
        if at is None:
            break
        found.append(float(distinct[at]))
        distinct, counts = np.delete(distinct, at), np.delete(counts, at)
    return found


def _stands_apart(distinct: Floats, counts: Floats, at: int, high: bool) -> bool:
    value, count = float(distinct[at]), int(counts[at])
    coded = looks_like_one(value)
    if not (coded or value == 0 or (count >= 5 and value.is_integer())):
        return False
    rest, weights = (-distinct[:at][::-1], counts[:at][::-1]) if high else (distinct[at + 1 :], counts[at + 1 :])
    beyond = int(counts.sum() - weights.sum()) - count
    if len(rest) < 2 or beyond > count / 5:
        return False
    seen = np.cumsum(weights)
    edge, low, q1, q3, top = rest[np.searchsorted(seen, np.array([0.001, 0.01, 0.25, 0.75, 0.99]) * seen[-1])].tolist()
    gap, step = edge - (-value if high else value), float(np.median(np.diff(rest[:12])))
    body, share = max(q3 - q1, step), count / (count + int(seen[-1]))
    if value < 0 <= rest[0] and not high and (coded or len(rest) >= 20):
        # The one negative value of a column that starts at zero or above, unless it is the column's own thin end.
        floor = len(rest) > 3 and weights[0] > 10 * count and weights[0] >= weights[1] / 2
        return seen[-1] >= 20 and (
            (gap > 3 * step and (count >= 5 or seen[-1] >= 100 or gap > body)) or (floor and step >= 1)
        )
    if gap <= 3 * step:
        return False
    if value == 0:
        return bool(seen[-1] >= 20 and gap > body * (0.8 if share < 0.1 else 3))
    if coded:
        is_a_scale = len(rest) <= 7 and weights[0] >= 0.005 * seen[-1]  # Counts thin out; ratings have a last step.
        return gap > max(top - low, 3 * body if count < 3 else 0) and (abs(value) > 10 or is_a_scale)
    return len(rest) >= 20 and gap > 5 * (top - low) and value % 100 == 0


def label_counts(labels: Codes, rows: Flags) -> tuple[Ints, Ints]:
    """How many of some rows have each label, and how many of all."""
    return np.bincount(labels[rows] - UNSEEN, minlength=labels.max() + 1 - UNSEEN), np.bincount(labels - UNSEEN)


def _follows_a_label(zeros: Flags, codes: list[Codes]) -> bool:
    """Whether some labels always go with 0, and 0 with them, as a spouse's income does with being single."""
    for labels in codes if zeros.sum() >= 10 else ():
        within, overall = label_counts(labels, zeros)
        if within[(within >= 0.97 * overall) & (overall >= 5)].sum() >= 0.97 * zeros.sum():
            return True
    return False
