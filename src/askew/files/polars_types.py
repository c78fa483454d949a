"""Tell which Arrow schemas Polars can read. It panics on the others, and prints as much."""

from collections.abc import Sequence
from typing import Any

import polars as pl
import pyarrow as pa


def is_polars_type(dtype: Any) -> bool:
    types = pa.types
    if isinstance(dtype, pa.BaseExtensionType):
        return is_polars_type(dtype.storage_type)
    if types.is_dictionary(dtype):
        return is_polars_type(dtype.value_type)
    if types.is_timestamp(dtype):
        return dtype.tz is None or _is_polars_zone(dtype.tz)
    if types.is_decimal(dtype):
        return not types.is_decimal256(dtype) and 0 <= dtype.scale <= dtype.precision
    lacking = (
        types.is_union,
        types.is_interval,
        types.is_run_end_encoded,
        types.is_list_view,
        types.is_large_list_view,
    )
    if any(is_kind(dtype) for is_kind in lacking):
        return False
    return all(is_polars_type(dtype.field(at).type) for at in range(dtype.num_fields))


def _is_polars_zone(zone: str) -> bool:
    try:
        pl.Series([], dtype=pl.Datetime).dt.replace_time_zone(zone)
    except pl.exceptions.PolarsError:
        return False
    return True


def distinct_names(names: Sequence[str]) -> list[str]:
    """Arrow lets columns share a name, and Polars does not: the second "a" becomes "a_2"."""
    taken, distinct = set(names), dict[str, None]()
    for name in names:
        if name in distinct:
            numbered = (f"{name}_{number}" for number in range(2, len(names) + 2))
            taken.add(name := next(free for free in numbered if free not in taken))
        distinct[name] = None
    return list(distinct)
