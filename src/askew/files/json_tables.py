"""Read JSON Lines, or an array of records, as a table."""

import io
import json
from typing import Any

import numpy as np
import polars as pl

from askew import wording
from askew.files.columns import stripped, type_columns
from askew.files.opening import Content
from askew.files.source import Log, Source
from askew.reading import Options


def read(content: Content, options: Options, log: Log) -> Source:
    """Text in it is typed as in any other file."""
    data = content.data[:]
    is_array = data.lstrip().startswith(b"[")
    log.format = "json" if is_array else "json lines"
    numbered = [] if is_array else [number for number, line in enumerate(data.splitlines(), 1) if line.strip()]
    try:
        records = data if is_array else b"\n".join(line for line in data.splitlines() if line.strip())
        frame = (pl.read_json if is_array else pl.read_ndjson)(io.BytesIO(records), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        frame = _of_irregular(_records(data, is_array, log), log)
    log.check_width(frame.width)
    lines = np.array(numbered) if len(numbered) == len(frame) else np.arange(len(frame)) + 1
    text = pl.DataFrame({column.name: stripped(column) for column in frame if column.dtype == pl.String})
    typed = type_columns(text, None, lines, "", set(), options, log).to_dict()
    return Source(pl.DataFrame(frame.to_dict() | typed), log, None if is_array else lines)


def _records(data: bytes, is_array: bool, log: Log) -> list[dict[str, Any]]:
    """Python writes NaN and Infinity, which Polars refuses. The one is missing, and the other is read from text."""
    records: list[dict[str, Any]] = []
    for line, text in enumerate([data] if is_array else data.splitlines(), 1):
        if not text.strip():
            continue
        try:
            value = json.loads(text, parse_constant=lambda word: None if word == "NaN" else word)
        except (ValueError, RecursionError) as error:
            raise log.error(
                f"line {line + getattr(error, 'lineno', 1) - 1} is not valid JSON: the file is cut off or damaged. "
                "Mend or remove it."
            ) from None
        some = value if is_array else [value]
        if not all(isinstance(record, dict) for record in some):
            where = "an item of its array" if is_array else f"line {line}"
            raise log.error(f"{where} is no record of keys and values. Mend or remove it.")
        records += some
    return records


def _of_irregular(records: list[dict[str, Any]], log: Log) -> pl.DataFrame:
    """For valid records to which Polars can give no one type. Lists and objects are not judged, and are left out."""
    nested = dict.fromkeys(key for record in records for key, value in record.items() if isinstance(value, list | dict))
    if nested:
        log.warn(f"The lists and objects in {wording.listed(nested)} are read as missing. A cleaned copy keeps them.")
    flat = [
        {key: None if isinstance(value, list | dict) else value for key, value in record.items()} for record in records
    ]
    return pl.read_json(io.BytesIO(json.dumps(flat).encode()), infer_schema_length=None)
