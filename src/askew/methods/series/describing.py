"""Put a span of a series into words."""

import numpy as np

from askew import wording
from askew.arrays import Floats
from askew.findings import Event
from askew.methods.series.detect import CONTEXT, LONGEST_SPIKE, Span, Trace
from askew.methods.series.grid import TimeGrid
from askew.table.times import Times

_TEXTURES = {
    "rough": "is much more jagged than usual",
    "calm": "is much smoother than usual",
    "shape": "takes a shape seen nowhere else",
}


def describe(name: str, span: Span, values: Floats, trace: Trace, grid: TimeGrid, times: Times) -> Event:
    inside = span.first + np.flatnonzero(~np.isnan(values[span.slots]))
    if not len(inside):
        present = np.flatnonzero(~np.isnan(values))
        inside = present[[np.abs(present - span.peak).argmin()]]
    first, last = grid.row_at[inside[0]], grid.row_at[inside[-1]]
    when = times.show(times.wall[first]) + (f" to {times.show(times.wall[last])}" if first != last else "")
    expected, low, high = trace.band[:, inside]
    with np.errstate(over="ignore", invalid="ignore"):
        worst = int(np.nan_to_num(np.abs(values[inside] - expected) / np.where(high > low, high - low, 1.0)).argmax())
    value, outside = float(values[inside[worst]]), (values[inside] < low) | (values[inside] > high)
    shown, usual = wording.against(value, low[worst], high[worst])
    shape, kind = "stretch", "collective"
    if span.signal == "flat":
        stuck = float(values[inside[0] if np.isnan(values[span.peak]) else span.peak])
        shape, what = "flat", f"is stuck at {wording.number(stuck)} for {len(inside):,} readings"
    elif span.signal == "shift":
        reach = max([CONTEXT * span.window, *(2 * round(period) for period in trace.periods)])
        before = np.nanmedian(values[max(inside[0] - reach, 0) : inside[0] + 1])
        after = np.nanmedian(values[inside[-1] : inside[-1] + reach])
        shape = "shift"
        what = f"shifts from about {_about(before, after)} to about {_about(after, before)}, and stays there"
    elif span.signal == "spike" or (len(inside) <= LONGEST_SPIKE and outside[worst]):
        shape = "spike" if value > expected[worst] else "dip"
        what = f"{'=' if first == last else 'reaches'} {shown}, expected {usual}"
        kind = "contextual" if _is_ordinary(value, values, span, trace) else "point"
        what += " at this point in its cycle" if kind == "contextual" else ""
    elif span.signal in _TEXTURES and outside.mean() < 0.5:
        what = _TEXTURES[span.signal]
    else:
        with np.errstate(over="ignore"):
            mean, wanted = float(np.mean(values[inside])), float(np.mean(expected))
        what = f"averages {_about(mean, wanted)} against {_about(wanted, mean)}; at worst {shown}, expected {usual}"
    noun = {"shift": "lasting shift", "flat": "stuck run"}.get(shape, shape)
    remark = f"Part of a {noun}: {when}." if kind == "collective" else ""
    start, end = times.instant[first], times.instant[last]
    return Event(start, end, name, shape, kind, span.score, f"{when}: {name} {what}.", remark)


def _about(value: float, other: float) -> str:
    """Rounded as far as leaves it distinct from the other."""
    gap = abs(value - other) or abs(value) or 1.0
    return wording.number(round(float(value), 1 - int(np.floor(np.log10(gap)))) if np.isfinite(gap) else value, 12)


def _is_ordinary(value: float, values: Floats, span: Span, trace: Trace) -> bool:
    """Whether other points of the nearby cycles reach such a value."""
    reach = 2 * round(max(trace.periods, default=0))
    others = np.append(values[max(span.first - reach, 0) : span.first], values[span.last + 1 : span.last + 1 + reach])
    return bool((others <= value).any() and (others >= value).any())


def describe_gaps(name: str, values: Floats, grid: TimeGrid, times: Times) -> list[Event]:
    """Gaps flag no row, and rank below every other event, the longest first."""
    events = []
    for before, after, missed in grid.gaps(times, values):
        when = f"between {times.show(times.wall[before])} and {times.show(times.wall[after])}"
        start = times.instant[before] + min(grid.step, (times.instant[after] - times.instant[before]) / 2)
        reason = f"{when}: {name} is missing for {wording.counted(missed, 'step')}."
        end = max(times.instant[after] - grid.step, start)
        events.append(Event(start, end, name, "gap", "collective", -1 / max(missed, 1), reason))
    return events
