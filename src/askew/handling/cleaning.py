"""Carry out a plan on data in memory, and list what it does."""

from typing import Any

import numpy as np

from askew.arrays import Array
from askew.handling.plan import Plan
from askew.methods.outcome import Outcome
from askew.table import editing


def flag_columns(outcome: Outcome, plan: Plan) -> dict[str, Array]:
    """Named so as not to overwrite a column of the data."""
    if not plan.adds_flags:
        return {}
    reasons = np.full(outcome.table.rows, None, object)
    for change in reversed(plan.changes):
        if change.action == "flag":
            reasons[change.row] = change.reason
    columns = {"is_outlier": reasons.astype(bool), "outlier_score": outcome.score, "outlier_reason": reasons}
    suffixes = ("", *(f"_{number}" for number in range(2, len(outcome.dataset.kinds) + 3)))
    suffix = next(suffix for suffix in suffixes if not any(name + suffix in outcome.dataset.kinds for name in columns))
    return {name + suffix: values for name, values in columns.items()}


def apply(outcome: Outcome, plan: Plan) -> Any:
    rows = np.delete(np.arange(outcome.table.rows), plan.dropped)
    edits: dict[str, dict[int, Any]] = {}
    for change, row in zip(
        plan.edits, np.searchsorted(rows, [change.row for change in plan.edits]).tolist(), strict=True
    ):
        edits.setdefault(str(change.column), {})[row] = change.new
    added = {name: values[rows] for name, values in flag_columns(outcome, plan).items()}
    return editing.edit(outcome.dataset.take(rows), list(outcome.dataset.kinds), edits, added)


def log_columns(outcome: Outcome, plan: Plan) -> dict[str, Array]:
    def column(name: str, kind: type) -> Array:
        values = (getattr(change, name) for change in plan.changes)
        return np.array(
            [value if isinstance(value, kind) else None for value in values], np.float64 if kind is float else object
        )

    rows = np.array([change.row for change in plan.changes], np.int64)
    columns = {"row": rows, "column": column("column", str), "action": column("action", str)}
    columns |= {name: column(name, float) for name in ("old", "new")} | {
        name: column(name, str) for name in ("cause", "reason")
    }
    columns |= {f"{name}_text": column(name, str) for name in ("old", "new")}
    return columns | outcome.dataset.places(rows)
