"""Write each formula with its natural result on the left, and keep none that follows from the others."""

from collections.abc import Iterable, Sequence

import numpy as np

from askew.checks.formulas.expressions import NUMBER
from askew.checks.formulas.formula import Equation, Reading
from askew.table.hints import words

FINEST = 1e-6  # Relative rounding below this says nothing of which column was computed.
_DIFFERENCES = {"diff", "difference", "change", "delta", "gap", "gain", "profit", "margin", "balance", "remaining"}
_DIFFERENCES |= {"duration", "time", "net", "range", "variance", "error"}
_TOTALS = {"total", "tot", "sum", "gross", "amount", "subtotal"}
_QUOTIENTS = {"ratio", "per", "pct", "percent", "share", "avg", "average", "mean", "density", "bmi"}


def independent(readings: Iterable[Reading], order: Sequence[str], chosen: Sequence[Reading] = ()) -> list[Reading]:
    """The simplest formulas, such that each derives a column of its own and none derives an input of itself."""
    kept = list(chosen)
    for reading in sorted(readings, key=lambda reading: _awkwardness(reading, order)):
        if _is_new(reading.formula.equation, [one.formula.equation for one in kept]):
            kept.append(reading)
    return kept


def _is_new(equation: Equation, kept: list[Equation]) -> bool:
    sources = {one.result: one.inputs for one in kept}
    reached, waiting = set[str](), list(equation.inputs)
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting.extend(sources.get(name, ()))
    return equation.result not in sources and equation.result not in reached


def _awkwardness(reading: Reading, order: Sequence[str]) -> tuple[float, ...]:
    equation, tolerance = reading.formula
    right = equation.cases[0].right
    text, named = str(right), set(words(equation.result))
    is_sum = not any(sign in text for sign in (" * ", " / ", "("))
    is_difference = right.kind == "-"
    fitting = _DIFFERENCES if is_difference else _QUOTIENTS if " / " in text else _TOTALS
    result = reading.values[equation.result]
    is_signed = (result < 0).any() and not any((reading.values[name] < 0).any() for name in equation.inputs)
    # Of the ways to write a product, the true one needs the least rounding, and so catches the smallest errors.
    relative = (reading.allowed() / np.abs(result))[np.isfinite(reading.gaps()) & (result != 0)]
    looseness = np.floor(np.log2(max(np.median(relative), FINEST))) if len(relative) and not is_sum else -np.inf
    return (
        len(equation.columns),
        looseness,
        len(tolerance.steps) if not is_sum else 0,
        not (is_difference and is_signed),
        not named & fitting,
        0 if is_sum and right.operands[-1:] and right.operands[-1].kind == NUMBER else right.effort(),
        -order.index(equation.result),
    )
