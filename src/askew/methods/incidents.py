"""Tell as one event what happened at once in several columns, or in several groups."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from askew import wording
from askew.findings import Event

SLACK = 1.5  # Steps by which the ends of two events may miss each other.
COMPARABLE = 0.1  # An event that is shorter than this share of another, and starts well into it, has its own cause.
FEWEST_GROUPS, SHARED = 3, 0.25  # Fewer groups than this many, or than this share of all, coincide by chance.
MOST_NAMED = 8  # In a sentence.


def across_columns(events: list[Event], step: float) -> list[Event]:
    """`events` are each of one column. The strongest of a set speaks for it."""
    if len({event.column for event in events}) < 2:
        return events
    merged = []
    for some in _sets(events, step, lambda one, other: one.column != other.column):
        columns = tuple(dict.fromkeys(event.column for event in some))
        merged.append(replace(_spanning(some, columns[1:]), other_columns=columns[1:]))
    return merged


def across_groups(events: list[Event], step: float, groups: int) -> list[Event]:
    """`events` are each of one of so many `groups`."""

    def are_alike(one: Event, other: Event) -> bool:
        are_opposite = {one.shape, other.shape} == {"spike", "dip"}
        return one.group != other.group and not are_opposite and bool({*one.columns} & {*other.columns})

    merged = []
    for some in _sets(events, step, are_alike):
        labels = tuple(dict.fromkeys(event.group or "" for event in some))
        if len(labels) < min(max(FEWEST_GROUPS, SHARED * groups), groups):
            merged += some
            continue
        columns = tuple(dict.fromkeys(name for event in some for name in event.columns))
        merged.append(replace(_spanning(some, labels[1:]), other_columns=columns[1:], other_groups=labels[1:]))
    return merged


def _sets(events: list[Event], step: float, are_alike: Callable[[Event, Event], bool]) -> list[list[Event]]:
    """Each event joins the strongest one that it coincides with, so a set cannot creep along a chain of overlaps."""
    sets: list[list[Event]] = []
    starts, ends = np.empty((2, len(events)))
    for event in sorted(events, key=lambda event: (-event.score, event.start)):
        near = (starts[: len(sets)] <= event.end + SLACK * step) & (ends[: len(sets)] >= event.start - SLACK * step)
        for at in np.flatnonzero(near).tolist():
            if _coincide(sets[at][0], event, step) and are_alike(sets[at][0], event):
                sets[at].append(event)
                break
        else:
            starts[len(sets)], ends[len(sets)] = event.start, event.end
            sets.append([event])
    return sets


def _coincide(one: Event, other: Event, step: float) -> bool:
    if "gap" in (one.shape, other.shape):
        return (one.shape, one.start, one.end) == (other.shape, other.start, other.end)
    shorter, longer = sorted(event.end - event.start + step for event in (one, other))
    return shorter >= COMPARABLE * longer or abs(one.start - other.start) <= max(SLACK * step, shorter)


def _spanning(events: list[Event], others: tuple[str, ...]) -> Event:
    first = events[0]
    if not others:
        return first
    names = wording.listed(others, most=MOST_NAMED)
    more = f"The same gap is in {names}." if first.shape == "gap" else f"Also odd then: {names}."
    start, end = min(event.start for event in events), max(event.end for event in events)
    return replace(first, start=start, end=end, reason=f"{first.reason} {more}")
