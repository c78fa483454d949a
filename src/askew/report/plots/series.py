"""A series with its expected band and its events."""

from typing import Any

import numpy as np
from matplotlib import dates

from askew.arrays import Array, Floats
from askew.errors import AskewError
from askew.methods.outcome import Outcome
from askew.report.plots import canvas
from askew.report.plots.canvas import BLUE, GREY, ORANGE

BUCKETS = 1_500  # About one for each pixel.
MOST_SHADED = 100


def draw(outcome: Outcome, name: str, ax: Any) -> Any:
    """With groups, it shows the one with the strangest event."""
    times, groups = outcome.table.times, outcome.table.groups
    if times is None:
        raise AskewError("A series plot needs a scan with time. Give time, or choose another kind.")
    events = [event for event in outcome.events if event.column == name]
    rows, details, label = np.arange(outcome.table.rows), outcome.model.details(outcome.scores), ""
    if groups:
        label = (events[0].group if events else None) or groups.labels[0]
        rows, details = np.flatnonzero(groups.codes == groups.labels.index(label)), details.get(label, {})
        events = [event for event in events if event.group == label]
    order = np.argsort(times.instant[rows], kind="stable")[: np.count_nonzero(~np.isnan(times.instant[rows]))]
    rows, unit = rows[order], 86_400.0 if times.is_calendar else 1.0
    x, y, odd = times.wall[rows] / unit, outcome.dataset.numbers(name)[rows], outcome.flags[rows]
    starts = np.arange(0, len(rows), len(rows) // BUCKETS + 1)
    if name in details and not np.isnan(details[name]["low"]).all():
        low, high = (
            np.fmin.reduceat(details[name]["low"][order], starts),
            np.fmax.reduceat(details[name]["high"][order], starts),
        )
        ax.fill_between(x[starts], low, high, color="#cfe3f1", linewidth=0, label="expected")
    ax.plot(*_outline(x, y, starts), color=BLUE, linewidth=0.9, label="observed")
    ax.set(
        xlim=(x[0] - (x[-1] - x[0]) / 100 - 1e-9, x[-1] + (x[-1] - x[0]) / 100 + 1e-9),
        ylim=canvas.frame_of(y[~odd], y[odd]),
    )
    pad, shown = (x[-1] - x[0]) / 300, set[str]()
    for event in events[:MOST_SHADED]:
        start, end = np.interp([event.start, event.end], times.instant[rows], x)
        word, colour = ("gap", GREY) if event.shape == "gap" else ("event", ORANGE)
        ax.axvspan(start - pad, end + pad, color=colour, alpha=0.25, linewidth=0, label=None if word in shown else word)
        shown.add(word)
    brief = [
        np.searchsorted(times.instant[rows], [e.start, e.end], side="left")
        for e in events
        if e.shape in ("spike", "dip")
    ]
    points = np.array([at for first, last in brief for at in range(first, last + 1) if odd[at]], np.int64)
    canvas.mark(ax, x[points], y[points], "spike or dip")
    if times.is_calendar:
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=8))  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    return canvas.finish(ax, label, name)


def _outline(x: Floats, y: Floats, starts: Array) -> tuple[Floats, Floats]:
    """The lowest and highest value of each bucket, which draws as the whole series would."""
    if len(starts) == len(x):
        return x, y
    return np.repeat(x[starts], 2), np.column_stack([np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)]).ravel()
