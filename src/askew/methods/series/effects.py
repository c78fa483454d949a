"""Take what is known to move a series, such as its drivers, its peers or the calendar, out of it and put it back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from askew.arrays import Floats
from askew.methods.series.detect import Trace
from askew.methods.series.grid import TimeGrid


@dataclass(frozen=True)
class Effect:
    """What something known does to one column."""

    amount: Floats
    """For each slot, what it adds, or the positive factor by which it multiplies. Never NaN."""
    multiplies: bool = False

    def removed(self, values: Floats) -> Floats:
        return values / self.amount if self.multiplies else values - self.amount

    def restored(self, values: Floats) -> Floats:
        return values * self.amount if self.multiplies else values + self.amount


Explainer = Callable[[str, Floats, TimeGrid], Effect | None]
"""Takes a column's name and its slots, less the effects before this one. Gives None where it explains nothing."""


def take_out(explainers: Iterable[Explainer], name: str, values: Floats, grid: TimeGrid) -> tuple[Floats, list[Effect]]:
    """What is left of a column to be judged, and the effects that were taken out of it, in order."""
    effects = []
    for explainer in explainers:
        if effect := explainer(name, values, grid):
            values = effect.removed(values)
            effects.append(effect)
    return values, effects


def put_back(effects: list[Effect], trace: Trace, values: Floats) -> Trace:
    """The trace with the band of the column's own `values`. One that is never negative is not expected to be."""
    if not effects:
        return trace
    band = trace.band
    for effect in reversed(effects):
        band = effect.restored(band)
    return replace(trace, band=np.maximum(band, 0) if np.nanmin(values) >= 0 else band)
