"""Make a table of Python's own containers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from askew.errors import AskewError


def as_polars(data: Any) -> Any:
    """Lists and arrays that hold more than numbers, lists of records, and mappings of columns."""
    import polars as pl

    columns: Mapping[Any, Any]
    if isinstance(data, Mapping):
        columns = data
    elif isinstance(data, np.ndarray) and data.dtype.names:
        columns = {name: data[name] for name in data.dtype.names}
    elif isinstance(data[0], Mapping):
        columns = {name: [row.get(name) for row in data] for name in {name: None for row in data for name in row}}
    else:
        grid = data if isinstance(data, np.ndarray) else np.array(data, object)
        columns = {"value": grid} if grid.ndim == 1 else dict(enumerate(grid.T))
    try:
        frame = pl.DataFrame([pl.Series(str(name), _plain(values), strict=False) for name, values in columns.items()])
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise AskewError(f"Cannot make a table of this data: {error}. Give columns of equal length.") from None
    return frame.cast({pl.Null: pl.Float64})  # A column of None alone is one of missing values.


def _plain(values: Any) -> Any:
    if isinstance(values, np.ndarray) and values.dtype == object:
        return [None if isinstance(value, float) and value != value else value for value in values.tolist()]
    return values
