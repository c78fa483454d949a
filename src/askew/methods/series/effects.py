"""Take what is known to move a series, such as its drivers, its peers or the calendar, out of it and put it back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from askew.arrays import Floats
from askew.methods.series.detect import flats
from askew.methods.series.grid import TimeGrid
from askew.methods.series.spans import Trace
from askew.table.table import Table


@dataclass(frozen=True)
class Effect:
    """What something known does to one column."""

    amount: Floats
    """For each slot, what it adds, or the positive factor by which it multiplies. Where NaN, nothing is judged."""
    multiplies: bool = False

    def removed(self, values: Floats) -> Floats:
        return values / self.amount if self.multiplies else values - self.amount

    def restored(self, values: Floats) -> Floats:
        return values * self.amount if self.multiplies else values + self.amount


Explainer = Callable[[str, Floats, TimeGrid], Effect | None]
"""Takes a column's name and its slots, less the effects before this one. Gives None where it explains nothing."""


Known = dict[str, list[Effect]]
"""For each column that has drivers or peers, their effects, if any, with an amount for each row of a table."""


def less_known(table: Table, known: Known) -> Table:
    return table.with_numbers({name: removed(effects, table.column(name)) for name, effects in known.items()})


def removed(effects: list[Effect], values: Floats) -> Floats:
    for effect in effects:
        values = effect.removed(values)
    return values


def restored(effects: list[Effect], band: Floats, values: Floats) -> Floats:
    """The band of the column's own `values`. One that is never negative is not expected to be."""
    for effect in reversed(effects):
        band = effect.restored(band)
    return band if (values < 0).any() else np.maximum(band, 0)


def take_out(
    known: list[Effect], explainers: Iterable[Explainer], name: str, values: Floats, grid: TimeGrid
) -> tuple[Floats, list[Effect]]:
    """What is left of a column's slots to be judged, and the effects that were taken out of them, in order."""
    effects = [replace(effect, amount=grid.resample(effect.amount)) for effect in known]
    left = removed(effects, values)
    for explainer in explainers:
        if effect := explainer(name, left, grid):
            left = effect.removed(left)
            effects.append(effect)
    # A stuck run must stay one, or it would be told as a reading that runs against its drivers.
    for span in flats(values) if effects else ():
        if len(run := left[span.slots][~np.isnan(left[span.slots])]):
            left[span.slots] = np.where(np.isnan(left[span.slots]), np.nan, np.median(run))
    return left, effects


def put_back(effects: list[Effect], trace: Trace, values: Floats) -> Trace:
    """Any steps that were judged were not the column's own, so they are not told."""
    return replace(trace, band=restored(effects, trace.band, values), steps=None) if effects else trace
