"""Read from PostgreSQL, and bring each of its types to one that can be judged."""

import os
from dataclasses import dataclass
from typing import Any

import polars as pl

from askew.files.databases.session import Session, Table
from askew.files.polars_types import distinct_names
from askew.files.snapshots import Snapshot
from askew.files.urls import Server

WAIT_SECONDS = 10  # For a server that does not answer. Left alone, libpq waits for minutes.
FLOAT_DIGITS, INTEGER_DIGITS, DECIMAL_DIGITS = 15, 18, 38  # What each type holds exactly.
_TEXT = ("text", "varchar", "bpchar")
_AS_THEY_ARE = ("bool", "int2", "int4", "int8", "float4", "float8", "text", "varchar", "time", "bytea")
_CASTS = {
    **dict.fromkeys(("date", "timestamp", "timestamptz"), "CASE WHEN isfinite({0}) THEN {0} END"),
    "interval": "(extract(epoch FROM {0}) * 1000000)::int8",
    # The server writes a numeric as text several times as fast as the driver does.
    **dict.fromkeys(("numeric", "money"), "{0}::numeric::text"),
}
_TABLES = """
    SELECT nspname::text, relname::text, pg_table_is_visible(c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_' AND nspname <> 'information_schema'
    ORDER BY 1, 2"""
_PRIMARY_KEY = """
    SELECT attname::text
    FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY(conkey)
    WHERE contype = 'p' AND conrelid = $1::text::regclass
    ORDER BY array_position(conkey, attnum)"""


class PostgreSql(Session):
    driver, extra, name = "adbc_driver_postgresql", "postgresql", "the PostgreSQL database"

    def __init__(self, server: Server) -> None:
        self._server = server

    def without_passwords(self, message: str) -> str:
        return self._server.without_passwords(message)

    def connect(self, dbapi: Any) -> Any:
        uri = self._server.uri
        if "connect_timeout=" not in uri and "PGCONNECT_TIMEOUT" not in os.environ:
            uri += f"{'&' if '?' in uri else '?'}connect_timeout={WAIT_SECONDS}"
        return dbapi.connect(uri, autocommit=True)

    def begin(self) -> None:
        for statement in (
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            "SET LOCAL client_encoding = 'UTF8'",
            # Either of these would give the rows of a table with no key in another order each time.
            "SET LOCAL synchronize_seqscans = off",
            "SET LOCAL max_parallel_workers_per_gather = 0",
        ):
            self.cursor.execute(statement)

    def tables(self) -> list[Table]:
        return [Table(*row) for row in self.rows(_TABLES)]

    def primary_key(self, table: Table) -> list[str]:
        return [name for (name,) in self.rows(_PRIMARY_KEY, table.sql)]

    def copy(self, query: str, snapshot: Snapshot) -> None:
        schema = self.cursor.adbc_execute_schema(f"SELECT * FROM ({query}) AS given")
        fields = dict(zip(distinct_names(schema.names), schema, strict=True))
        aliases = [f"c{at}" for at in range(len(fields))]
        values = ", ".join(_cast(field).format(alias) for field, alias in zip(schema, aliases, strict=True))
        types = {name: _type_name(field) for name, field in fields.items()}
        numerics = {name: _declared_decimal(fields[name]) for name in types if types[name] in ("numeric", "money")}
        digits = {name: _Digits() for name, dtype in numerics.items() if dtype is None}
        snapshot.plain_text = {name for name, kind in types.items() if kind not in _TEXT}
        for batch in self.batches(f"SELECT {values} FROM ({query}) AS given ({', '.join(aliases)})"):
            columns = {name: pl.Series(column) for name, column in zip(fields, batch.columns, strict=True)}
            for name, dtype in numerics.items():
                if dtype is None:
                    digits[name].include(columns[name])
                else:
                    columns[name] = columns[name].cast(dtype, strict=False)
            snapshot.add(pl.DataFrame(columns))
        snapshot.casts = {name: pl.Duration("us") for name, kind in types.items() if kind == "interval"}
        snapshot.casts |= {name: seen.dtype for name, seen in digits.items()}


def _type_name(field: Any) -> str:
    return str((field.metadata or {}).get(b"POSTGRESQL:type", b"").decode())


def _cast(field: Any) -> str:
    """The driver gives most other types, such as enums, ranges and addresses, as the server's own bytes."""
    kind = _type_name(field)
    is_plain_array = kind.startswith("_") and kind[1:] in _AS_THEY_ARE
    return "{0}" if kind in _AS_THEY_ARE or is_plain_array else _CASTS.get(kind, "{0}::text")


def _declared_decimal(field: Any) -> pl.DataType | None:
    """The type of a numeric(precision, scale). The two are packed into its modifier, after a header of 4."""
    precision, scale = divmod(int(field.metadata.get(b"POSTGRESQL:typmod", -1)) - 4, 2**16)
    if not 0 <= scale <= precision <= DECIMAL_DIGITS:
        return None
    return pl.Int64() if not scale and precision <= INTEGER_DIGITS else pl.Decimal(precision, scale)


@dataclass
class _Digits:
    """How many digits the values of a numeric column have, where it declares no limit."""

    before: int = 0
    after: int = 0
    has_infinity: bool = False

    def include(self, text: pl.Series) -> None:
        lengths = text.str.len_bytes().cast(pl.Int64)
        points = text.str.find(".", literal=True).cast(pl.Int64)
        self.before = max(self.before, points.fill_null(lengths).fill_null(0).to_numpy().max(initial=0))
        self.after = max(self.after, (lengths - points - 1).fill_null(0).to_numpy().max(initial=0))
        self.has_infinity |= text.str.ends_with("Infinity").any()

    @property
    def dtype(self) -> pl.DataType:
        """The plainest that loses none of them, if there is one."""
        digits = self.before + self.after
        if self.has_infinity or digits > DECIMAL_DIGITS:
            return pl.Float64()
        if not self.after and digits <= INTEGER_DIGITS:
            return pl.Int64()
        return pl.Float64() if digits <= FLOAT_DIGITS else pl.Decimal(DECIMAL_DIGITS, int(self.after))
