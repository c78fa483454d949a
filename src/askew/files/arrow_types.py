"""Work on Arrow columns of any type, including those that Polars or PyArrow's own kernels do not take."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from askew.arrays import Ints
from askew.files.polars_types import distinct_names, is_polars_type


def to_polars(table: Any, note: Callable[[str], object] = lambda _: None) -> pl.DataFrame:
    """Each column in its own type, or the nearest that Polars has. `note` is told of what is lost."""
    columns = {}
    for name, field, column in zip(distinct_names(table.schema.names), table.schema, table.columns, strict=True):
        if is_polars_type(field.type):
            # The field's metadata tells an enum from other labels.
            columns[name] = pl.DataFrame(pa.table([column], schema=pa.schema([field.with_name("values")]))).to_series()
        else:
            columns[name] = to_series(name, column, note)
    return pl.DataFrame(columns)


def to_series(name: str, column: Any, note: Callable[[str], object] = lambda _: None) -> pl.Series:
    dtype = column.type
    if is_polars_type(dtype):
        return pl.Series(column).alias(name)
    if pa.types.is_run_end_encoded(dtype):
        return to_series(name, pc.run_end_decode(column), note)
    if pa.types.is_dictionary(dtype):
        return to_series(name, column.cast(dtype.value_type), note)
    if pa.types.is_decimal(dtype):
        return to_series(name, column.cast(pa.float64()))
    if pa.types.is_timestamp(dtype):
        note(f"The times in {name} are given in UTC, not in their zone of {dtype.tz}.")
        return to_series(name, column.cast(pa.timestamp(dtype.unit, "UTC")))
    note(f"Column {name} is read as empty, since askew cannot use its type, {dtype}.")
    return pl.Series(name, [], pl.Null).extend_constant(None, len(column))


def take_rows(data: Any, rows: Ints) -> Any:
    """Some rows of an array, a chunked array, a batch or a table."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        return type(data).from_arrays([take_rows(column, rows) for column in data.columns], schema=data.schema)
    if (viewless := _without_views(data.type)) != data.type:
        return take_rows(data.cast(viewless), rows).cast(data.type)
    try:
        return data.take(rows)
    except pa.ArrowNotImplementedError:
        # Some types, such as run-end encoded ones, can only be sliced.
        runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1) if len(rows) else []
        slices = [data.slice(run[0], len(run)) for run in runs] or [data.slice(0, 0)]
        taken = pa.concat_arrays([single(part) for part in slices])
        return pa.chunked_array([taken]) if isinstance(data, pa.ChunkedArray) else taken


def _without_views(dtype: Any) -> Any:
    """Few kernels take views of text or bytes, and a slice of one holds on to all the text."""
    if pa.types.is_string_view(dtype):
        return pa.large_string()
    if pa.types.is_binary_view(dtype):
        return pa.large_binary()
    fields = [dtype.field(at).with_type(_without_views(dtype.field(at).type)) for at in range(dtype.num_fields)]
    if pa.types.is_struct(dtype):
        return pa.struct(fields)
    if pa.types.is_map(dtype):
        return pa.map_(*fields[0].type, keys_sorted=dtype.keys_sorted)
    if pa.types.is_fixed_size_list(dtype):
        return pa.list_(fields[0], dtype.list_size)
    if pa.types.is_large_list(dtype):
        return pa.large_list(fields[0])
    return pa.list_(fields[0]) if pa.types.is_list(dtype) else dtype


def single(column: Any) -> Any:
    """One array, from an array or a chunked one."""
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def plain_type(dtype: Any) -> Any:
    """The type of the values themselves, under any encoding or extension."""
    if isinstance(dtype, pa.BaseExtensionType):
        return plain_type(dtype.storage_type)
    if pa.types.is_dictionary(dtype) or pa.types.is_run_end_encoded(dtype):
        return plain_type(dtype.value_type)
    return dtype


def decoded(array: Any) -> Any:
    """The array in its plain type."""
    if isinstance(array.type, pa.BaseExtensionType):
        return decoded(array.storage)
    if pa.types.is_dictionary(array.type):
        labels = pa.concat_arrays([decoded(array.dictionary), pa.nulls(1, plain_type(array.type))])
        return take_rows(labels, array.indices.cast(pa.int64()).fill_null(len(array.dictionary)).to_numpy())
    return decoded(pc.run_end_decode(array)) if pa.types.is_run_end_encoded(array.type) else array


def spliced(array: Any, values: Any, order: Ints) -> Any:
    """Rows, by `order`, of the array followed by `values`, which are of its plain type.

    A dictionary keeps its labels in their order, and gains at its end those that it lacks.

    Raises:
        ArrowInvalid: If a dictionary's codes have no room for another label.
    """
    dtype = array.type
    if isinstance(dtype, pa.BaseExtensionType):
        return dtype.wrap_array(spliced(array.storage, values, order))
    if pa.types.is_run_end_encoded(dtype):
        return pc.run_end_encode(spliced(pc.run_end_decode(array), values, order), run_end_type=dtype.run_end_type)
    if pa.types.is_dictionary(dtype):
        labels, lacking = array.dictionary, new_labels(array, values)
        labels = spliced(labels, lacking, np.arange(len(labels) + len(lacking))) if len(lacking) else labels
        codes = pc.index_in(_hashable(values), _hashable(labels), skip_nulls=True).cast(dtype.index_type)
        return pa.DictionaryArray.from_arrays(spliced(array.indices, codes, order), labels, ordered=dtype.ordered)
    return take_rows(pa.concat_arrays([array, values]), order)


def replaced(array: Any, rows: Sequence[int], values: Any) -> Any:
    """The array with `values`, of its plain type, in some rows."""
    order = np.arange(len(array))
    order[list(rows)] = len(array) + np.arange(len(rows))
    return spliced(array, values, order)


def new_labels(array: Any, values: Any) -> Any:
    """Those of `values` that a dictionary array does not have among its labels."""
    distinct = _hashable(values).drop_null().unique()
    return distinct.filter(pc.invert(pc.is_in(distinct, _hashable(array.dictionary)))).cast(values.type)


def without_labels(array: Any, labels: Any) -> Any:
    """A dictionary array less those of `labels` that none of its rows has."""
    used = pc.is_in(pa.array(np.arange(len(array.dictionary))), array.indices.cast(pa.int64()))
    kept = np.flatnonzero(pc.or_(used, pc.invert(pc.is_in(_hashable(array.dictionary), _hashable(labels)))))
    codes = pc.index_in(array.indices.cast(pa.int64()), pa.array(kept)).cast(array.type.index_type)
    return pa.DictionaryArray.from_arrays(codes, take_rows(array.dictionary, kept), ordered=array.type.ordered)


def _hashable(array: Any) -> Any:
    return array.cast(_without_views(array.type))
