"""Notice that a column has changed as a whole."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from askew import wording
from askew.arrays import Floats, ensure, expect, sample
from askew.checks.mistakes import MISTAKES
from askew.findings import MISSPELLING, Change
from askew.methods.outcome import Outcome
from askew.table.layout import Layout
from askew.table.table import MISSING, UNSEEN, Category

SHARES = np.linspace(0.005, 0.995, 100)
FEWEST = 20  # Values. Fewer say nothing about a column as a whole.
PROBED = 20_000  # Rows from which quantiles and blame are taken.
MOVED = 0.3  # The share of values outside the baseline's range at which a column has moved.
BLAMED = 0.2  # The share of rows flagged for one column at which they are no longer single errors.
MORE_MISSING = 0.05
MOST_NAMED = 1_000  # New labels counted by name, in each column.

News: TypeAlias = Counter[tuple[str, str | None, bool]]
"""Rows by column, label that the baseline has not seen, and whether it looks misspelt. None stands for the rarest."""


@dataclass(frozen=True)
class Profile:
    """The fitted data in brief."""

    rows: int
    flagged: float
    quantiles: Floats
    """(number columns, SHARES)."""
    missing: Floats
    """The share in each number column, and then in each category."""
    labels: tuple[tuple[str, ...], ...]
    """Those of each category, and then of the groups."""
    novelty: Floats
    """For each of those, the share of rows with a label seen once: how often new ones are to be expected."""

    @classmethod
    def of(cls, outcome: Outcome) -> "Profile":
        table, labelled = outcome.table, _labelled(outcome)
        counts = [category.counts() for category in labelled]
        novelty = np.array([np.count_nonzero(count == 1) / table.rows for count in counts], np.float64)
        novelty[len(table.categories) :] = 0.0  # A new group cannot be judged, however common new ones are.
        return cls(
            table.rows,
            outcome.count / table.rows,
            np.array([_quantiles(values) for values in _probed(outcome)]).reshape(-1, len(SHARES)),
            _missing(outcome),
            tuple(category.labels for category in labelled),
            novelty,
        )

    def audit(self, layout: Layout) -> None:
        ensure(
            self.rows > 0 and 0 <= self.flagged <= 1 and len(self.labels) == len(layout.categories) + bool(layout.by)
        )
        expect(self.quantiles, len(layout.numbers), len(SHARES), finite=False)
        expect(self.missing, len(layout.numbers) + len(layout.categories), below=2)
        expect(self.novelty, len(self.labels), below=2)

    def news(self, outcome: Outcome) -> News:
        news: News = Counter()
        for category, labels in zip(_labelled(outcome), self.labels, strict=True):
            if len(rows := np.flatnonzero(category.recoded(labels) == UNSEEN)):
                codes, first, counts = np.unique(category.codes[rows], return_index=True, return_counts=True)
                named = np.argsort(-counts, kind="stable")[:MOST_NAMED]
                found = outcome.explain(np.sort(rows[first[named]]))
                misspelt = set(found.text[(found.column == category.name) & found.has(MISSPELLING)])
                for label, count in zip(
                    (category.labels[code] for code in codes[named]), counts[named].tolist(), strict=True
                ):
                    news[category.name, label, label in misspelt] = count
                news[category.name, None, False] = len(rows) - int(counts[named].sum())
        return news

    def changes(self, outcome: Outcome, news: News, rows: int) -> list[Change]:
        """`outcome` may be of a sample of the `rows` in which `news` were counted."""
        changes = [*self._moves(outcome), *self._gaps(outcome), *self._labels(outcome, news, rows)]
        return changes + self._floods(outcome, {change.column for change in changes})

    def _moves(self, outcome: Outcome) -> Iterator[Change]:
        if outcome.layout.time or outcome.table.rows < FEWEST:
            return
        for name, values, old in zip(outcome.table.names, _probed(outcome), self.quantiles, strict=True):
            if len(values) < FEWEST or name in outcome.dates or np.isnan(old).any():
                continue
            if how := _movement(old, _quantiles(values), 1.5 * (1 / len(values) + 1 / self.rows) ** 0.5):
                yield Change(name, f"{name} has changed as a whole: {how}")

    def _gaps(self, outcome: Outcome) -> Iterator[Change]:
        rows, names = outcome.table.rows, (*outcome.layout.numbers, *outcome.layout.categories)
        for name, old, new in zip(names, self.missing, _missing(outcome), strict=True) if rows >= FEWEST else ():
            chance = 4 * (max(old * (1 - old), 1 / rows) * (1 / rows + 1 / self.rows)) ** 0.5
            if new - old > max(MORE_MISSING, chance, min(old, 1 - old) / 2):
                note = f"{name} is missing in {new:.0%} of the rows, against {old:.0%} in the baseline."
                yield Change(name, note, labels=("",))

    def _labels(self, outcome: Outcome, news: News, rows: int) -> Iterator[Change]:
        ranked = sorted(news.items(), key=lambda item: (-item[1], str(item[0])))
        for category, novelty in zip(_labelled(outcome), self.novelty, strict=True):
            # A misspelling is a finding, until it is so frequent that the label has been renamed.
            counts = {
                label: count
                for (column, label, misspelt), count in ranked
                if column == category.name and (not misspelt or count >= max(10, rows / 100))
            }
            expected, labels = 2 * novelty * rows, tuple(label for label in counts if label is not None)
            if (total := sum(counts.values())) > expected + 4 * expected**0.5:
                where = wording.counted(total, "row")
                if category is outcome.table.groups:
                    note = f"Not judged: {where} in groups new to the baseline: {wording.listed(labels, most=4)}."
                else:
                    quoted = wording.listed((f'"{wording.shortened(label, 30)}"' for label in labels), most=4)
                    note = f"{category.name} has new labels, in {where}: {quoted}."
                yield Change(category.name, note, labels=labels or ("",))

    def _floods(self, outcome: Outcome, told: set[str]) -> list[Change]:
        """Columns blamed in a great share of all the rows, or of one group's."""
        if outcome.count < FEWEST:
            return []
        table, least = outcome.table, min(max(BLAMED, 3 * self.flagged, 0.5 * bool(outcome.layout.time)), 0.9)
        rows = sample(table.rows, PROBED, 0)
        codes = table.groups.codes if table.groups else np.zeros(table.rows, np.int32)
        sizes, flagged = np.bincount(codes[rows]), rows[outcome.flags[rows]]
        enough = np.maximum(FEWEST, max(least, 0.5) * sizes)
        if len(flagged) < least * len(rows) and (np.bincount(codes[flagged], minlength=len(sizes)) < enough).all():
            return []
        found, changes = outcome.explain(flagged), []
        leading = found.take(found.leaders())
        # One changed column makes those that it predicts look wrong too.
        for name in () if told & {*table.names} and not outcome.method.fits_groups else dict.fromkeys(leading.column):
            own = leading.take(leading.column == name)
            groups = np.flatnonzero(np.bincount(codes[own.row], minlength=len(sizes)) >= enough)
            is_whole = len(own) >= max(FEWEST, least * len(rows)) and len(groups) in (0, np.count_nonzero(sizes))
            if name in told or not (is_whole or (table.groups and len(groups))):
                continue
            labels = tuple(table.groups.labels[at] for at in groups) if table.groups and not is_whole else ()
            with np.errstate(all="ignore"):
                ratios = np.sort(own.value / own.expected)[len(own) // 4 :: max(len(own) // 4, 1)][:3]
            where = f"for {wording.listed(labels, most=3)}" if labels else "as a whole"
            note = f"{name} has changed {where}: it is odd in {len(own) / len(rows):.0%} of the rows"
            changes.append(Change(name, f"{note}. {outcome.reasons(own.take(slice(1)))[0]}{_unit(ratios)}", labels))
        return changes


def _labelled(outcome: Outcome) -> list[Category]:
    return [*outcome.table.categories, *filter(None, [outcome.table.groups])]


def _probed(outcome: Outcome) -> Iterator[Floats]:
    """The sorted values of each number column, impossible ones too."""
    rows = sample(outcome.table.rows, PROBED, 0)
    for name in outcome.table.names:
        values = outcome.dataset.numbers(name)[rows]
        yield np.sort(values[np.isfinite(values)])


def _quantiles(ordered: Floats) -> Floats:
    return ordered[(SHARES * len(ordered)).astype(np.int64)] if len(ordered) else np.full(len(SHARES), np.nan)


def _missing(outcome: Outcome) -> Floats:
    numbers = [np.isnan(outcome.dataset.numbers(name)).mean() for name in outcome.table.names]
    return np.array(numbers + [(category.codes == MISSING).mean() for category in outcome.table.categories], np.float64)


@np.errstate(all="ignore")
def _movement(old: Floats, new: Floats, chance: float) -> str | None:
    """How the values have left their range, taken another unit, or stuck. Moving within the range is no change: a
    file may hold one shop, or one season."""
    told = f"its median is {wording.number(new[50], 4)}, against {wording.number(old[50], 4)} in the baseline."
    if new[0] == new[-1] and np.mean(old == new[0]) < 0.5 - chance:
        return f"every value is {wording.number(new[0])}."
    apart = max(np.abs(np.searchsorted(old, x, "right") - np.searchsorted(new, x, "right")).max() for x in (old, new))
    ratios = (new / old)[old != 0]
    ratios = np.sort(ratios)[[len(ratios) // 4, len(ratios) // 2, 3 * len(ratios) // 4]] if len(ratios) else ratios
    is_rescaled = len(ratios) and _unit(ratios) and not 1 / 5 < ratios[1] < 5 and apart / len(SHARES) > 0.1 + chance
    if is_rescaled or np.mean((new < old[0]) | (new > old[-1])) > min(MOVED + chance, 0.95):
        return told + _unit(ratios)
    return None


def _unit(ratios: Floats) -> str:
    """Names the change of unit, if the quartiles of the ratios of new values to old agree on one."""
    if len(ratios) < 3 or not 0 < ratios[0] <= ratios[2] < 1.4 * ratios[0]:
        return ""
    factors = {mistake.factor: mistake.hint for mistake in MISTAKES if mistake.factor > 0 and not mistake.shift}
    factor = min(factors, key=lambda factor: abs(np.log(factor * ratios[1])))
    if abs(np.log(factor * ratios[1])) > 0.1 * min(abs(np.log(factor)), 2):
        return ""
    size = f"{wording.number(max(factor, 1 / factor), 3)} times too {'small' if factor > 1 else 'large'}"
    return f" The values are about {size}{factors[factor] if 'given' in factors[factor] else ''}."
