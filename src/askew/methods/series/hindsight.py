"""The effects of drivers on a series that is at hand as a whole, which shows more than one new row can."""

from dataclasses import replace

import numpy as np

from askew.arrays import Floats
from askew.kernels import rolling
from askew.methods.series import curves
from askew.methods.series.drivers import FEWEST_ROWS, Response, effects_of
from askew.methods.series.effects import Effect, Known
from askew.methods.series.expectation import Expectation, slow_level
from askew.methods.series.grid import DAY, HOUR, TimeGrid
from askew.methods.series.seasons import TINY, interpolate
from askew.table.table import Table

MEMORIES = (4 * HOUR, DAY)  # Buildings and machines respond to the last hours' weather or load, too.
MEMORY_SLOTS = 3  # The least that a memory spans, which is all that it spans where rows have no clock.
SLOTS_PER_MEMORY = 300  # A shorter series cannot show a delayed response.
FEWEST_LEVELS = 8  # A driver with fewer distinct values is a switch, which acts at once.
UNEVEN = 1.5  # Errors count for less only where they usually are over this many times their typical size.


def of_drivers(table: Table) -> Known:
    if not table.given:
        return {}
    assert table.times is not None
    grid = TimeGrid.of(table.times)
    table = _with_memories(table, grid)
    known = effects_of(Response.all_of(table), table)
    return {name: [effect, *_damping(table.column(name), effect, grid)] for name, (effect,) in known.items()}


def _with_memories(table: Table, grid: TimeGrid) -> Table:
    """With the recent means of each given number as further drivers."""
    spans = [round(memory / grid.step) for memory in MEMORIES] if grid.calendar else [0]
    windows = sorted({max(span, MEMORY_SLOTS) for span in spans if span < grid.size / FEWEST_ROWS})
    means = {}
    for name in (name for name in table.names if name in table.given):
        slots = grid.resample(table.column(name))
        if len(np.unique(slots)) > FEWEST_LEVELS:
            filled = interpolate(slots, np.isnan(slots))
            for window in windows[: grid.size // SLOTS_PER_MEMORY]:
                padded = np.pad(filled, (window - 1, 0), mode="edge")
                means[f"{name}\0{window}"] = rolling.means(padded, window)[grid.slot]
    numbers = [*table.numbers, *means.values()]
    return replace(table, names=(*table.names, *means), numbers=numbers, given=table.given | means.keys())


def _damping(values: Floats, effect: Effect, grid: TimeGrid) -> list[Effect]:
    """A strong effect is known less exactly. Where errors grow with it, they are shrunk to their usual size."""
    left, amount = grid.resample(effect.removed(values)), grid.resample(effect.amount)
    known = np.flatnonzero(~np.isnan(left))
    if len(known) < SLOTS_PER_MEMORY or len(knots := curves.knots_of(amount[known])) < 2:
        return []
    fit = Expectation.of(left, grid.calendar)
    usual = fit.in_units(slow_level(fit.parts.rest), 0.0)[0]
    terms = np.vstack([np.ones(grid.size), curves.ramps(np.nan_to_num(amount), knots)])
    sizes = np.abs(left - usual)[known]
    sizes /= np.median(sizes) + TINY
    spread = curves.combined(curves.robust_weights(terms[:, known], np.log1p(sizes), rounds=1), terms)
    spread = np.expm1(spread.clip(0, np.log1p(sizes).max()))
    factor = np.maximum(spread / (np.median(spread[known]) + TINY) / UNEVEN, 1.0)
    if factor.max() == 1:
        return []
    # Together these turn `left` into `usual + (left - usual) / factor`.
    return [Effect((usual * (1 - factor))[grid.slot]), Effect(factor[grid.slot], multiplies=True)]
