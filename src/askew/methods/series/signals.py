"""The ways in which a piece of a series can stand out. No one of them finds everything."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from askew import thresholds
from askew.arrays import Flags, Floats, Ints
from askew.kernels import rolling
from askew.kernels.profile import matrix_profile

CUT = 5.0
"""Scores are minus the log of how many peaks so high one signal of a clean series would show."""
LEEWAY = {"spike": 2.0, "shape": 2.0, "shift": -0.5}
"""Added to scores. On clean series the peaks of spikes and shapes fall off faster than the fitted tail says."""
FEWEST_WINDOWS = 16  # A window length is tried if the series holds this many.
PAIRS = 2e9  # A long series compares each window with the nearest only, so that time grows linearly.


class Signal(NamedTuple):
    name: str
    window: int
    height: Floats
    """For each slot, the strangeness of the window centred there."""
    floor: float = 1e-7
    """Differences in height below this mean nothing, even in a series with no noise."""


class Rating(NamedTuple):
    score: Floats
    peaks: Ints
    """The slots at which the signal passes the cut."""


def _lengths(count: int, choices: tuple[int, ...]) -> list[int]:
    return [window for window in choices if window * FEWEST_WINDOWS <= count]


def of_level(name: str, deviation: Floats, floor: float) -> Iterator[Signal]:
    for window in _lengths(len(deviation), (4, 16, 64)):
        yield Signal(name, window, np.abs(rolling.centred(rolling.means(deviation, window), len(deviation))), floor)


def of_shift(rest: Floats, floor: float) -> Iterator[Signal]:
    for window in _lengths(len(rest), (8, 32, 128, 512)) or _lengths(len(rest) * 3, (8,)):
        means = rolling.means(rest, window)
        yield Signal("shift", window, rolling.centred(np.abs(means[window:] - means[:-window]), len(rest)), floor)


def of_texture(values: Floats) -> Iterator[Signal]:
    """Stretches that are rougher or calmer than the rest."""
    bends = np.abs(np.diff(values, 2))
    for window in _lengths(len(values), (4, 16, 64, 256)):
        size = np.maximum(rolling.centred(rolling.means(bends, window), len(values)), 0)
        yield Signal("rough", window, size, 0.02 * float(size.mean()) + 1e-9)
        yield Signal("calm", window, -np.log(size + 0.05 * size.mean() + 1e-12), 0.02)


def of_shape(values: Floats) -> Iterator[Signal]:
    """Windows unlike any other: in shape alone, and in shape and size. Long ones are averaged down to 32 points."""
    for window in _lengths(len(values), (8, 16, 32, 64, 128, 256, 512)):
        step = max(window // 32, 1)
        coarse = rolling.means(values, step)[::step]
        for floor in (0.1, 1.0):
            profile = matrix_profile(coarse, window // step, floor, int(np.clip(PAIRS / len(coarse), 2_000, 8_000)))
            height = rolling.centred(np.repeat(np.nan_to_num(profile), step)[: len(values)], len(values))
            yield Signal("shape", window, height, 0.02)


def rate(signal: Signal, blind: Flags | None = None, restless: bool = False) -> Rating:
    """Score a signal against the tail of its own lesser peaks. `blind` slots are too near a gap to be judged.

    A `restless` series has more wild values than normal noise gives.
    """
    height, count = signal.height, len(signal.height)
    middle = float(np.sort(height[:: count // 999 + 1])[len(range(0, count, count // 999 + 1)) // 2])
    height = height if blind is None else np.where(blind, np.minimum(height, middle), height)
    is_point = signal.name == "spike"
    peaks = rolling.peaks(
        height,
        1 if is_point else max(signal.window, 8, count // 100 if signal.name == "size" else 0),
        300 + count // 200,
    )
    falling = height[peaks]
    if is_point and len(falling) < 60:
        falling = np.sort(height)[::-1][:300]
    if len(falling) < 4:
        return Rating(np.full(count, -np.inf), peaks[:0])
    # The tail starts below the few peaks that may be events.
    first = (min(max(count // 36, 3), 10) if is_point else 4) + count // 20_000
    shares = (first - 0.5) / len(falling), 7 * first / len(falling)
    tail = (
        thresholds.robust_tail(falling, 1e-5, 0.0, *shares, 2.0)
        if is_point
        else thresholds.fit_tail(falling, 0.0, *shares)
    )
    tail = tail._replace(shape=0.0)
    floor = 0.45 if is_point else max(0.08 * abs(tail.start - middle), signal.floor)
    tail = tail._replace(share=tail.share * len(falling), scale=max(tail.scale, floor))
    score = tail.surprise(height) + LEEWAY.get(signal.name, 0)
    leaders = _leaders(falling, signal.window) if restless and signal.name in ("level", "size") else 0
    if leaders and (lift := CUT + 0.1 - score[peaks[leaders - 1]]) > 0:
        score = np.where(
            height >= falling[leaders - 1], np.maximum(score, CUT + 0.1 + 0.01 * (score + lift - CUT)), score
        )
    return Rating(score, peaks[score[peaks] > CUT])


def _leaders(falling: Floats, window: int) -> int:
    """In a bursty series the tail is so heavy that nothing is a surprise. Then the few peaks that lead are events,
    if they lie further from the typical peak than noise ever does."""
    if len(falling) < 12:
        return 0
    typical, spread = falling[len(falling) // 2], falling[len(falling) // 4] - falling[3 * len(falling) // 4]
    is_bursty = falling[max(4, len(falling) // 30)] - typical > 2.3 * spread
    leading = (falling - typical >= (0.7 if window < 64 else 0.5) * (falling[0] - typical)) & (
        falling - typical > (3 if is_bursty else 8) * spread + 1e-7
    )
    return int(leading.sum()) if leading.sum() <= (5 if window < 64 else 8) else 0
