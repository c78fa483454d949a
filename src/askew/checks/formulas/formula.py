"""One formula, and what it says of some rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from askew import wording
from askew.arrays import Floats, Ints, ensure
from askew.checks.formulas.expressions import COLUMN, Expression
from askew.checks.rounding import Gap, Tolerance, Values
from askew.table.table import Category, Table

NO_CASE = -1
PLAIN_STEP = 4.0  # The factor by which a value moves towards a solution that is too far to aim at.
SOLVED = 1e-12  # The relative change below which another step gains nothing.
SOLVING_STEPS = 60  # One step solves a sum, product or ratio. The others are for powers and logarithms.


class Case(NamedTuple):
    right: Expression
    labels: tuple[str, ...] = ()
    """The labels for which it holds, where a formula has a case for each."""


@dataclass(frozen=True)
class Equation:
    """`left` is the derived column, or else a sum of shares, of which the last counts as derived."""

    left: Expression
    cases: tuple[Case, ...]
    by: str | None = None
    by_is_text: bool = True

    @cached_property
    def result(self) -> str:
        return self.left.columns()[-1]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        inputs = (name for case in self.cases for name in case.right.columns())
        return tuple(dict.fromkeys([*self.left.columns(), *inputs]))

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(name for name in self.columns if name != self.result)

    @property
    def lone_result(self) -> str | None:
        return self.result if self.left.kind == COLUMN else None

    @property
    def is_copy(self) -> bool:
        return self.by is None and self.cases[0].right.kind == COLUMN

    def cases_of(self, labels: Category) -> Ints:
        """Which case each row falls under, or NO_CASE."""
        place = {label: at for at, case in enumerate(self.cases) for label in case.labels}
        return np.array([place.get(label, NO_CASE) for label in labels.labels] + [NO_CASE])[labels.codes]

    def right(self, values: Values, case: Ints | None) -> Floats:
        if case is None:
            return np.asarray(self.cases[0].right.evaluate(values))
        choices = [one.right.evaluate(values) for one in self.cases]
        return np.asarray(np.select([case == at for at in range(len(choices))], choices, np.nan))

    def gap(self, case: Ints | None = None) -> Gap:
        return lambda values: np.asarray(self.left.evaluate(values) - self.right(values, case))

    def __str__(self) -> str:
        if self.by is None:
            return f"{self.left} = {self.cases[0].right}"
        cases = " ".join(f"WHEN {self._condition(self.by, case.labels)} THEN {case.right}" for case in self.cases)
        return f"{self.left} = CASE {cases} END"

    def _condition(self, by: str, labels: tuple[str, ...]) -> str:
        spelt = [wording.sql_text(label) if self.by_is_text else label for label in labels]
        return " OR ".join(f"{wording.sql_name(by)} = {label}" for label in spelt)


class Formula(NamedTuple):
    equation: Equation
    tolerance: Tolerance

    def on(self, table: Table) -> "Reading":
        return Reading(self, *_operands(self.equation, table))

    def audit(self, numbers: set[str]) -> None:
        equation = self.equation
        for expression in (equation.left, *(case.right for case in equation.cases)):
            expression.audit()
        ensure(equation.cases and equation.left.columns() and equation.result in numbers)
        ensure(set(equation.columns) == set(self.tolerance.precisions))
        ensure(self.tolerance.result == equation.lone_result)
        self.tolerance.audit()


class Reading(NamedTuple):
    """A formula with the values of some rows."""

    formula: Formula
    values: Values
    case: Ints | None = None

    def changed(self, values: Values) -> "Reading":
        return self._replace(values={name: values.get(name, own) for name, own in self.values.items()})

    @np.errstate(all="ignore")
    def gaps(self) -> Floats:
        return self.formula.equation.gap(self.case)(self.values)

    def misses(self) -> Floats:
        """Above 1 where the formula is broken, and NaN where it does not apply."""
        return self.formula.tolerance.misses(self.formula.equation.gap(self.case), self.values)

    def allowed(self) -> Floats:
        return self.formula.tolerance.allowed(self.formula.equation.gap(self.case), self.values)

    @np.errstate(all="ignore")
    def solved(self, name: str) -> Floats:
        """The value of one column that would make each row exact, or NaN if there is none.

        Each step fits (a x + b) / (c x + d) to the gap at three values, and moves to where that is zero.
        """
        equation = self.formula.equation
        if name == equation.lone_result:
            return np.where(np.isfinite(right := equation.right(self.values, self.case)), right, np.nan)
        value = np.nan_to_num(self.values[name], nan=1.0)
        for _ in range(SOLVING_STEPS):
            step = np.where(value == 0, 1.0, value / 8)
            here, near, far = (self.changed({name: value + count * step}).gaps() for count in range(3))
            moved = value + 2 * step * here * (near - far) / (here * (near - far) + far * (near - here))
            moved = np.where(here == 0, value, moved)
            # A step out of the domain, as to the logarithm of a negative number, gives way to a plain one.
            outwards = here * (near - here) < 0
            is_sound = np.isfinite(self.changed({name: moved}).gaps())
            is_moving = np.isfinite(here) & ~(np.abs(moved - value) <= SOLVED * np.abs(value))
            value = np.where(is_sound, moved, np.where(outwards, value * PLAIN_STEP, value / PLAIN_STEP))
            if not is_moving.any():
                break
        return np.where(self.changed({name: value}).misses() <= 1, value, np.nan)


def read(equation: Equation, table: Table) -> Reading:
    """With the tolerance that the table calls for."""
    values, case = _operands(equation, table)
    return Reading(Formula(equation, Tolerance.fit(equation.gap(case), values, equation.lone_result)), values, case)


def _operands(equation: Equation, table: Table) -> tuple[Values, Ints | None]:
    values = {name: numbers_of(table, name) for name in equation.columns}
    if equation.by is None:
        return values, None
    if equation.by not in table.roles:
        return values, np.full(table.rows, NO_CASE)
    return values, equation.cases_of(table.category(equation.by))


def numbers_of(table: Table, name: str) -> Floats:
    """A quantity, or a label in numbers: a fee that takes two values is a label, and yet part of a total."""
    if name in table.names:
        return table.column(name)
    if name not in table.roles:
        return np.full(table.rows, np.nan)
    category = table.category(name)
    return np.array([*map(_as_number, category.labels), np.nan])[category.codes]


def _as_number(label: str) -> float:
    try:
        return float(label)
    except ValueError:
        return np.nan
