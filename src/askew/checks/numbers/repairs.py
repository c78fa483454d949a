"""Mistakes that people and programs make, and whether undoing one makes a row normal."""

import re
from typing import NamedTuple

import numpy as np

from askew.arrays import Array, Codes, Floats, Ints
from askew.checks.numbers.views import Views
from askew.findings import Problem, Range

DECIMAL_SLIP = Problem("decimal slip", "decimal slip?")
WRONG_SIGN = Problem("wrong sign", "wrong sign?")
WRONG_UNIT = Problem("wrong unit", "wrong unit?")
SWAPPED_CELLS = Problem("swapped cells", "swapped cells?")
NO_MISTAKE, SWAP = -1, -2  # Beside the positions in MISTAKES.


class Mistake(NamedTuple):
    """The true value is the recorded one times `factor`, plus `shift`."""

    factor: float
    shift: float
    cause: str
    problem: Problem
    hint: str
    needs: float
    """How dense, per unit of log, the expected values must be at the repaired one. Many factors fit a loose
    range by chance, so the less common mistakes need a tighter one."""
    named: str = ""
    """A pattern that the column's name must hold, for a factor so small that it would fit any mild misfit."""


def _units(factor: float, small: str, large: str, needs: float = 3.0, named: str = "") -> list[Mistake]:
    return [
        Mistake(1 / factor, 0, "measurement", WRONG_UNIT, f", as if {small} had been given for {large}", needs, named),
        Mistake(factor, 0, "measurement", WRONG_UNIT, f", as if {large} had been given for {small}", needs, named),
    ]


MISTAKES = [
    *(Mistake(factor, 0, "entry", DECIMAL_SLIP, "", 0.35) for factor in (0.1, 10, 0.01, 100)),
    Mistake(-1, 0, "entry", WRONG_SIGN, "", 0.3),
    Mistake(1e-3, 0, "measurement", WRONG_UNIT, ", as if the unit were 1,000 times too small", 0.1),
    Mistake(1e3, 0, "measurement", WRONG_UNIT, ", as if the unit were 1,000 times too large", 0.1),
    Mistake(1e-6, 0, "measurement", WRONG_UNIT, ", as if the unit were a million times too small", 0.1),
    Mistake(1e6, 0, "measurement", WRONG_UNIT, ", as if the unit were a million times too large", 0.1),
    *_units(2.54, "centimetres", "inches"),
    *_units(2.20462, "pounds", "kilograms"),
    *_units(3.28084, "feet", "metres"),
    *_units(1.609344, "kilometres", "miles", 6.0, "km|kilomet|mi($|le)|mph|kph|dist|speed|range|odom|length"),
    *_units(60, "minutes", "hours", 4.0),
    *_units(12, "months", "years", 6.0),
    Mistake(1 / 1.8, -32 / 1.8, "measurement", WRONG_UNIT, ", as if Fahrenheit had been given for Celsius", 8.0),
    Mistake(1.8, 32, "measurement", WRONG_UNIT, ", as if Celsius had been given for Fahrenheit", 8.0),
]


class Repairs(NamedTuple):
    mistake: Ints
    """For each cell a position in MISTAKES, NO_MISTAKE or SWAP."""
    value: Floats
    partner: Ints
    """The column swapped with."""


@np.errstate(over="ignore", invalid="ignore")
def propose(views: Views, values: Floats, codes: Codes, column: Ints, ranges: Range, surprise: Floats) -> Repairs:
    """For one cell of each row, a repair after which the whole row passes.

    `values` and `surprise` are (columns, rows), and `column` and `ranges` have an entry for each row.
    """
    rows = np.arange(len(column))
    value = values[column, rows]
    repairs = Repairs(np.full(len(rows), NO_MISTAKE), np.full(len(rows), np.nan), np.full(len(rows), -1))

    def accept(at: Ints, repaired: Floats, mistake: Array | int, partner: Ints | None = None) -> None:
        trial = values[:, at]
        if partner is not None:
            trial[partner, np.arange(len(at))] = value[at]
        trial[column[at], np.arange(len(at))] = repaired
        passed = views.total(views.assess(trial, codes[:, at])) <= views.cut
        repairs.mistake[at[passed]] = np.broadcast_to(mistake, len(at))[passed]
        repairs.value[at[passed]] = repaired[passed]
        repairs.partner[at[passed]] = -1 if partner is None else partner[passed]

    # A swap leaves two odd cells, each with a value that the other's column could hold.
    assert views.cells is not None
    _, low, high = views.cells.usual(np.arange(len(values)))
    low, high = low - (high - low) / 4, high + (high - low) / 4
    fits = (values >= low[column]) & (values <= high[column]) & (value >= low[:, None]) & (value <= high[:, None])
    odd = np.where(fits & views.judged[:, None] & (np.arange(len(values))[:, None] != column), surprise, 0.0)
    if len(at := np.flatnonzero(odd.max(axis=0) > 0.5 * views.cell_cut)):
        partner = odd[:, at].argmax(axis=0)
        accept(at, values[partner, at], SWAP, partner)

    factor, shift, needs = np.array([(m.factor, m.shift, m.needs) for m in MISTAKES]).T[:, :, None]
    with np.errstate(all="ignore"):
        repaired, expected = value * factor + shift, ranges.expected
        deviation = np.where(repaired > expected, ranges.high - expected, expected - ranges.low) / 2.8
        z = np.abs(repaired - expected) / deviation
        strength = np.nan_to_num(np.abs(repaired) / deviation * 0.4 * (1 + z * z / 6) ** -3.5 * (z < 3.5) / needs)
    # Some familiar factor fits many an ordinary misfit, so a change of unit must also show in the column itself.
    spread = high[column] - low[column]
    support = views.cells.support
    shows = (value < low[column] + spread / 6) | (value > high[column] - spread / 6) | support.excludes(value, column)
    strength *= (needs < 1) | shows
    # Moving the point must not turn a count into a fraction.
    strength *= (needs > 0.35) | (support.grid[column, 0] != 1) | ~support.excludes(np.abs(repaired), column)
    for line, mistake in zip(strength, MISTAKES, strict=True):
        if mistake.named:
            line *= np.array([bool(re.search(mistake.named, name, re.I)) for name in views.names])[column]
    best = strength.argmax(axis=0)
    if len(at := np.flatnonzero((strength.max(axis=0) > 1) & (repairs.mistake == NO_MISTAKE))):
        digits = [8 if MISTAKES[m].cause == "entry" or MISTAKES[m].needs < 1 else 4 for m in best[at]]
        rounded = [float(f"{x:.{d}g}") for x, d in zip(repaired[best[at], at], digits, strict=True)]
        accept(at, np.array(rounded), best[at])
    return repairs
