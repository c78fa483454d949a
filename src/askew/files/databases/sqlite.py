"""Read from SQLite, where each cell has a type of its own."""

from pathlib import Path
from typing import Any

from askew.errors import AskewError
from askew.files.databases.session import Session, Table, quoted
from askew.files.snapshots import BATCH_CELLS, Snapshot

WAIT_MS = 10_000  # For a writer to finish, before giving up.
# For the widest kind of value in a column: a value of that kind, and how to make the others one.
_KINDS = {
    "text": ("''", "CASE typeof({0}) WHEN 'blob' THEN hex({0}) ELSE CAST({0} AS TEXT) END"),
    "real": ("0.0", "{0}"),
    "integer": ("0", "{0}"),
    "blob": ("x'00'", "{0}"),
}


class Sqlite(Session):
    driver, extra = "adbc_driver_sqlite", "sqlite"

    def __init__(self, file: Path) -> None:
        if not file.is_file():
            raise AskewError(
                f"There is no database {file}. Write sqlite:///shop.db for a file in this folder, "
                "or sqlite:////data/shop.db for a full path."
            )
        self.name, self.path = file.name, str(file.resolve())

    def connect(self, dbapi: Any) -> Any:
        return dbapi.connect(Path(self.path).as_uri() + "?mode=ro", autocommit=True)

    def begin(self) -> None:
        for statement in (f"PRAGMA busy_timeout = {WAIT_MS}", "PRAGMA query_only = ON", "BEGIN"):
            self.rows(statement)

    def tables(self) -> list[Table]:
        listed = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        return [Table("main", name, True) for (name,) in sorted(self.rows(listed))]

    def primary_key(self, table: Table) -> list[str]:
        return [name for (name,) in self.rows("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", table.name)]

    def copy(self, query: str, snapshot: Snapshot) -> None:
        """The driver guesses types from the first rows, fails on later ones that differ, and rounds a number that it
        turns into text. So the types are found first, and a leading row of examples tells it them."""
        self.cursor.execute(f"SELECT * FROM ({query}) LIMIT 0")
        names = self.cursor.fetch_arrow_table().schema.names
        columns = list(map(quoted, names))
        # In the order of the alphabet, text outranks real, which outranks integer.
        widest = ", ".join(f"coalesce(max(nullif(typeof({column}), 'null')), 'real')" for column in columns)
        kinds = [_KINDS[kind] for kind in self.rows(f"SELECT {widest} FROM ({query})")[0]]
        examples = ", ".join(example for example, _ in kinds)
        values = ", ".join(cast.format(column) for (_, cast), column in zip(kinds, columns, strict=True))
        self.cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": str(BATCH_CELLS // len(names))})
        for number, batch in enumerate(self.batches(f"SELECT {examples} UNION ALL SELECT {values} FROM ({query})")):
            batch.validate(full=True)  # SQLite stores any bytes as text.
            snapshot.add_arrow((batch if number else batch.slice(1)).rename_columns(names))
