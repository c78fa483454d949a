"""Fit a model to all the parts, and judge each with it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from askew import wording
from askew.arrays import Flags, Ints
from askew.baselines.checking import Reference
from askew.files import joining
from askew.findings import Change, Findings
from askew.methods import groups
from askew.methods.dbscan import DBSCAN
from askew.methods.fences import FenceMethod
from askew.methods.judging import Fitted, arrange
from askew.methods.outcome import Outcome, Quota
from askew.methods.protocol import Method, Model, Scores
from askew.partitions import dbscan, digest, sampling
from askew.partitions.digest import Digest, Digester
from askew.partitions.parts import Part, Parts, Streamed
from askew.partitions.statistics import Pooled, Values
from askew.partitions.tables import Drawer
from askew.table import layout
from askew.table.dataset import Dataset
from askew.table.layout import Selection
from askew.table.roles import Holds
from askew.table.table import Category, Table

SCORES_KEPT = 25_000_000  # Rows. The scores of more are worked out again if they are asked for.
BY_COUNT = (Holds.NOTHING, Holds.CONSTANT, Holds.TWO_VALUES, Holds.QUANTITIES)  # By the distinct values of a column.


def why_unsplittable(method: Method, selection: Selection, on_cluster: bool) -> str:
    """Why this method needs all the rows in one place, and what to use instead. Empty if it does not."""
    if selection.time or method.reads_time:
        return "A series is judged whole, and this data is in parts. Scan it without time, or a period at a time."
    if method.streams != "no" or (isinstance(method, DBSCAN) and on_cluster and selection.by is None):
        return ""
    cluster = ", or dbscan on a Dask cluster without by" * isinstance(method, DBSCAN)
    return (
        f"The {method.name} method needs every row at once, so it cannot stream data this large. "
        f"Use auto, iqr, zscore, mad, isolation-forest or mahalanobis{cluster}."
    )


@dataclass(frozen=True)
class Judge:
    """Gives the outcome of one part."""

    fitted: Fitted
    reference: Reference | None = None
    changes: list[Change] = field(default_factory=list)

    def __call__(self, part: Part) -> Outcome:
        if self.reference:
            return self.reference.judge(part.dataset, self.changes)
        dataset = Drawer(self.fitted.layout, self.fitted.kinds).conformed(part)
        return self.fitted.judge(dataset, part.verdict)


@dataclass(frozen=True)
class Excerpt(Outcome):
    """The outcome of the rows in a digest. It stands for the whole in summaries and plots."""

    told: Findings = field(kw_only=True)
    changed: list[Change] = field(kw_only=True)

    @cached_property
    def findings(self) -> Findings:
        return self.told

    @cached_property
    def flags(self) -> Flags:
        return self.scores.flags

    @property
    def changes(self) -> list[Change]:
        return self.changed


@dataclass(frozen=True)
class Verdict:
    """On data in parts. What the digest lacks takes another pass."""

    parts: Parts
    judge: Judge
    digest: Digest
    sample: Dataset
    quota: Quota
    changes: list[Change]

    @cached_property
    def starts(self) -> Ints:
        return sampling.starts(self.digest.sizes, len(self.parts))

    @property
    def is_complete(self) -> bool:
        """Whether the excerpt has every flagged row."""
        return self.excerpt.count == self.digest.flagged

    @cached_property
    def placed(self) -> Callable[[Part], Outcome]:
        """Gives the outcome of a part whose rows know their places in the whole."""
        return partial(_placed, self.judge, self.starts, self.parts.files)

    def outcomes(self) -> Iterator[Outcome]:
        return (self.placed(part) for part in self.parts if part.dataset.rows)

    @cached_property
    def excerpt(self) -> Excerpt:
        rows, fitted, found = self.digest.rows, self.judge.fitted, self.digest.findings
        dataset = rows.dataset(self.parts, self.digest.sizes)
        dataset.notes, dataset.origin = tuple(self._notes()), self.parts.path
        dataset = self.judge.reference.matched(dataset) if self.judge.reference else dataset
        table, impossible = layout.draw(layout.Columns(dataset), fitted.layout)
        by_row = {name: rows.facts[name] for name in ("labels", "roles") if name in rows.facts}
        by_row |= {"group": table.groups.recoded(getattr(fitted.model, "labels", ()))} if table.groups else {}
        found = replace(found, row=np.searchsorted(rows.facts["id"], found.row))
        return Excerpt(
            dataset,
            fitted.layout,
            table,
            impossible,
            fitted.method,
            fitted.model,
            Scores(rows.facts["flag"], rows.facts["score"], by_row),
            self.quota,
            fitted.fixed_cut,
            told=found.ranked(found.score),
            changed=self.changes,
        )

    def _notes(self) -> list[str]:
        notes = {name: [*self.sample.notes, *some] for name, some in self.digest.notes.items()}
        how = f"Read in {wording.counted(len(self.parts), 'part')}"
        how += f" from {wording.counted(len(notes), 'file')}." if self.parts.files else "."
        is_sampled = self.judge.fitted.method.streams == "sampled" and self.sample.rows < int(self.starts[-1])
        sampled = f" The model was fitted on {self.sample.rows:,} rows drawn evenly, and scored every row."
        if reference := self.judge.reference:
            return [*joining.gathered(notes), how, *reference.extras(self.sample)]
        return [*joining.gathered(notes), how + sampled * is_sampled]


def _placed(judge: Judge, starts: Ints, files: Sequence[str], part: Part) -> Outcome:
    dataset = part.dataset
    dataset.positions = starts[part.number] + np.arange(dataset.rows)
    if files:
        dataset.files = Category("file", np.zeros(dataset.rows, np.int32), (files[part.number],))
    return judge(part)


def scan(parts: Parts, method: Method, selection: Selection, quota: Quota, seed: int) -> Verdict:
    """A column's role comes from the sample. Where the other rows prove it wrong, the scan is done again."""
    is_dense = isinstance(method, DBSCAN)
    sample, ids = sampling.draw(replace(parts, sample=None) if is_dense else parts, selection.by, seed)
    known: dict[str, Holds] = {}
    while True:
        source = layout.Columns(sample, known)
        chosen = arrange(source, method, selection)
        table, drawer = layout.draw(source, chosen)[0], Drawer(chosen, sample.kinds)
        if isinstance(method, DBSCAN):
            model, judged = dbscan.fit(parts, method, drawer, table, ids, seed)
        else:
            model, judged = _fit(parts, method, drawer, table, seed), parts
        judge = Judge(Fitted(method, model, chosen, dict(sample.kinds)))
        if quota:
            judge = Judge(replace(judge.fitted, fixed_cut=_cut(judged, judge, quota, sample.population)))
        few = {name: role for name, role in source.holds.items() if role in BY_COUNT[:-1]}
        found = _digest(judged, judge, sample, tuple(few) if sample.rows < sample.population and not known else ())
        roles = {name: BY_COUNT[len(some)] for name, some in found.levels.items()}
        known = {name: role for name, role in roles.items() if role not in (few[name], Holds.NOTHING)}
        if not known or arrange(layout.Columns(sample, known), method, selection) == chosen:
            return Verdict(judged, judge, found, sample, quota, [])


def check(parts: Parts, reference: Reference) -> Verdict:
    sample = sampling.draw(parts, None, 0)[0]
    outcome = reference.judge(sample)
    judge = Judge(reference.fitted, reference, outcome.changes)
    found = _digest(parts, judge, sample, ())
    changes = reference.profile.changes(outcome, found.news, sum(found.sizes.values()))
    return Verdict(parts, judge, found, outcome.dataset, Quota(), changes)


def _digest(parts: Parts, judge: Judge, sample: Dataset, doubtful: tuple[str, ...]) -> Digest:
    is_local = isinstance(parts, Streamed)
    work = Digester(judge, doubtful, is_local, is_local and sample.population <= SCORES_KEPT)
    found = parts.fold(f"Scanning {parts.name or 'the data'} with {judge.fitted.method.name}", work, digest.merge)
    assert found is not None
    return found


def _fit(parts: Parts, method: Method, drawer: Drawer, table: Table, seed: int) -> Model:
    if not isinstance(method, FenceMethod) or not table.names:
        return groups.fit_score(method, table, seed)[0] if table.groups else method.fit(table, seed)
    labels = table.groups.labels if table.groups else None
    drawn: Values = list(table.numbers), table.groups.codes if table.groups else None
    with np.errstate(over="ignore", invalid="ignore"):
        fence = method.fence(Pooled(parts, partial(drawer.values, labels), drawn, len(labels or [""])))
    return method.model(table, fence.split(len(table.names)))


def _scores(judge: Judge, part: Part) -> Values:
    return [judge(part).score], None


def _cut(parts: Parts, judge: Judge, quota: Quota, rows: int) -> float:
    """The same cut as `Quota.cut` would find among all the scores."""
    scores = Pooled(parts, partial(_scores, judge), ([np.empty(0)], None), 1)
    lowest = scores.select(
        [1 - min(quota.count(rows) / rows, 1)], lambda seen: (seen - quota.count(seen.item())).clip(0) * 1.0
    )
    return float(np.nextafter(np.nan_to_num(lowest.item(), nan=np.inf), -np.inf))
