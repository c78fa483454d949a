"""Find the rows at the ends of a table that sum or average the others."""

import re

import numpy as np
import polars as pl

_LABEL = re.compile(
    r"\W*((grand|overall|sub) ?)?(totals?|sum|summe|gesamt\w*|insgesamt|totaal|totale|totaux|suma|all|average|"
    r"mean|avg)\b.{0,30}|.{0,30} totals?\W*",
    re.I,
)


def is_label(text: str) -> bool:
    return bool(_LABEL.fullmatch(text))


def find(cells: pl.DataFrame, typed: pl.DataFrame, is_sample: bool) -> list[int]:
    """A labelled row must agree with the sums or means of a column, or dwarf the rest; a bare one with every sum.

    A sample has no sums to agree with.
    """
    # Polars would take a name such as * for a pattern.
    cells, typed = (pl.DataFrame({str(at): column for at, column in enumerate(frame)}) for frame in (cells, typed))
    count = len(cells)
    numbers = [name for name, dtype in typed.schema.items() if dtype.is_numeric()]
    if count < 3 or not numbers:
        return []
    texts = cells.select(pl.col(pl.String))
    ends = sorted({0, *range(max(count - 3, 0), count)})
    rows = {row: texts.row(row) if texts.width else () for row in ends}
    labelled = [row for row in ends if any(cell and is_label(cell) for cell in rows[row])]
    suspects = labelled or ([count - 1] if count > 5 else [])
    rest = typed.select(numbers)
    rest = rest.filter(~np.isin(np.arange(count), suspects)) if labelled else rest.head(-1)
    sums = np.array(rest.select(pl.all().cast(pl.Float64).sum()).row(0), float)
    present = len(rest) - np.array(rest.null_count().row(0))
    found = []
    with np.errstate(all="ignore"):
        for row in suspects:
            values = np.array(typed.select(numbers).row(row), float)
            telling = ~np.isnan(values) & (values != 0) & (present > 1)
            is_sum = telling & np.isclose(values, sums, rtol=2e-3 if labelled else 1e-6, atol=0)
            if not (labelled or is_sum.any()):
                continue
            largest = np.array(rest.select(pl.all().abs().max()).row(0), float)
            if labelled:
                label = next(cell for cell in rows[row] if cell and is_label(cell))
                is_mean = (
                    telling
                    & np.isclose(values, sums / present, rtol=1e-2, atol=0)
                    & label.lower().startswith(("av", "mean", "all"))
                )
                dwarfs = (np.abs(values) > largest)[telling].sum() * 2 > telling.sum() or not telling.any()
                is_bare = bool(re.fullmatch(r"(grand )?totals?:?", label, re.I))
                once = sum((column == label).sum() for column in texts) == 1
                found += (
                    [row] if once and (is_sum.any() or is_mean.any() or (dwarfs and (is_bare or is_sample))) else []
                )
            elif is_sum.sum() >= max(1, 0.6 * telling.sum()) and (np.abs(values) > 1.5 * largest)[is_sum].any():
                found.append(row)
    return found
