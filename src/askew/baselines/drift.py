"""Notice that a column has changed as a whole."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from askew import wording
from askew.arrays import Floats, ensure, expect, sample
from askew.baselines import feeds
from askew.checks.mistakes import MISTAKES
from askew.findings import MISSPELLING, WHOLE_ROW, ColumnChange
from askew.methods.outcome import Outcome
from askew.table.layout import Layout
from askew.table.table import MISSING, UNSEEN, Category

SHARES = np.linspace(0.005, 0.995, 100)
FEWEST = 20  # Values. Fewer say nothing about a column as a whole.
PROBED = 20_000  # Rows from which quantiles and blame are taken.
MOVED = 0.3  # The share of values outside the baseline's range at which a column has moved.
BLAMED = 0.2  # The share of rows flagged for one column at which they are no longer single errors.
GROUP_BLAMED = 0.5  # The same within one group, or in a series, where one event covers many rows.
MOST_BLAMED = 0.9  # A share that counts as a change however much of the baseline was flagged.
MOST_MOVED = 0.95  # The same for values outside the range, however few there are.
TIMES_FLAGGED = 3  # A column must be blamed in this many times the share of rows that the baseline flagged.
MORE_MISSING = 0.05  # The least rise in the missing share that is worth telling.
DEVIATIONS = 4  # Standard deviations by which a count may exceed what is expected, by chance.
QUANTILE_CHANCE = 1.5  # The two-sample Kolmogorov-Smirnov bound, which chance passes in about 2% of columns.
RENAMED_ROWS, RENAMED_SHARE = 10, 0.01  # A misspelling as frequent as both is a label that has been renamed.
STUCK = 0.5  # A column of one value has stuck, unless that value filled this share of the baseline.
RESCALED, RESCALED_APART = 5, 0.1  # A factor, and a share of values displaced, that show a new unit within the range.
RATIO_SPREAD = 1.4  # The upper quartile of the ratios over the lower one, up to which they agree on a factor.
NEAR_FACTOR, FARTHEST = 0.1, 0.2  # How far the log of a ratio may lie from a known factor's: as a share, and at most.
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
    paces: Floats | None = None
    """For a series, as `feeds.paces` gives them."""

    @classmethod
    def of(cls, outcome: Outcome, rows: int) -> "Profile":
        """`outcome` may be of a sample of the `rows`."""
        table, labelled = outcome.table, _labelled(outcome)
        counts = [category.counts() for category in labelled]
        novelty = np.array([np.count_nonzero(count == 1) / table.rows for count in counts], np.float64)
        novelty[len(table.categories) :] = 0.0  # A new group cannot be judged, however common new ones are.
        return cls(
            rows,
            outcome.count / table.rows,
            np.array([_quantiles(values) for values in _probed(outcome)]).reshape(-1, len(SHARES)),
            _missing(outcome),
            tuple(category.labels for category in labelled),
            novelty,
            feeds.paces(outcome) if outcome.layout.time else None,
        )

    def audit(self, layout: Layout) -> None:
        ensure(
            self.rows > 0 and 0 <= self.flagged <= 1 and len(self.labels) == len(layout.categories) + bool(layout.by)
        )
        expect(self.quantiles, len(layout.numbers), len(SHARES), finite=False)
        expect(self.missing, len(layout.numbers) + len(layout.categories), below=2)
        expect(self.novelty, len(self.labels), below=2)
        if self.paces is not None:
            expect(self.paces, len(self.labels[-1]) if feeds.has_groups(layout) else 1, 2, finite=False)

    def news(self, outcome: Outcome) -> News:
        news: News = Counter()
        if outcome.layout.every:
            return news  # A log's new groups are judged, by the habit of the others.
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

    def changes(self, outcome: Outcome, counted: tuple[News, int] | None = None) -> list[ColumnChange]:
        """Where `outcome` is of a sample, `counted` gives the news and the rows of the whole."""
        news, rows = counted or (self.news(outcome), outcome.table.rows)
        changes = [*self._moves(outcome), *self._gaps(outcome), *self._labels(outcome, news, rows)]
        if outcome.layout.time:
            told, groups = {change.column for change in changes}, self.labels[-1] if outcome.layout.by else ()
            changes += [
                one for one in feeds.lapses(outcome, self.missing, groups, self.paces) if one.column not in told
            ]
        return changes + self._floods(outcome, {change.column for change in changes})

    def _moves(self, outcome: Outcome) -> Iterator[ColumnChange]:
        if outcome.layout.time or outcome.table.rows < FEWEST:
            return
        for name, values, old in zip(outcome.table.names, _probed(outcome), self.quantiles, strict=True):
            if len(values) < FEWEST or name in outcome.dates or np.isnan(old).any():
                continue
            if how := _movement(old, _quantiles(values), QUANTILE_CHANCE * (1 / len(values) + 1 / self.rows) ** 0.5):
                yield ColumnChange(name, f"{name} has changed as a whole: {how}")

    def _gaps(self, outcome: Outcome) -> Iterator[ColumnChange]:
        rows, names = outcome.table.rows, (*outcome.layout.numbers, *outcome.layout.categories)
        for name, old, new in zip(names, self.missing, _missing(outcome), strict=True) if rows >= FEWEST else ():
            chance = DEVIATIONS * (max(old * (1 - old), 1 / rows) * (1 / rows + 1 / self.rows)) ** 0.5
            if new - old > max(MORE_MISSING, chance, min(old, 1 - old) / 2):
                note = f"{name} is missing in {new:.0%} of the rows, against {old:.0%} in the baseline."
                yield ColumnChange(name, note, hides_cells=False)

    def _labels(self, outcome: Outcome, news: News, rows: int) -> Iterator[ColumnChange]:
        ranked = sorted(news.items(), key=lambda item: (-item[1], str(item[0])))
        for category, novelty in zip(_labelled(outcome), self.novelty, strict=True):
            counts = {
                label: count
                for (column, label, misspelt), count in ranked
                if column == category.name and (not misspelt or count >= max(RENAMED_ROWS, RENAMED_SHARE * rows))
            }
            expected, labels = 2 * novelty * rows, tuple(label for label in counts if label is not None)
            if (total := sum(counts.values())) > expected + DEVIATIONS * expected**0.5:
                where = wording.counted(total, "row")
                if category is outcome.table.groups:
                    note = f"Not judged: {where} in groups new to the baseline: {wording.listed(labels, most=4)}."
                else:
                    quoted = wording.listed((f'"{wording.shortened(label, 30)}"' for label in labels), most=4)
                    note = f"{category.name} has new labels, in {where}: {quoted}."
                yield ColumnChange(category.name, note, labels=labels, hides_cells=bool(labels))

    def _floods(self, outcome: Outcome, told: set[str]) -> list[ColumnChange]:
        """Columns blamed in a great share of all the rows, or of one group's."""
        if outcome.count < FEWEST or outcome.layout.every:
            return []
        table, least = outcome.table, GROUP_BLAMED if outcome.layout.time else BLAMED
        least = min(max(least, TIMES_FLAGGED * self.flagged), MOST_BLAMED)
        rows = sample(table.rows, PROBED, 0)
        codes = table.groups.codes if table.groups else np.zeros(table.rows, np.int32)
        sizes, flagged = np.bincount(codes[rows]), rows[outcome.flags[rows]]
        enough = np.maximum(FEWEST, max(least, GROUP_BLAMED) * sizes)
        if len(flagged) < least * len(rows) and (np.bincount(codes[flagged], minlength=len(sizes)) < enough).all():
            return []
        if told & {*table.names} and not outcome.method.fits_groups:
            return []  # One changed column makes those that it predicts look wrong too.
        found, changes = outcome.explain(flagged), []
        leading = found.take(found.leaders())
        for name in dict.fromkeys(name for name in leading.column if name is not WHOLE_ROW):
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
            changes.append(
                ColumnChange(name, f"{note}. {outcome.reasons(own.take(slice(1)))[0]}{_unit(ratios)}", labels)
            )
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
    if new[0] == new[-1] and np.mean(old == new[0]) < STUCK - chance:
        return f"every value is {wording.number(new[0])}."
    apart = max(np.abs(np.searchsorted(old, x, "right") - np.searchsorted(new, x, "right")).max() for x in (old, new))
    ratios = (new / old)[old != 0]
    ratios = np.sort(ratios)[[len(ratios) // 4, len(ratios) // 2, 3 * len(ratios) // 4]] if len(ratios) else ratios
    is_rescaled = _unit(ratios) and not 1 / RESCALED < ratios[1] < RESCALED
    has_left = np.mean((new < old[0]) | (new > old[-1])) > min(MOVED + chance, MOST_MOVED)
    if has_left or (is_rescaled and apart / len(SHARES) > RESCALED_APART + chance):
        now, before = (wording.number(values[len(SHARES) // 2], 4) for values in (new, old))
        return f"its median is {now}, against {before} in the baseline.{_unit(ratios)}"
    return None


def _unit(ratios: Floats) -> str:
    """Names the change of unit, if the quartiles of the ratios of new values to old agree on one."""
    if len(ratios) < 3 or not 0 < ratios[0] <= ratios[2] < RATIO_SPREAD * ratios[0]:
        return ""
    factors = {mistake.factor: mistake.hint for mistake in MISTAKES if mistake.factor > 0 and not mistake.shift}
    factor = min(factors, key=lambda factor: abs(np.log(factor * ratios[1])))
    if abs(np.log(factor * ratios[1])) > min(NEAR_FACTOR * abs(np.log(factor)), FARTHEST):
        return ""
    size = f"{wording.number(max(factor, 1 / factor), 3)} times too {'small' if factor > 1 else 'large'}"
    names_units = not np.isclose(np.log10(factor), round(np.log10(factor)))  # A power of ten speaks for itself.
    return f" The values are about {size}{factors[factor] if names_units else ''}."
