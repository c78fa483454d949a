"""Find the numbers that stand for "missing"."""

import re

import numpy as np

from askew.arrays import Codes, Flags, Floats, Ints

_NINES = re.compile(r"-?9+[78]?(\.9+)?|-(7{2,}|8{2,}|1)|7{4,}|8{4,}")
MOST = 4  # Codes in one column.


def looks_like_one(value: float) -> bool:
    """-999, 9999, 99.9, -1 and their kind."""
    return bool(_NINES.fullmatch(f"{value:.15g}"))


def find(ordered: Floats) -> list[float]:
    """The placeholders among a column's sorted values: codes and repeated values that stand apart from the rest."""
    found: list[float] = []
    if len(ordered) < 4:
        return found
    first = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    distinct, counts = ordered[first], np.diff(np.append(first, len(ordered)))
    while len(found) < MOST and len(distinct) > 2:
        # A stray value or two past a frequent code must not shield it.
        ends = [at for at in (0, 1, 2, -1, -2, -3) if at in (0, -1) or counts[at] > 5 * abs(at) + 5]
        at = next((at for at in ends if _stands_apart(distinct, counts, at % len(distinct), at < 0)), None)
        if at is None:
            break
        found.append(float(distinct[at]))
        distinct, counts = np.delete(distinct, at), np.delete(counts, at)
    return found


def _stands_apart(distinct: Floats, counts: Floats, at: int, high: bool) -> bool:
    value, count = float(distinct[at]), int(counts[at])
    coded = looks_like_one(value)
    if not (coded or value == 0 or (count >= 5 and value.is_integer())):
        return False
    rest, weights = (-distinct[:at][::-1], counts[:at][::-1]) if high else (distinct[at + 1 :], counts[at + 1 :])
    beyond = int(counts.sum() - weights.sum()) - count
    if len(rest) < 2 or beyond > count / 5:
        return False
    seen = np.cumsum(weights)
    edge, low, q1, q3, top = rest[np.searchsorted(seen, np.array([0.001, 0.01, 0.25, 0.75, 0.99]) * seen[-1])].tolist()
    gap, step = edge - (-value if high else value), float(np.median(np.diff(rest[:12])))
    body, share = max(q3 - q1, step), count / (count + int(seen[-1]))
    if value < 0 <= rest[0] and not high and (coded or len(rest) >= 20):
        # The one negative value of a column that starts at zero or above, unless it is the column's own thin end.
        floor = len(rest) > 3 and weights[0] > 10 * count and weights[0] >= weights[1] / 2
        return seen[-1] >= 20 and (
            (gap > 3 * step and (count >= 5 or seen[-1] >= 100 or gap > body)) or (floor and step >= 1)
        )
    if gap <= 3 * step:
        return False
    if value == 0:
        return bool(seen[-1] >= 20 and gap > body * (0.8 if share < 0.1 else 3))
    if coded:
        is_a_scale = len(rest) <= 7 and weights[0] >= 0.005 * seen[-1]  # Counts thin out; ratings have a last step.
        return gap > max(top - low, 3 * body if count < 3 else 0) and (abs(value) > 10 or is_a_scale)
    return len(rest) >= 20 and gap > 5 * (top - low) and value % 100 == 0


def label_counts(labels: Codes, rows: Flags) -> tuple[Ints, Ints]:
    """How many of some rows have each label, and how many of all."""
    return np.bincount(labels[rows] + 2, minlength=labels.max() + 3), np.bincount(labels + 2)


def follows_a_category(zeros: Flags, codes: Codes) -> bool:
    """Whether some labels always go with 0, and 0 with them, as a spouse's income does with being single."""
    for labels in codes if zeros.sum() >= 10 else ():
        within, overall = label_counts(labels, zeros)
        if within[(within >= 0.97 * overall) & (overall >= 5)].sum() >= 0.97 * zeros.sum():
            return True
    return False
