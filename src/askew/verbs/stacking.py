"""Tell a list of batches from a list of rows, and make one table of the batches for a model to be fitted on."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from askew.arrays import sample
from askew.baselines.batches import FEWEST_SUMMED
from askew.errors import AskewError, EmptyDataError
from askew.files.urls import is_url
from askew.reading import Form
from askew.table import hints, loading
from askew.table.dataset import Dataset
from askew.table.origin import Origin

POOLED_CELLS = 20_000_000  # Of all the batches together. Beyond this, each gives an even sample of its rows.
PROBE = 10  # Items that show what a list holds.
MOSTLY = 0.9  # A column that has one value in this share of the batches, each its own, stamps them.
_DATES_A_BATCH = {"year", "quarter", "month", "week", "day", "weekday"}


def batches_in(data: Any) -> list[Any] | None:
    """The items of a list of files or tables. None for anything else, such as a list of numbers, rows or records."""
    if not isinstance(data, list | tuple) or not data:
        return None
    # A few may be mistyped paths, which the reader will report. A column of words may have a few that name files.
    some = data[:PROBE]
    return list(data) if sum(_is_path(item) or _is_table(item) for item in some) * 2 >= len(some) else None


def _is_path(item: Any) -> bool:
    from askew.files import folders

    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    is_there = os.path.lexists(os.path.expanduser(item))  # noqa: PTH111 - Path raises for a name that is too long.
    return is_there or folders.is_table(item) or is_url(item) or "*" in item


def _is_table(item: Any) -> bool:
    if loading.is_fetched(item):
        return True
    if isinstance(item, Mapping):
        return bool(item) and all(isinstance(one, list | tuple) or np.ndim(one) == 1 for one in item.values())
    if isinstance(item, list | tuple):
        return bool(item) and all(isinstance(row, list | tuple | Mapping | np.ndarray) for row in item)
    if isinstance(item, np.ndarray):
        return item.ndim > 1 or (item.ndim == 1 and item.dtype.names is not None)
    if hasattr(item, "iloc") and item.ndim == 1:
        return bool(item.index.inferred_type != "string")  # A pandas row has the columns' names for its index.
    return hasattr(item, "columns") or hasattr(item, "null_count")


def stacked(
    items: Sequence[Any], load: Callable[[Any, Mapping[str, Form]], Dataset], is_series: bool
) -> tuple[Dataset, dict[str, Form], list[str]]:
    """The batches end to end, how their columns are written, and the columns that stamp them.

    `load` reads one batch, or a sample of a large one, following some forms.
    """
    from askew.files import joining

    names = [_name(item, at) for at, item in enumerate(items)]
    parts = []
    for name, item in zip(names, items, strict=True):
        try:
            parts.append(_Part(load(item, {}), len(items), is_series))
        except EmptyDataError:
            raise AskewError(f"There are no rows in {name}. Leave it out of the history.") from None
        joining.require_columns(list(parts[-1].kinds), name, list(parts[0].kinds), names[0])
    units = joining.agreed([joining.units_of(part.units, name) for name, part in zip(names, parts, strict=True)])
    forms = _settled(parts)
    for at, part in enumerate(parts):
        if any(part.filled.get(name, form.kind) != form.kind for name, form in forms.items()):
            parts[at] = _Part(load(items[at], forms), len(items), is_series)
    if is_series and all(part.has_time_index for part in parts):
        import pandas as pd

        dataset = loading.load(pd.concat(items))
    else:
        dataset = loading.load(joining.stacked([part.table for part in parts]))
    dataset.is_named, dataset.units = parts[0].is_named, {column: unit for column, (unit, _) in units.items()}
    # Of what the reader said, only what holds for every batch, or warns of something lost, is worth telling.
    shared = [note for note in parts[0].notes if all(note in part.notes for part in parts)]
    dataset.notes = tuple(joining.gathered({n: shared + part.warnings for n, part in zip(names, parts, strict=True)}))
    dataset.origin = Origin(stored_index=parts[0].stored_index)
    forms = dataset.forms() | {name: form for name, form in forms.items() if dataset.kinds.get(name) == form.kind}
    return dataset, forms, [] if is_series else _stamps(parts, dataset)


def _name(item: Any, at: int) -> str:
    return f"batch {at + 1}" + (f" ({Path(item).name})" if _is_path(item) and not is_url(item) else "")


class _Part:
    """What is kept of one batch while the others are read."""

    def __init__(self, dataset: Dataset, batches: int, is_series: bool) -> None:
        table = dataset.to_polars()
        most = dataset.rows if is_series else max(POOLED_CELLS // (batches * table.width), FEWEST_SUMMED)
        self.table = table[sample(dataset.rows, most, 0)] if dataset.rows > most else table
        self.kinds, self.units, self.notes = dataset.kinds, dataset.units, dataset.notes
        self.is_named, self.stored_index, self.forms = dataset.is_named, dataset.origin.stored_index, dataset.forms()
        self.has_time_index = dataset.has_time_index
        self.warnings = dataset.origin.source.log.warnings if dataset.origin.source else []
        self.filled = {one.name: dataset.kinds[one.name] for one in table if one.null_count() < len(one)}


def _settled(parts: list[_Part]) -> dict[str, Form]:
    """One batch may not show which way round its dates are, or that its codes can have letters.

    A column that is text in any batch is read as text in all, and the pooled rows then settle its type.
    """
    forms = {}
    for name in parts[0].kinds:
        seen = [part.forms.get(name, Form(part.filled[name])) for part in parts if name in part.filled]
        for kind in ("time", "text", "number"):
            if alike := [form for form in seen if form.kind == kind]:
                forms[name] = max(alike, key=alike.count)
                break
    return forms


def _stamps(parts: list[_Part], dataset: Dataset) -> list[str]:
    """The columns that say which batch a row is of: the parts of a date, and labels with one value in each batch."""
    tables = [part.table for part in parts if len(part.table) >= FEWEST_SUMMED]
    stamps = []
    for name in tables[0].columns if len(tables) > 1 and dataset.is_named else ():
        values = [set(table.get_column(name).unique().head(2).to_list()) for table in tables]
        is_constant = np.mean([len(some) == 1 for some in values]) >= MOSTLY
        is_named_so = bool(words := hints.words(name)) and set(words) <= _DATES_A_BATCH
        changes = len(set().union(*values)) > max(len(tables) / 2, 1)
        if dataset.kinds[name] != "time" and is_constant and (is_named_so or changes):
            stamps.append(name)
    return stamps if len(stamps) < len(dataset.kinds) else []
