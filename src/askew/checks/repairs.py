"""Choose among the repairs that the checks propose for a row, by trying each against them all."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from askew.arrays import Flags, Floats, Ints
from askew.findings import Findings, Problem
from askew.table.table import Table

ERROR_CAUSES = ("entry", "measurement", "processing")
RIVAL = Problem("rival", "")
"""Of a proposal that is too inexact to be made, and only stops another from being the one way to mend its row."""
CLEARLY = 4.0  # A repair that leaves its row less than this above the cut could still be the true one.


def settle(found: Findings, proposals: list[Findings], table: Table, excess: Callable[[Table], Floats]) -> Findings:
    """Retell each row as the one proposal after which it passes every check, or leave its findings as they are.

    `excess` is how far each row's surprise lies above the cut. A proposal whose cause is no error is a guess. It is
    told only where no repair passes, and it suggests nothing.
    """
    possible, repairs, guesses = list[Findings](), list[Findings](), list[Findings]()
    for proposal in filter(len, proposals):
        left, is_repair = _excess_after(proposal, table, excess), np.isin(proposal.cause, ERROR_CAUSES)
        possible.append(proposal.take(is_repair & (left < CLEARLY)))
        repairs.append(proposal.take(is_repair & (left <= 0) & ~proposal.has(RIVAL)))
        guesses.append(proposal.take(~is_repair & (left <= 0)))
    guessed = Findings.join(guesses)
    guessed = guessed.take(~np.isin(guessed.row, Findings.join(repairs).row))
    retold = Findings.join([_undisputed(repairs, possible), replace(guessed, suggestion=np.full(len(guessed), np.nan))])
    return Findings.join([found.take(~np.isin(found.row, retold.row)), retold])


def _excess_after(proposal: Findings, table: Table, excess: Callable[[Table], Floats]) -> Floats:
    rows, places = np.unique(proposal.row, return_inverse=True)
    trial, changed = table.take(rows), {}
    for name in set(proposal.column.tolist()):
        own, changed[name] = proposal.column == name, trial.column(name).copy()
        changed[name][places[own]] = proposal.suggestion[own]
    return excess(trial.with_numbers(changed))[places]


def _undisputed(repairs: list[Findings], possible: list[Findings]) -> Findings:
    """Each row's repair that changes every cell that any possible one does. Otherwise the evidence singles out none."""
    suspects = _columns_by_row(Findings.join(possible))
    chosen: dict[int, int] = {}
    for number, repair in enumerate(repairs):
        for row, columns in _columns_by_row(repair).items():
            if columns == suspects[row]:
                chosen.setdefault(row, number)

    def is_chosen(number: int, rows: Ints) -> Flags:
        return np.array([chosen.get(row) == number for row in rows.tolist()], np.bool_)

    return Findings.join([repair.take(is_chosen(number, repair.row)) for number, repair in enumerate(repairs)])


def _columns_by_row(repair: Findings) -> dict[int, frozenset[str]]:
    columns: dict[int, frozenset[str]] = {}
    for row, name in zip(repair.row.tolist(), repair.column.tolist(), strict=True):
        columns[row] = columns.get(row, frozenset()) | {name}
    return columns
