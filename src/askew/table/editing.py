"""Set cells and add columns in a copy of the user's data, keeping its type and the types of its columns."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from askew.arrays import Array

Edits = Mapping[str, Mapping[int, Any]]
"""For each column, the new value of some rows. None is missing."""


def edit(data: Any, names: list[str], edits: Edits, added: Mapping[str, Array]) -> Any:
    """`data` is already a copy, and `names` are its columns. What cannot take columns becomes a table."""
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(data) or nw.dependencies.is_pandas_series(data):
        return _pandas(data, names, edits, added)
    if not isinstance(data, list | dict | np.ndarray):
        found = nw.from_native(data, eager_only=True, allow_series=True)
        frame = (found.alias(names[0]).to_frame() if isinstance(found, nw.Series) else found).to_polars()
        edits = {frame.columns[names.index(name)]: cells for name, cells in edits.items()}
        edited, names = _polars(frame, edits, added), frame.columns
        if found.implementation.is_polars():
            return edited if added or not isinstance(found, nw.Series) else edited.to_series().alias(data.name)
        table = edited.to_arrow()
        if isinstance(found, nw.Series):
            return table if added else table.column(0).cast(data.type)
        for name in [*edits, *added]:
            new = table.column(name)
            data = (
                data.append_column(name, new)
                if name in added
                else data.set_column(names.index(name), data.field(name), new.cast(data.field(name).type))
            )
        return data
    data = _plain(data, names, edits)
    if not added:
        return data
    from askew.table.frames import as_polars

    return _polars(as_polars(data), {}, added)


def _pandas(data: Any, names: list[str], edits: Edits, added: Mapping[str, Array]) -> Any:
    import pandas as pd

    frame = data.to_frame(data.name or "value") if data.ndim == 1 else data.copy(deep=False)
    for name, cells in edits.items():
        values, new = frame.iloc[:, names.index(name)].copy(), list(cells.values())
        if isinstance(values.dtype, pd.CategoricalDtype):
            values = values.cat.add_categories(sorted(set(new) - {None, *values.cat.categories}))
        elif None in new and isinstance(values.dtype, np.dtype) and values.dtype.kind in "iub":
            values = values.convert_dtypes()
        if values.dtype.kind == "m":
            new = [value if value is None else pd.Timedelta(seconds=value).as_unit(values.dt.unit) for value in new]
        values.iloc[list(cells)] = pd.Series(new, dtype=object).astype(values.dtype).array
        frame.isetitem(names.index(name), values.array)
    frame = frame.assign(**added)
    return frame.iloc[:, 0].rename(data.name) if data.ndim == 1 and not added else frame


def _polars(frame: Any, edits: Edits, added: Mapping[str, Array]) -> Any:
    import polars as pl

    for name, cells in edits.items():
        column, new = frame[name], pl.Series(list(cells.values()), strict=False)
        if column.dtype == pl.Duration:
            new = (new.cast(pl.Float64) * 1e6).cast(pl.Int64).cast(pl.Duration("us"))
        source = np.arange(len(column))
        source[list(cells)] = len(column) + np.arange(len(cells))
        frame = frame.with_columns(pl.concat([column, new.cast(column.dtype)]).gather(source))
    return with_columns(frame, added)


def with_columns(frame: Any, added: Mapping[str, Array]) -> Any:
    """A Polars table with more columns. Arrays of objects hold text; NaN is missing."""
    import polars as pl

    return pl.DataFrame(
        [
            *frame,
            *(
                pl.Series(name, values.tolist(), pl.String)
                if values.dtype == object
                else pl.Series(name, values, nan_to_null=True)
                for name, values in added.items()
            ),
        ]
    )


def _plain(data: Any, names: list[str], edits: Edits) -> Any:
    """Arrays, lists and mappings. An array of integers has no way to say "missing", so it becomes one of floats."""
    data, blanks = deepcopy(data), any(None in cells.values() for cells in edits.values())

    def roomy(values: Any) -> Any:
        return (
            values.astype(np.float64)
            if blanks and isinstance(values, np.ndarray) and values.dtype.kind in "iub"
            else values
        )

    data = {key: roomy(values) for key, values in data.items()} if isinstance(data, dict) else roomy(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = data.astype(
            [(name, roomy(data[name][:0]).dtype if name in edits else data[name].dtype) for name in data.dtype.names]
        )
    for name, cells in edits.items():
        at = names.index(name)
        for row, new in cells.items():
            key: Any
            if isinstance(data, dict) or getattr(getattr(data, "dtype", None), "names", None):
                holder, key = data[list(data)[at] if isinstance(data, dict) else name], row
            elif isinstance(data[row], Mapping):
                holder, key = data[row], next(key for key in data[row] if str(key) == name)
            elif isinstance(data[row], list | tuple | np.ndarray):
                data[row] = list(data[row]) if isinstance(data[row], tuple) else data[row]
                holder, key = data[row], at
            else:
                holder, key = data, row
            is_whole = isinstance(holder[key], int) and isinstance(new, float) and new.is_integer()
            holder[key] = (
                np.nan
                if new is None and getattr(holder, "dtype", np.dtype(object)).kind == "f"
                else int(new)
                if is_whole
                else new
            )
    return data
