"""Find the numbers that stand for "missing"."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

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
MOST = 4  # Codes in one column. Surveys seldom have more kinds of "missing", and each search costs a pass.
FEWEST, MANY, PLENTY = 4, 20, 100  # The values needed to see a gap, to trust a column's end, and to trust a lone code.
REPEATED = 5  # A value that comes this often is no slip, and one stray beyond each this many does not shield it.
EDGE, END_VALUES = 0.001, 12  # A column's end passes over this share of strays; its step comes from this many values.
LEAST_STEPS = 3  # A gap of no more steps than this is a few values that happen not to occur.
FLOOR_RATIO = 10  # A lowest value this many times as common as the negative one beside it is a floor.
RARE_ZEROS, RARE_ZERO_GAP = 0.1, 0.8  # Zeros rarer than this need a gap of only this many interquartile ranges.
WIDE_GAP = 3  # In interquartile ranges, for common zeros and for a code seen under three times: both are often real.
ROUND, ROUND_GAP = 100, 5  # A value with no look of a code must be a multiple of this, and this many ranges away.
SMALL_CODE = 10  # A code up to this size could be a real count, so it is believed only beside a rating scale.
SCALE_POINTS, SCALE_END = 7, 0.005  # A rating scale has few points, and this share at its end. Counts thin out.
FEWEST_ZEROS, AGREEMENT = 10, 0.97  # The zeros needed to link them with a label, and how nearly always they must agree.


@dataclass(frozen=True)
class Placeholders(Check):
    cut: float
    codes: Mapping[str, tuple[float, ...]]
    """For each number column, the values that stand for "missing"."""
    real_values: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """Values that look like codes, but that a label accounts for."""

    name = "placeholders"
    judges_cells_alone = True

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
        parts = []
        for name in [name for name in self.codes if name not in table.given]:
            for code in self.codes[name]:
                holding = rows[table.column(name)[rows] == code]
                parts.append(Findings.of(holding, column=name, value=code, subject=wording.number(code), **told))
        return Findings.join(parts)

    def details(self) -> dict[str, dict[str, Any]]:
        return {name: {"placeholders": list(codes)} for name, codes in self.codes.items()}

    def audit(self, layout: Layout) -> None:
        ensure(self.codes.keys() <= set(layout.numbers))


def looks_like_one(value: float) -> bool:
    """-999, 9999, 99.9, -1 and their kind."""
    return bool(_NINES.fullmatch(f"{value:.15g}"))


def find(ordered: Floats) -> list[float]:
    """The placeholders among a column's sorted values: codes and repeated values that stand apart from the rest."""
    if len(ordered) < FEWEST:
        return []
    found: list[float] = []
    first = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    distinct, counts = ordered[first], np.diff(np.append(first, len(ordered)))
    while len(found) < MOST and len(distinct) > 2:
        # A stray value or two past a frequent code must not shield it.
        ends = [at for at in (0, 1, 2, -1, -2, -3) if at in (0, -1) or counts[at] > REPEATED * (abs(at) + 1)]
        at = next((at for at in ends if _stands_apart(distinct, counts, at % len(distinct), at < 0)), None)
        if at is None:
            break
        found.append(float(distinct[at]))
        distinct, counts = np.delete(distinct, at), np.delete(counts, at)
    return found


class _Rest(NamedTuple):
    """The distinct values on the inner side of a candidate, nearest first, and how far it lies from them."""

    counts: Ints
    gap: float
    step: float
    iqr: float
    range: float  # From the 1st to the 99th percentile.

    @classmethod
    def above(cls, value: float, distinct: Floats, counts: Ints) -> "_Rest":
        seen, shares = np.cumsum(counts), np.array([EDGE, 0.01, 0.25, 0.75, 0.99])
        edge, low, q1, q3, top = distinct[np.searchsorted(seen, shares * seen[-1])].tolist()
        step = float(np.median(np.diff(distinct[:END_VALUES])))
        return cls(counts, edge - value, step, max(q3 - q1, step), top - low)


def _stands_apart(distinct: Floats, counts: Ints, at: int, high: bool) -> bool:
    value, count = float(distinct[at]), int(counts[at])
    coded = looks_like_one(value)
    if not (coded or value == 0 or (count >= REPEATED and value.is_integer())):
        return False
    # The high end is mirrored, so that the rest always lies above the candidate.
    inner, weights = (-distinct[:at][::-1], counts[:at][::-1]) if high else (distinct[at + 1 :], counts[at + 1 :])
    strays = counts.sum() - weights.sum() - count
    if len(inner) < 2 or strays > count / REPEATED:
        return False
    rest = _Rest.above(-value if high else value, inner, weights)
    if value < 0 <= inner[0] and not high and (coded or len(inner) >= MANY):
        return _negative_is_apart(count, rest)
    if rest.gap <= LEAST_STEPS * rest.step:
        return False
    if value == 0:
        return _zero_is_apart(count, rest)
    if coded:
        return _code_is_apart(value, count, rest)
    return len(inner) >= MANY and rest.gap > ROUND_GAP * rest.range and value % ROUND == 0


def _negative_is_apart(count: int, rest: _Rest) -> bool:
    """The one negative value of a column that starts at zero or above, unless it is the column's own thin end."""
    size, (lowest, second) = rest.counts.sum(), rest.counts[:2]
    is_floor = len(rest.counts) >= FEWEST and lowest > FLOOR_RATIO * count and lowest >= second / 2 and rest.step >= 1
    is_far = rest.gap > LEAST_STEPS * rest.step and (count >= REPEATED or size >= PLENTY or rest.gap > rest.iqr)
    return bool(size >= MANY and (is_far or is_floor))


def _zero_is_apart(count: int, rest: _Rest) -> bool:
    are_rare = count / (count + rest.counts.sum()) < RARE_ZEROS
    return bool(rest.counts.sum() >= MANY and rest.gap > rest.iqr * (RARE_ZERO_GAP if are_rare else WIDE_GAP))


def _code_is_apart(value: float, count: int, rest: _Rest) -> bool:
    is_a_scale = len(rest.counts) <= SCALE_POINTS and rest.counts[0] >= SCALE_END * rest.counts.sum()
    is_far = rest.gap > rest.range and (count >= 3 or rest.gap > WIDE_GAP * rest.iqr)
    return bool(is_far and (abs(value) > SMALL_CODE or is_a_scale))


def label_counts(labels: Codes, rows: Flags) -> tuple[Ints, Ints]:
    """How many of some rows have each label, and how many of all."""
    return np.bincount(labels[rows] - UNSEEN, minlength=labels.max() + 1 - UNSEEN), np.bincount(labels - UNSEEN)


def _follows_a_label(zeros: Flags, codes: list[Codes]) -> bool:
    """Whether some labels always go with 0, and 0 with them, as a spouse's income does with being single."""
    for labels in codes if zeros.sum() >= FEWEST_ZEROS else ():
        within, overall = label_counts(labels, zeros)
        if within[(within >= AGREEMENT * overall) & (overall >= REPEATED)].sum() >= AGREEMENT * zeros.sum():
            return True
    return False
