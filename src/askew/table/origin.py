"""Where some rows came from, so that a finding can say where its cell is."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from askew.arrays import Array, Ints
from askew.files.keys import Keys
from askew.table.table import Category

if TYPE_CHECKING:
    from askew.files.source import Source


@dataclass(frozen=True)
class Origin:
    name: str | None = None
    """The file's name, if the rows came from one."""
    path: str = "-"
    """The path, folder or pattern that they were read from."""
    lines: Ints | None = None
    files: Category | None = None
    """Each row's file, where there are several."""
    positions: Ints | None = None
    """Where the rows are a part of the user's data, the position of each in the whole."""
    population: int = 0
    """If the rows are a sample, about how many they were drawn from."""
    source: "Source | None" = None
    stored_index: tuple[str, ...] = ()
    """The columns of a file in which pandas stored its index."""
    keys: Keys | None = None
    """The primary key of a database's table, by position in the whole."""

    def place(self, row: int) -> str:
        """Where a person finds a row."""
        if self.keys:
            return self.keys.place(self.position(row))
        if self.lines is None:
            return f"row {self.position(row)}"
        file = f"{self.files.labels[self.files.codes[row]]}, " if self.files else ""
        return f"{file}line {self.lines[row]}"

    def places(self, rows: Ints) -> dict[str, Array]:
        """The columns of a table that say where some rows are."""
        places = {"row": self.position(rows)} | ({} if self.lines is None else {"line": self.lines[rows]})
        if self.keys:
            places["key"] = self.keys.values(places["row"])
        return places | ({"file": np.array(self.files.labels, object)[self.files.codes[rows]]} if self.files else {})

    def take(self, rows: Ints) -> "Origin":
        """Just enough to say where some rows are."""
        lines, files = None if self.lines is None else self.lines[rows], self.files and self.files.take(rows)
        return Origin(lines=lines, files=files, positions=self.position(rows), keys=self.keys)

    def position(self, rows: Any) -> Any:
        return rows if self.positions is None else self.positions[rows]
