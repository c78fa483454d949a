"""Learn what is ordinary from one table, and check others against it."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Number
from typing import Any, Unpack

import numpy as np

from askew import wording
from askew.baselines import feeds
from askew.baselines.drift import Profile
from askew.cleaning.provenance import Provenance
from askew.errors import AskewError, AskewWarning, EmptyDataError
from askew.methods import registry, role_notes
from askew.methods.fitted import Fitted
from askew.methods.found import Found
from askew.methods.judging import judge_with
from askew.methods.outcome import Quota
from askew.methods.protocol import Method
from askew.reading import Reading
from askew.report import records
from askew.result import Result
from askew.table import loading
from askew.table.dataset import Dataset
from askew.table.intervals import Every
from askew.table.layout import Columns, Limits, Names, Rules, draw
from askew.table.stated import Placeholders, Roles
from askew.verbs.scan import examine, may_be_in_parts, using

_HOLDS_ROWS = "holds rows of the data. Share it only with people who may see them."


class Baseline:
    """What `fit` learnt, or `load` read. Print it for a summary."""

    def __init__(self, fitted: Fitted, profile: Profile, notes: list[str], origin: str = "-") -> None:
        self._fitted, self._profile, self._origin = fitted, profile, origin
        self.notes = notes
        """What was said of the fitted data. A loaded baseline has none."""

    @property
    def method(self) -> Method:
        return self._fitted.method

    @property
    def columns(self) -> list[str]:
        """The columns that new data must have."""
        return list(self._fitted.needed)

    @property
    def holds_rows(self) -> bool:
        """Whether rows of the fitted data could be rebuilt from the saved file."""
        return self._fitted.model.holds_rows or bool(self._fitted.rules.dependencies)

    def check(
        self, data: Any, *, n_jobs: int | None = None, scheduler: Any = None, **reading: Unpack[Reading]
    ) -> Result:
        """Judge new rows. Columns match by name. Only a duplicate depends on the rows beside it.

        Args:
            data: As for `scan`; or one row, as a flat array or list, a mapping or a pandas row.
        """
        data = loading.fetched(data, reading)
        fitted, provenance = self._fitted, Provenance.of(data, self.method, reading, is_check=True)
        with using(n_jobs):
            if may_be_in_parts(data, scheduler):
                from askew.partitions import judging, opening

                why = "A series is checked whole, and this data is in parts." if fitted.layout.time else ""
                if parts := opening.in_parts(data, why, 0, scheduler, reading):
                    return Result(judging.check(parts, fitted, self._profile), provenance)
            if (batch := self._batch(data, reading)) is None:
                return Result(Found(feeds.of_empty_batch(fitted, data)))
            return Result(Found(replace(judge_with(fitted, batch), drift=self._profile.changes)), provenance)

    def update(self, data: Any, *, n_jobs: int | None = None, **reading: Unpack[Reading]) -> "Baseline":
        """A new baseline that has taken in more rows of a series, but not their outliers. This one is unchanged.

        Args:
            data: As for `check`. Rows whose times the baseline holds already are passed over.
        """
        if (batch := self._batch(data, reading)) is None:
            return Baseline(self._fitted, self._profile, [], self._origin)
        with using(n_jobs):
            model = self._fitted.model.updated(draw(Columns(batch), self._fitted.layout)[0])
        profile = replace(self._profile, rows=self._profile.rows + batch.rows)
        return Baseline(replace(self._fitted, model=model), profile, [], self._origin)

    def _batch(self, data: Any, reading: Reading) -> Dataset | None:
        """New rows under the fitted names. None for an empty batch of a series, which a dead feed sends."""
        try:
            return self._fitted.matched(loading.load(self._as_rows(data), **reading))
        except EmptyDataError:
            if self._fitted.layout.time:
                return None
            raise

    def _as_rows(self, data: Any) -> Any:
        needed = self._fitted.needed
        if isinstance(data, Mapping):
            return data if any(np.ndim(value) for value in data.values()) else [data]
        if isinstance(data, Number):
            return [data]
        if hasattr(data, "iloc") and data.ndim == 1 and (len(needed) > 1 or any(name in data.index for name in needed)):
            return data.to_frame().T.infer_objects()
        is_flat = isinstance(data, list | tuple | np.ndarray) and len(np.shape(data[:1])) == 1 and len(data)
        if len(needed) > 1 and is_flat and isinstance(data[0], Number | str | None):
            return data[None] if isinstance(data, np.ndarray) else [data]
        return data

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the baseline as versioned data, whole or not at all.

        Warns:
            AskewWarning: If the file holds rows of the data.
        """
        from askew.baselines import storage
        from askew.files import writing

        writing.check_output(path, self._origin)
        storage.save(storage.Saved(self._fitted, self._profile), path, self._origin)
        if self.holds_rows:
            warnings.warn(f"{path} {_HOLDS_ROWS}", AskewWarning, stacklevel=2)

    def to_dict(self) -> dict[str, Any]:
        """The summary as plain data, ready for JSON."""
        return {
            "rows": self._profile.rows,
            "method": {"name": self.method.name, **records.plain(vars(self.method))},
            "columns": self.columns,
            "holds_rows": self.holds_rows,
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        rows, columns = wording.counted(self._profile.rows, "row"), wording.listed(self.columns, most=12)
        lines = [f"A baseline of {rows}, by {self.method.name}, on {columns}.", *self.notes]
        if self.holds_rows:
            lines.append(f"It {_HOLDS_ROWS}")
        elif self.method.reads_labels:
            lines += role_notes.on_forgotten_keys(self._fitted.layout)
        return "\n".join(map(wording.inert, lines))


def fit(
    data: Any,
    method: str | Method = "auto",
    *,
    columns: Names = None,
    ignore: Names = None,
    given: Names = None,
    by: Names = None,
    time: str | bool | None = None,
    every: Every = None,
    calendar: str | None = None,
    limits: Limits | None = None,
    roles: Roles | None = None,
    placeholders: Placeholders | None = None,
    rules: Rules = None,
    top: int | None = None,
    contamination: float | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    **reading: Unpack[Reading],
) -> Baseline:
    """Learn what is ordinary in a table or series, so as to check later data against it.

    The arguments are those of `scan`. `top` or `contamination` fixes the cut where it would fall in this data.
    """
    chosen, quota = registry.resolve(method), Quota(top, contamination)
    if quota and (time or chosen.reads_time):
        raise AskewError("The baseline of a series has no scores to take a cut from. Leave out top and contamination.")
    selection: dict[str, Any] = {
        "columns": columns,
        "ignore": ignore,
        "given": given,
        "by": by,
        "time": time,
        "every": every,
        "calendar": calendar,
        "limits": limits,
    }
    selection |= {"roles": roles, "placeholders": placeholders, "rules": rules}
    running = {"random_state": random_state, "n_jobs": n_jobs, "scheduler": scheduler}
    found = examine(data, chosen, {**selection, **vars(quota), **running, **reading}, as_baseline=True)[0]
    with using(n_jobs):
        outcome = found.outcome
        profile = Profile.of(outcome if found.is_whole else judge_with(outcome.fitted, found.sample), found.rows)
    return Baseline(outcome.fitted, profile, list(outcome.notes), outcome.dataset.origin.path)


def load(path: str | os.PathLike[str]) -> Baseline:
    """Open a saved baseline. The file is checked, and nothing in it is run.

    Raises:
        AskewError: If it is damaged, is no baseline, or is of a newer format.
    """
    from askew.baselines import storage

    return Baseline(*storage.load(path), [])
