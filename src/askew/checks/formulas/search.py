"""Search a sample of a table for its formulas. The work is bounded, however large the table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from askew.arrays import Floats, sample, stack
from askew.checks.formulas import choice, related, shapes, sums
from askew.checks.formulas.expressions import Expression, number
from askew.checks.formulas.formula import Case, Equation, Reading, numbers_of
from askew.checks.formulas.related import PREDICTED, Relatedness
from askew.checks.formulas.sample import FEWEST_ROWS, Precisions, Sample, nearly_all_hold
from askew.table.table import Category, Role, Table

SAMPLE_ROWS = 2048  # Enough to see whether 95% of the rows keep a formula, and to find a term that is rarely not zero.
MOST_COLUMNS = 64  # Of a wider table, those that are the most correlated with another are searched.
FEW_COLUMNS = 12  # With no more, every column is tried as a result, since ranks miss a small difference.
MOST_LABELS, MOST_CASES = 6, 12  # The labels for whose values a formula may differ, and the values that each may have.
LABEL_BUDGET = 80  # Columns times labels: each label costs another search.
CASE_INPUTS, MOST_WITH_CASES = 2, 4  # The inputs of a case that is no sum, and the formulas tried for each label.
COVERED = 0.8  # The share of the rows for which a formula with cases has one.


@np.errstate(all="ignore")
def find(table: Table, seed: int) -> list[Equation]:
    codes = [category.name for category in table.categories if not category.is_text]
    if table.rows < FEWEST_ROWS or len(table.names) < 2:
        return []
    some = table.take(np.random.default_rng(seed).permutation(sample(table.rows, SAMPLE_ROWS, seed)))
    place = {name: at for at, name in enumerate(table.roles)}
    names = tuple(sorted([*table.names, *codes], key=lambda name: place.get(name, 0)))
    columns = dict(zip(table.names, some.numbers, strict=True)) | {name: numbers_of(some, name) for name in codes}
    values = stack([columns[name] for name in names])
    if len(names) > MOST_COLUMNS:
        kept = related.closest(values, MOST_COLUMNS)
        names, values = tuple(names[at] for at in kept), values[kept]
    whole = Sample(names, values, frozenset(table.names), frozenset(table.names), Precisions(columns))
    found = choice.independent(_candidates(whole), names)
    for label in _labels(some)[: min(MOST_LABELS, LABEL_BUDGET // len(names))]:
        found = choice.independent(_with_cases(whole, label, found), names, found)
    return [reading.formula.equation for reading in found]


def _candidates(sample: Sample, most_inputs: int = 3) -> Iterator[Reading]:
    """The formulas that hold, each in every way that it can be written."""
    relatedness = Relatedness.of(sample.values)
    is_predicted = relatedness.predicted >= PREDICTED
    if not is_predicted.any():
        return
    for equations in sums.find(sample):
        yield from filter(None, map(sample.confirmed, equations))
    coarseness = _coarseness(sample)
    for target, name in enumerate(sample.names):
        if name not in sample.results or not (is_predicted[target] or len(sample.names) <= FEW_COLUMNS):
            continue
        taken = set[str]()  # Larger formulas around a smaller one would only repeat it.
        for family in [family for family in shapes.FAMILIES if family.inputs <= most_inputs]:
            pool = [at for at in relatedness.predictors(target, family.pool) if sample.names[at] not in taken]
            for reading in filter(None, map(sample.confirmed, shapes.find(sample, target, family, pool, coarseness))):
                yield reading
                is_sharp = len(reading.formula.tolerance.steps) == 1 and not (reading.misses() > 1).any()
                if family.inputs == 1 or is_sharp:
                    taken.update(reading.formula.equation.inputs)


def _coarseness(sample: Sample) -> Floats:
    ordered = np.sort(sample.values[:, : shapes.PROBE_ROWS], axis=1)
    counts, every = (~np.isnan(ordered)).sum(axis=1), np.arange(len(ordered))
    low, high = ordered[every, counts // 4], ordered[every, 3 * counts // 4]
    steps = np.array([sample.precisions[name].step(one) for name, one in zip(sample.names, high, strict=True)])
    return np.nan_to_num(2 * steps / np.maximum(high - low, steps))


def _labels(table: Table) -> list[Category]:
    """Those with the fewest values first."""
    labels = [table.category(name).compact() for name in table.named(Role.LABEL, Role.KEY)]
    return sorted((one for one in labels if 1 < len(one.labels) <= MOST_CASES), key=lambda one: len(one.labels))


def _with_cases(sample: Sample, label: Category, found: list[Reading]) -> Iterator[Reading]:
    """Formulas that hold for a label's commonest value, with a case for each other value that has one too."""
    counts = label.counts()
    codes = [code for code in np.argsort(-counts, kind="stable").tolist() if counts[code] >= FEWEST_ROWS]
    # A conversion of one column would only repeat that column's formulas.
    converted = {one.formula.equation.result for one in found if len(one.values) == 2}
    kept = [at for at, name in enumerate(sample.names) if name != label.name and name not in converted]
    if len(codes) < 2 or len(kept) < 2:
        return
    open_results = sample.results - {one.formula.equation.result for one in found}
    sample = replace(
        sample, names=tuple(sample.names[at] for at in kept), values=sample.values[kept], results=open_results
    )
    order = list(dict.fromkeys([*sample.names, *(name for one in found for name in one.values)]))
    firsts = choice.independent(_candidates(sample.take(label.codes == codes[0]), CASE_INPUTS), order, found)
    for first in [one.formula.equation for one in firsts[len(found) :] if one.formula.tolerance.result][
        :MOST_WITH_CASES
    ]:
        cases, lacking = {first.cases[0].right: [codes[0]]}, counts.sum() - counts[codes].sum()
        for code in codes[1:]:
            if right := _case_like(first, list(cases), sample.take(label.codes == code)):
                cases.setdefault(right, []).append(code)
            elif (lacking := lacking + counts[code]) > (1 - COVERED) * counts.sum():
                break
        if len(cases) > 1 and lacking <= (1 - COVERED) * counts.sum():
            told = [Case(right, tuple(label.labels[code] for code in sorted(own))) for right, own in cases.items()]
            told.sort(key=lambda case: case.labels)
            equation = Equation(first.left, tuple(told), label.name, label.is_text)
            if reading := sample.confirmed(equation, equation.cases_of(label)):
                yield reading


def _case_like(first: Equation, known: list[Expression], part: Sample) -> Expression | None:
    """The right side that gives the same result in the rows of another label."""
    for right in [*known, number(0)]:
        if nearly_all_hold(part.read(Equation(first.left, (Case(right),))).misses()):
            return right
    others = _candidates(replace(part, results=frozenset([first.result])), CASE_INPUTS)
    best = choice.independent((one for one in others if one.formula.equation.lone_result), part.names)
    return best[0].formula.equation.cases[0].right if best else None
