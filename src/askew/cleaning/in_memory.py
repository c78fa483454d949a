"""Carry out a plan on data in memory, and list what it does."""

from typing import Any

import numpy as np

from askew.arrays import Array
from askew.cleaning.plan import Plan
from askew.methods.outcome import Outcome
from askew.table import editing


def flag_columns(outcome: Outcome, plan: Plan) -> dict[str, Array]:
    """Named so as not to overwrite a column of the data."""
    if not plan.adds_flags:
        return {}
    reasons, is_flagged = np.full(outcome.table.rows, None, object), np.zeros(outcome.table.rows, np.bool_)
    flagged = np.flatnonzero(plan.action == "flag")
    rows, first = np.unique(plan.row[flagged], return_index=True)
    reasons[rows], is_flagged[rows] = plan.reasons(flagged[first]), True
    columns = {"is_outlier": is_flagged, "outlier_score": outcome.score, "outlier_reason": reasons}
    suffixes = ("", *(f"_{number}" for number in range(2, len(outcome.dataset.kinds) + 3)))
    suffix = next(suffix for suffix in suffixes if not any(name + suffix in outcome.dataset.kinds for name in columns))
    return {name + suffix: values for name, values in columns.items()}


def apply(outcome: Outcome, plan: Plan) -> Any:
    rows = np.delete(np.arange(outcome.table.rows), plan.dropped)
    edits = {
        name: dict(
            zip(np.searchsorted(rows, list(cells)).tolist(), outcome.dataset.written(name, cells).values(), strict=True)
        )
        for name, cells in plan.edits.items()
    }
    added = {name: values[rows] for name, values in flag_columns(outcome, plan).items()}
    return editing.edit(outcome.dataset.take(rows), list(outcome.dataset.kinds), edits, added)


def log_columns(outcome: Outcome, plan: Plan) -> dict[str, Array]:
    def column(name: str, kind: type) -> Array:
        values = (getattr(change, name) for change in plan.changes)
        return np.array(
            [value if isinstance(value, kind) else None for value in values], np.float64 if kind is float else object
        )

    rows = plan.row
    columns = {"row": rows, "column": column("column", str), "action": column("action", str)}
    columns |= {name: column(name, float) for name in ("old", "new")} | {
        name: column(name, str) for name in ("cause", "reason")
    }
    columns |= {f"{name}_text": column(name, str) for name in ("old", "new")}
    return columns | outcome.dataset.origin.places(rows)
