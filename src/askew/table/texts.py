"""Read the text columns of a dataframe as those of a file are read."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import narwhals as nw
import numpy as np

from askew.files import spellings
from askew.reading import Options
from askew.table.table import Category

if TYPE_CHECKING:
    import polars as pl

    from askew.files.source import Log, Recipe

PROBE = 24  # Cells that show a column to be plain words, which spares most frames the reader and its imports.
_ISO_DATE = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}(?:$|[T ][0-9]{2}:)")


class NumbersInText(NamedTuple):
    """A column of text that is judged as numbers."""

    recipe: "Recipe"
    category: Callable[[], Category]
    """Its cells as they are written."""
    is_mixed: bool = False
    """Whether some cells may be numbers already."""

    def written(self, cells: Mapping[int, Any]) -> dict[int, Any]:
        """New values for some rows, each spelt as its cell is."""
        from askew.files import respelling

        category = self.category()
        numbers = {row: float(value) for row, value in cells.items() if isinstance(value, int | float)}
        olds = [category.labels[code] if (code := category.codes[row]) >= 0 else "" for row in numbers]
        texts = respelling.spelt_like(olds, list(numbers.values()), self.recipe)
        # A bare number is left for the editor, which gives it the type of the object that it replaces.
        return dict(cells) | {
            row: text
            for (row, value), text in zip(numbers.items(), texts, strict=True)
            if not (self.is_mixed and text == respelling.plain(value))
        }


class DatesInText(NamedTuple):
    """A column of text that is judged as dates."""

    recipe: "Recipe"
    category: Callable[[], Category]

    def written(self, cells: Mapping[int, Any]) -> dict[int, Any]:
        """New dates for some rows, each spelt as its cell is."""
        from askew.files import respelling

        category, moments = self.category(), {row: value for row, value in cells.items() if isinstance(value, str)}
        olds = [category.labels[category.codes[row]] for row in moments]
        texts = respelling.dates_like(olds, list(moments.values()), self.recipe)
        return dict(cells) | dict(zip(moments, texts, strict=True))


def may_hold_values(series: nw.Series[Any]) -> bool:
    """Whether a column of text seems to hold numbers or dates."""
    cells = _some_cells(series)
    present = [cell for cell in cells if not spellings.is_missing(cell)]
    return spellings.kind_of(present) != "text" if present else bool(cells)


def may_hold_iso_dates(series: nw.Series[Any]) -> bool:
    present = [cell for cell in _some_cells(series) if not spellings.is_missing(cell)]
    return sum(bool(_ISO_DATE.match(cell)) for cell in present) > len(present) * spellings.DATE_SHARE


def _some_cells(series: nw.Series[Any]) -> list[str]:
    cells = _probe(series)
    return _probe(series.drop_nulls()) if len(cells) < PROBE / 4 else cells


def _probe(series: nw.Series[Any]) -> list[str]:
    native = series.to_native()
    cells = native.array if series.implementation.is_pandas() else native
    return [
        cell.strip() for row in range(0, len(cells), len(cells) // PROBE + 1) if isinstance(cell := cells[row], str)
    ]


def read(texts: Mapping[str, nw.Series[Any]], options: Options) -> tuple["pl.DataFrame", "Log"]:
    """Those of the columns that hold numbers or dates, typed, and what was decided about them."""
    import polars as pl

    from askew.files import columns
    from askew.files.source import Log

    cells, log = pl.DataFrame({name: columns.stripped(_in_polars(text)) for name, text in texts.items()}), Log("")
    typed = columns.values_in_text(cells, options, log)
    log.notes = [note for note in log.notes if not note.startswith(columns.KEPT_FOR_A_DOUBT)]
    return typed, log


def _in_polars(series: nw.Series[Any]) -> "pl.Series":
    import polars as pl

    native = series.to_native()
    if series.implementation.is_pandas() and getattr(native.dtype, "storage", "") != "pyarrow":
        return pl.Series(native.to_numpy(object, na_value=None).tolist(), dtype=pl.String, strict=False)
    return series.to_polars()


def without_missing(category: Category) -> Category:
    """With words such as NA and null taken as missing, rather than as labels."""
    if spellings.MISSING_IN_TEXT.isdisjoint(category.labels):
        return category
    missing = spellings.missing_in_text(spellings.keeps_na(category.labels))
    is_kept = np.array([label not in missing for label in category.labels])
    renumbered = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1).astype(np.int32)
    return replace(category, codes=renumbered[category.codes], labels=tuple(compress(category.labels, is_kept)))
