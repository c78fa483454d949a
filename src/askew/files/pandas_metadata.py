"""What pandas records in an Arrow schema so as to rebuild its index and its columns' names."""

import json
from typing import Any, NamedTuple

KEY = b"pandas"


class RangeIndex(NamedTuple):
    """An index of evenly spaced numbers, of which only the ends are stored."""

    name: str | None
    start: int
    step: int


def _read(schema: Any) -> dict[str, Any]:
    try:
        described = json.loads((schema.metadata or {})[KEY])
    except (KeyError, ValueError):
        return {}
    return described if isinstance(described, dict) else {}


def _with(schema: Any, described: dict[str, Any]) -> Any:
    return schema.with_metadata(schema.metadata | {KEY: json.dumps(described).encode()})


def index_columns(schema: Any) -> tuple[str, ...]:
    return tuple(name for name in _read(schema).get("index_columns", ()) if isinstance(name, str))


def labelling_range(schema: Any, rows: int) -> RangeIndex | None:
    """The index, if it is a range that says more than the rows' positions, as one of order numbers does."""
    match _read(schema).get("index_columns"):
        case [{"kind": "range", "name": name, "start": start, "stop": stop, "step": step}]:
            # Each file of a partitioned table carries the range of the whole, which labels none of its rows.
            if len(range(start, stop, step)) == rows and (name, start, step) != (None, 0, 1):
                return RangeIndex(name, start, step)
    return None


def with_index_column(schema: Any, index: RangeIndex) -> Any:
    """The schema with the index as a last column, as pandas stores one that has gaps."""
    import pyarrow as pa

    is_free = isinstance(index.name, str) and index.name not in schema.names
    name, described = index.name if is_free else "__index_level_0__", _read(schema)
    column = {"name": index.name, "field_name": name, "pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    described |= {"index_columns": [name], "columns": [*described.get("columns", ()), column]}
    return _with(schema.append(pa.field(name, pa.int64())), described)


def allowing_text_names(schema: Any) -> Any:
    """pandas would fail to turn an added column's name into a number or a tuple, if the other names were such."""
    described = _read(schema)
    levels = described.get("column_indexes", [])
    if len(levels) <= 1 and all(level.get("pandas_type") in ("unicode", "object", "string") for level in levels):
        return schema
    return _with(schema, described | {"column_indexes": []})
