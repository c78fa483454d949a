"""Choose among the repairs that the checks propose for a row, by trying each against them all."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from askew.arrays import Flags, Floats, Ints
from askew.findings import Findings, Problem
from askew.table.table import Table

ERROR_CAUSES = ("entry", "measurement", "processing")
Cells: TypeAlias = dict[str, float]
"""The new value of each cell that a repair changes in one row."""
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
    """The first repair of each row that no possible one disputes. Otherwise the evidence singles out none."""
    rivals: dict[int, list[Cells]] = {}
    for proposal in possible:
        for row, cells in _cells_by_row(proposal).items():
            rivals.setdefault(row, []).append(cells)
    chosen: dict[int, int] = {}
    for number, repair in enumerate(repairs):
        for row, cells in _cells_by_row(repair).items():
            if all(_agrees(rival, cells) for rival in rivals[row]):
                chosen.setdefault(row, number)

    def is_chosen(number: int, rows: Ints) -> Flags:
        return np.array([chosen.get(row) == number for row in rows.tolist()], np.bool_)

    return Findings.join([repair.take(is_chosen(number, repair.row)) for number, repair in enumerate(repairs)])


def _agrees(rival: Cells, repair: Cells) -> bool:
    """Whether it blames the same cells, or is a part of the same repair, as half of a swap is."""
    return rival.keys() == repair.keys() or rival.items() <= repair.items()


def _cells_by_row(repair: Findings) -> dict[int, Cells]:
    cells: dict[int, Cells] = {}
    for row, name, value in zip(repair.row.tolist(), repair.column.tolist(), repair.suggestion.tolist(), strict=True):
        cells.setdefault(row, {})[name] = value
    return cells
