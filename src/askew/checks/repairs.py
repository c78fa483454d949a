"""Choose among the repairs that the checks propose for a row, by trying each against them all."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from askew.arrays import Flags, Ints
from askew.findings import Findings
from askew.table.table import Table

ERROR_CAUSES = ("entry", "measurement", "processing")


def settle(found: Findings, proposals: list[Findings], table: Table, passes: Callable[[Table], Flags]) -> Findings:
    """Retell each row as the one proposal after which it `passes`, or leave its findings as they are.

    A proposal whose cause is no error is a guess. It is told only where no repair passes, and it suggests nothing.
    """
    passing = [_passing(proposal, table, passes) for proposal in proposals if len(proposal)]
    repairs = [some.take(np.isin(some.cause, ERROR_CAUSES)) for some in passing]
    guesses = Findings.join([some.take(~np.isin(some.cause, ERROR_CAUSES)) for some in passing])
    guesses = guesses.take(~np.isin(guesses.row, Findings.join(repairs).row))
    retold = Findings.join([_undisputed(repairs), replace(guesses, suggestion=np.full(len(guesses), np.nan))])
    return Findings.join([found.take(~np.isin(found.row, retold.row)), retold])


def _passing(proposal: Findings, table: Table, passes: Callable[[Table], Flags]) -> Findings:
    rows, places = np.unique(proposal.row, return_inverse=True)
    trial, changed = table.take(rows), {}
    for name in set(proposal.column.tolist()):
        own, changed[name] = proposal.column == name, trial.column(name).copy()
        changed[name][places[own]] = proposal.suggestion[own]
    return proposal.take(passes(trial.with_numbers(changed))[places])


def _undisputed(repairs: list[Findings]) -> Findings:
    """The first repair of each row, unless another would change other cells: the evidence then singles out none."""
    first: dict[int, tuple[int, frozenset[str]]] = {}
    disputed: set[int] = set()
    for number, repair in enumerate(repairs):
        for row, columns in _columns_by_row(repair).items():
            if first.setdefault(row, (number, columns))[1] != columns:
                disputed.add(row)

    def chosen(number: int, rows: Ints) -> Flags:
        return np.array([first[row][0] == number and row not in disputed for row in rows.tolist()], np.bool_)

    return Findings.join([repair.take(chosen(number, repair.row)) for number, repair in enumerate(repairs)])


def _columns_by_row(repair: Findings) -> dict[int, frozenset[str]]:
    columns: dict[int, frozenset[str]] = {}
    for row, name in zip(repair.row.tolist(), repair.column.tolist(), strict=True):
        columns[row] = columns.get(row, frozenset()) | {name}
    return columns
