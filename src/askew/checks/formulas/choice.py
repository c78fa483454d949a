"""Write each formula with its natural result on the left, and keep none that follows from the others."""

from collections.abc import Iterable, Sequence

import numpy as np

from askew.checks.formulas.formula import Equation, Reading
from askew.table.hints import words

FINEST = 1e-6  # Relative rounding below this says nothing of which column was computed.
SHARPER = 4  # A longer formula replaces a shorter one if its tolerance is this many times less.
NAME_WORTH = 3  # A name that says "ratio" outweighs so many doublings of the tolerance.
_DIFFERENCES = {"diff", "difference", "change", "delta", "gap", "gain", "profit", "margin", "balance", "remaining"}
_DIFFERENCES |= {"duration", "time", "net", "range", "variance", "error"}
_TOTALS = {"total", "tot", "sum", "subtotal"}
_QUOTIENTS = {"ratio", "perc", "pct", "percent", "share", "avg", "average", "mean", "density", "bmi"}


def independent(readings: Iterable[Reading], order: Sequence[str], chosen: Sequence[Reading] = ()) -> list[Reading]:
    """The simplest formulas, such that each derives a column of its own and none derives an input of itself."""
    kept = list(chosen)
    for reading in sorted(_complete(list(readings)), key=lambda reading: _awkwardness(reading, order)):
        if _is_new(reading.formula.equation, [one.formula.equation for one in kept]):
            kept.append(reading)
    return kept


def _complete(readings: list[Reading]) -> list[Reading]:
    """Without those that leave out a term which accounts for most of their broken rows, or of their tolerance."""
    sums = {frozenset(one.values): one for one in readings if one.formula.equation.cases[0].right.is_sum()}
    broken = {columns: int((one.misses() > 1).sum()) for columns, one in sums.items()}
    partial = {own for own in sums if any(own < more and 2 * broken[more] < broken[own] for more in sums)}
    return [one for one in readings if frozenset(one.values) not in partial and not _has_sharper(one, readings)]


def _has_sharper(reading: Reading, readings: list[Reading]) -> bool:
    """Whether what passed for the rounding of its inputs is really another column."""
    equation, tolerance = reading.formula
    return len(tolerance.steps) > 1 and any(
        other.formula.equation.result == equation.result
        and other.values.keys() > reading.values.keys()
        and SHARPER * np.nanmedian(other.allowed()) < np.nanmedian(reading.allowed())
        for other in readings
    )


def _is_new(equation: Equation, kept: list[Equation]) -> bool:
    return all(one.result != equation.result for one in kept) and equation.result not in sources(equation, kept)


def sources(equation: Equation, others: list[Equation]) -> set[str]:
    """Its inputs, their inputs, and so on."""
    inputs = {one.result: one.inputs for one in others}
    reached, waiting = set[str](), list(equation.inputs)
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting.extend(inputs.get(name, ()))
    return reached


def _awkwardness(reading: Reading, order: Sequence[str]) -> tuple[float, ...]:
    """Fewer columns come first. Among the ways to write one relation, a later column is the likelier result."""
    equation = reading.formula.equation
    return (
        len(equation.columns),
        *(_of_sum(reading) if equation.cases[0].right.is_sum() else _of_product(reading)),
        -order.index(equation.result),
    )


def _of_sum(reading: Reading) -> tuple[float, ...]:
    """`total = a + b` rather than `b = total - a`, unless b's name or negative values show it to be a difference."""
    equation = reading.formula.equation
    right, named = equation.cases[0].right, set(words(equation.result))
    is_difference = right.kind == "-"
    signed = [name for name, values in reading.values.items() if (values < 0).any()]
    is_signed = is_difference and signed == [equation.result] and len(equation.inputs) == 2
    is_named = bool(named & (_DIFFERENCES if is_difference else _TOTALS))
    effort = 0 if right.constants() else right.effort()
    return -np.inf, not (is_named and not is_difference), not (is_named or is_signed), effort


def _of_product(reading: Reading) -> tuple[float, ...]:
    """Of the ways to write a product, the true one needs the least rounding, and so catches the smallest errors."""
    equation, tolerance = reading.formula
    right, result, named = equation.cases[0].right, reading.values[equation.result], set(words(equation.result))
    relative = (reading.allowed() / np.abs(result))[np.isfinite(reading.gaps()) & (result != 0)]
    looseness = np.floor(np.log2(max(np.median(relative), FINEST)))
    is_quotient = " / " in str(right)
    if is_quotient and named & (_QUOTIENTS | _DIFFERENCES):
        looseness -= NAME_WORTH
    return looseness, len(tolerance.steps), is_quotient or not named & _TOTALS, right.effort()
