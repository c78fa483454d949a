"""A table as read from a file, with what the reader knows beside its values."""

from dataclasses import dataclass

import polars as pl

from askew.arrays import Ints


@dataclass(frozen=True)
class Source:
    frame: pl.DataFrame
    name: str
    lines: Ints | None = None
    """The line of the file on which each row starts, counted from 1, where the format has lines."""
    notes: tuple[str, ...] = ()
