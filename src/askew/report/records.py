"""Outcomes as tables, and as plain data ready for JSON."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from askew.arrays import Array
from askew.methods.outcome import Outcome
from askew.report.summary import Summary

_FIELDS = ("row", "column", "value", "expected", "low", "high", "kind", "cause", "suggestion", "score")


def finding_columns(outcome: Outcome) -> dict[str, Array]:
    findings = outcome.findings
    columns: dict[str, Array] = {name: getattr(findings, name) for name in _FIELDS}
    columns["reason"] = np.array(outcome.reasons(findings), object)
    columns |= {"text": findings.text, "suggested_text": findings.suggested_text}
    if outcome.dataset.lines is not None:
        columns["line"] = outcome.dataset.lines[findings.row]
    return columns


def frame(columns: Mapping[str, Array], as_pandas: bool = False) -> Any:
    """A pandas or Polars table. Arrays of objects hold text; NaN is missing."""
    if as_pandas:
        import pandas as pd

        return pd.DataFrame(columns)
    import polars as pl

    return pl.DataFrame(
        [
            pl.Series(name, values.tolist(), pl.String)
            if values.dtype == object
            else pl.Series(name, values, nan_to_null=True)
            for name, values in columns.items()
        ]
    )


def plain(value: Any) -> Any:
    """The same data in types that strict JSON allows. NaN and infinity become None."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return np.where(np.isfinite(value), value, None).tolist()  # type: ignore[call-overload]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if isinstance(value, np.ndarray) else plain(value.item())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def records(columns: Mapping[str, Array]) -> list[dict[str, Any]]:
    return [dict(zip(columns, values, strict=True)) for values in zip(*map(plain, columns.values()), strict=True)]


def _without_rows(details: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _without_rows(value) if isinstance(value, Mapping) else value
        for key, value in details.items()
        if not isinstance(value, np.ndarray)
    }


def to_dict(outcome: Outcome, summary: Summary, details: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "file": outcome.dataset.name,
        "rows": outcome.table.rows,
        "count": outcome.count,
        "verdict": summary.verdict,
        "method": {"name": outcome.method.name, **plain(vars(outcome.method))},
        "columns": [*outcome.layout.numbers, *outcome.layout.categories],
        "skipped": dict(outcome.layout.skipped),
        "groups": [asdict(group) for group in summary.groups],
        "findings": records(finding_columns(outcome)),
        "events": [],
        "details": plain(_without_rows(details)),
        "notes": list(summary.notes),
    }
