"""Take a snapshot of a database's table or query, a DuckDB relation or a Polars lazy frame."""

from typing import Any

import polars as pl

from askew import progress
from askew.errors import AskewError
from askew.files import urls
from askew.files.databases.postgresql import PostgreSql
from askew.files.databases.sqlite import Sqlite
from askew.files.snapshots import BATCH_CELLS, Snapshot
from askew.reading import Options


def fetch(data: Any, options: Options) -> Snapshot:
    if urls.is_url(data):
        snapshot = _of_database(data, options)
    else:
        snapshot = _of_lazy_frame(data) if isinstance(data, pl.LazyFrame) else _of_relation(data)
    snapshot.finish()
    return snapshot


def _of_database(url: str, options: Options) -> Snapshot:
    for name in ("sheet", "separator", "encoding", "header_row"):
        if getattr(options, name) is not None:
            raise AskewError(f"{name} is an option for reading a file, and this is a database. Leave it out.")
    file = urls.sqlite_file(url)
    session = Sqlite(file) if file else PostgreSql(urls.Server.of(url))
    progress.step(f"Reading {options.table or session.name}")
    return session.read(options)


def _of_lazy_frame(frame: pl.LazyFrame) -> Snapshot:
    snapshot = Snapshot("the lazy frame", Options())
    try:
        schema = frame.collect_schema()
        snapshot.add(pl.DataFrame(schema=schema))
        for batch in frame.collect_batches(chunk_size=BATCH_CELLS // max(len(schema), 1) + 1):
            snapshot.add(batch)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise _failure(snapshot, error) from error
    return snapshot


def _of_relation(relation: Any) -> Snapshot:
    import duckdb
    import pyarrow as pa

    snapshot = Snapshot("the relation", Options())
    try:
        types = list(map(str, relation.types))
        if "INTERVAL" in types:  # Polars has no type for months, so DuckDB turns them into a length of time.
            values = (f"epoch_us(#{at})" if kind == "INTERVAL" else f"#{at}" for at, kind in enumerate(types, 1))
            named = map(duckdb.SQLExpression, values)
            lengths = [name for name, kind in zip(relation.columns, types, strict=True) if kind == "INTERVAL"]
            snapshot.casts = dict.fromkeys(lengths, pl.Duration("us"))
            relation = relation.select(*(one.alias(name) for one, name in zip(named, relation.columns, strict=True)))
        reader = relation.to_arrow_reader(BATCH_CELLS // len(types) + 1)
        snapshot.add_arrow(reader.schema.empty_table())
        for batch in reader:
            snapshot.add_arrow(batch)
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        raise _failure(snapshot, error) from error
    return snapshot


def _failure(snapshot: Snapshot, error: Exception) -> AskewError:
    cause = str(error).partition("\n")[0].rstrip(".")
    return AskewError(f"Cannot compute {snapshot.name}: {cause}. Mend its query.")
