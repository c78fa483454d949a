"""Wrap whatever the user gave as a dataset."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from askew.errors import AskewError, EmptyDataError
from askew.reading import Reading
from askew.table.dataset import ArrayDataset, Dataset


def checked_reading(data: Any, reading: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set."""
    if unknown := reading.keys() - Reading.__annotations__.keys():
        raise TypeError(f"Unexpected keyword argument {unknown.pop()!r}.")
    given = {name: value for name, value in reading.items() if value is not None}
    if given and not isinstance(data, str | os.PathLike):
        raise AskewError(f"{next(iter(given))} is an option for reading a file, and this data is already read.")
    return given


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "to_delayed") and hasattr(type(data), "divisions")


def load(data: Any, **reading: Any) -> Dataset:
    """Wrap a path, dataframe, series, array or list. `reading` holds the options of `askew.read`."""
    if isinstance(data, Dataset):
        return data
    if is_dask(data):
        raise AskewError(
            "Only scan, fit and check take a Dask table. Give a sample of it: data.sample(frac=...).compute()."
        )
    reading = checked_reading(data, reading)
    dataset = _as_array(data) or _as_frame(data, reading)
    if not dataset.rows or not dataset.kinds:
        lacking = "rows" if dataset.kinds else "columns"
        raise EmptyDataError(
            f"{dataset.origin.name or 'The data'} has no {lacking}. Give a table that holds some data."
        )
    return dataset


def _as_array(data: Any) -> Dataset | None:
    is_list = isinstance(data, Sequence) and not isinstance(data, str | bytes)
    if not (is_list or isinstance(data, np.ndarray)) or (is_list and data and isinstance(data[0], Mapping)):
        return None
    try:
        array = np.asarray(data)
    except ValueError:
        raise AskewError("The rows of the list differ in length. Fill the short ones with None.") from None
    if not 0 < array.ndim < 3:
        raise AskewError(f"The array has {array.ndim} dimensions. Give rows by columns, or one flat column.")
    if not array.size:
        raise EmptyDataError("The data is empty. Give a table that holds some data.")
    if array.dtype.kind not in "biuf":
        return None
    return ArrayDataset(
        np.ma.filled(np.ma.array(data, np.float64), np.nan) if np.ma.isMaskedArray(data) else array, is_list
    )


def _as_frame(data: Any, reading: dict[str, Any]) -> Dataset:
    from askew.table.frames import wrap  # Arrays are spared the import of Narwhals and Polars.

    return wrap(data, reading)
