"""Name the rows of a database's table by their primary key."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from askew.arrays import Array, Ints


@dataclass(frozen=True)
class Keys:
    table: Any
    """The key's columns in Arrow, with every row of the table."""

    @property
    def columns(self) -> list[str]:
        return list(self.table.column_names)

    def place(self, position: int) -> str:
        """Such as "order = 7, line = 2"."""
        return ", ".join(f"{name} = {_shown(self.table[name][int(position)].as_py())}" for name in self.columns)

    def values(self, positions: Ints) -> Array:
        """Whole numbers for a key of one such column, and otherwise text."""
        cells = [[column[at].as_py() for at in positions.tolist()] for column in self.table.columns]
        first = self.table.column(0)
        if len(cells) == 1 and str(first.type).startswith("int") and not first.null_count:
            return np.array(cells[0], np.int64)
        return np.array([", ".join(map(_shown, row)) for row in zip(*cells, strict=True)], object)


def _shown(value: object) -> str:
    if value is None:
        return "NULL"
    return value.hex() if isinstance(value, bytes) else str(value)
