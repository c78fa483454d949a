"""Mistakes that people and programs make with a number, and how well one explains an odd value."""

import re
from typing import NamedTuple

import numpy as np

from askew.arrays import Floats
from askew.findings import Problem, Range
from askew.table.hints import words

DECIMAL_SLIP = Problem("decimal slip", "decimal slip?")
WRONG_SIGN = Problem("wrong sign", "wrong sign?")
WRONG_UNIT = Problem("wrong unit", "wrong unit?")

HALF_RANGE = 2.8  # Standard deviations from an expected value to either end of its range.
FREEDOM = 6  # Right values are taken to follow Student's t with these degrees of freedom: a little wide of normal.
WIDEST_LOG = 3.0  # A range that runs down to zero is taken to be this wide in logarithms.


class Mistake(NamedTuple):
    """The true value is the recorded one times `factor`, plus `shift`."""

    factor: float
    problem: Problem
    prior: float
    """How often it is made, against a decimal point one place too far to the right."""
    hint: str = ""
    measures: str = ""
    """For a change between two named units: the words in a column's name that suggest that it has them."""
    shift: float = 0.0

    @property
    def cause(self) -> str:
        return "measurement" if self.problem == WRONG_UNIT else "entry"

    def is_suggested_by(self, column: str) -> bool:
        return any(re.fullmatch(self.measures, word) for word in words(column))


def _units(factor: float, small: str, large: str, measures: str, shift: float = 0.0) -> list[Mistake]:
    """A value in the `large` unit, times `factor` and plus `shift`, is in the `small` one."""
    return [
        Mistake(1 / factor, WRONG_UNIT, 0.5, f", as if {small} had been given for {large}", measures, -shift / factor),
        Mistake(factor, WRONG_UNIT, 0.5, f", as if {large} had been given for {small}", measures, shift),
    ]


MISTAKES = [
    Mistake(0.1, DECIMAL_SLIP, 1.0),
    Mistake(0.01, DECIMAL_SLIP, 1.0),
    Mistake(10, DECIMAL_SLIP, 0.4),  # Right values are small more often than large: a baby's age, a part payment.
    Mistake(100, DECIMAL_SLIP, 0.4),
    Mistake(1e-3, WRONG_UNIT, 1.0, ", as if the unit were 1,000 times too small"),
    Mistake(1e3, WRONG_UNIT, 0.4, ", as if the unit were 1,000 times too large"),
    Mistake(1e-6, WRONG_UNIT, 0.3, ", as if the unit were a million times too small"),
    Mistake(1e6, WRONG_UNIT, 0.1, ", as if the unit were a million times too large"),
    Mistake(-1, WRONG_SIGN, 0.5),
    *_units(2.54, "centimetres", "inches", "cm|inch(es)?|height|ht|length|width|waist|girth|diameter|stature"),
    *_units(2.20462, "pounds", "kilograms", "kgs?|lbs?|weight|wt|mass"),
    *_units(3.28084, "feet", "metres", "ft|feet|met(re|er)s?|altitude|elevation|depth"),
    *_units(1.609344, "kilometres", "miles", "km|kilomet.*|mi|mile.*|mph|kph|kmh|dist.*|speed|odometer"),
    *_units(60, "minutes", "hours", "hours?|hrs?|minutes?|mins|duration"),
    *_units(12, "months", "years", "months|years|yrs|age|tenure"),
    *_units(1.8, "Fahrenheit", "Celsius", "temp|temperature|celsius|fahrenheit", 32),
]


@np.errstate(all="ignore")
def density_if_right(value: Floats, expected: Range) -> Floats:
    """The density of right values at `value`, given the range that holds nearly all of them."""
    deviation = _reach(value, expected) / HALF_RANGE
    distance = (value - expected.expected) / deviation
    height = (1 + distance**2 / FREEDOM) ** -((FREEDOM + 1) / 2)
    return np.asarray(np.nan_to_num(height / (deviation * np.sqrt(2 * np.pi))))


@np.errstate(all="ignore")
def density_if_wild(value: Floats, expected: Range) -> Floats:
    """The density at `value` of values that are far out for no known reason.

    Such values have no scale of their own, so the density falls off with the square of the logarithm of the distance.
    A positive quantity can be as far out by a ratio as by a difference, and the likelier of the two counts.
    """
    reach, away = _reach(value, expected), np.abs(value - expected.expected)
    by_difference = 1 / ((1 + np.log1p(away / reach)) ** 2 * (reach + away))
    end = np.where(value > expected.expected, expected.high, expected.low)
    width = np.fmin(np.abs(np.log(end / expected.expected)), WIDEST_LOG)
    by_ratio = width / (width + np.abs(np.log(value / expected.expected))) ** 2 / np.abs(value)
    return np.asarray(np.fmax(by_difference, by_ratio))


def _reach(value: Floats, expected: Range) -> Floats:
    return np.where(value > expected.expected, expected.high - expected.expected, expected.expected - expected.low)
