"""Find the events of one column of an evenly spaced series."""

from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from askew.arrays import Flags, Floats
from askew.kernels import rolling
from askew.methods.series import signals
from askew.methods.series.expectation import BAND, Expectation, slow_level
from askew.methods.series.seasons import bridge
from askew.methods.series.signals import CUT, Signal

LONGEST_SPIKE = 3


class Span(NamedTuple):
    first: int
    last: int
    peak: int
    score: float
    signal: str
    window: int = 1


@dataclass(frozen=True)
class Trace:
    """One column's verdict, slot by slot."""

    score: Floats
    band: Floats
    """(3, slots): the expected value and the ends of its range, in the user's units."""
    spans: list[Span]
    periods: tuple[float, ...]


def detect(values: Floats, calendar: list[float]) -> Trace:
    """Spikes are found first and taken out, so that one spike is not also a rough stretch and an odd shape."""
    expectation = Expectation.of(values, calendar, dither=True)
    excess, band, gaps = expectation.excess, expectation.local(), expectation.gaps
    rating = signals.rate(Signal("spike", 1, np.abs(excess)))
    score, rest = rating.score, expectation.parts.rest.copy()
    spans = [
        Span(*_around(excess, peak, BAND, LONGEST_SPIKE), peak, score[peak], "spike") for peak in rating.peaks.tolist()
    ]
    spans += _flats(values)
    for span in spans:
        inside = slice(span.first, span.last + 1)
        rest[inside] = rest[inside].clip(expectation.lower[inside], expectation.upper[inside])
    slow, whole = slow_level(rest), rest + expectation.parts.season
    deviation, plain = rest - slow, expectation.scale.back(whole).clip(-1e150, 1e150)
    spread = 1.25 * float(np.minimum(np.abs(deviation), 4 * np.abs(deviation).mean()).mean()) + 1e-12
    whole = bridge(whole, gaps) if not expectation.parts.periods else whole
    floor = 0.005 * float(np.abs(expectation.parts.season).mean()) + 1e-7
    restless = bool(np.count_nonzero(np.abs(excess) > 2.5) > 2 + 0.004 * np.count_nonzero(~gaps))
    sources = chain(
        signals.of_level("level", deviation, floor),
        signals.of_level("size", (plain - slow_level(plain)) / expectation.scale.unit, floor) if restless else (),
        signals.of_shift(rest, floor),
        signals.of_texture(whole),
        signals.of_shape(whole),
    )
    for signal in sources:
        rating = signals.rate(signal, _near_gaps(gaps, signal), restless)
        np.maximum(score, rating.score, out=score)
        spans += [
            _stretch(signal, peak, rating.score[peak], deviation / spread, rest) for peak in rating.peaks.tolist()
        ]
    spans = merge(spans)
    if wide := [span for span in spans if span.signal != "spike"]:
        slow_band = expectation.in_units(slow, BAND * spread)
        for span in wide:
            inside = slice(span.first, span.last + 1)
            band[:, inside] = (
                _before(expectation, rest, span)[:, inside] if span.signal == "shift" else slow_band[:, inside]
            )
    return Trace(peaked(score, spans, CUT), band, spans, expectation.parts.periods)


def _near_gaps(gaps: Flags, signal: Signal) -> Flags | None:
    """A bridge is too smooth, and its ends too sharp, to be judged by texture or shape."""
    if signal.name not in ("rough", "calm", "shape") or not gaps.any():
        return gaps if gaps.any() else None
    share = rolling.centred(rolling.means(gaps.astype(np.float64), signal.window + 2), len(gaps))
    return np.asarray(share > 1.5 * gaps.mean() + (0.05 if gaps.mean() > 0.02 else 1e-9))


def _around(deviation: Floats, peak: int, least: float, most: int) -> tuple[int, int]:
    """The run about `peak` that deviates on its side by over `least`, and by a fair share of the peak."""
    sign, first, last = np.sign(deviation[peak]), peak, peak
    least = max(least, 0.25 * abs(deviation[peak]))
    while first > max(peak - most, 0) and sign * deviation[first - 1] > least:
        first -= 1
    while last < min(peak + most, len(deviation) - 1) and sign * deviation[last + 1] > least:
        last += 1
    return first, last


def _stretch(signal: Signal, peak: int, score: float, deviation: Floats, rest: Floats) -> Span:
    """The window about a peak, narrowed to the slots in it that deviate, if some clearly do."""
    window, count = signal.window, len(deviation)
    if signal.name == "shift" and _lasts(rest, peak, window):
        return Span(peak, peak + 1, peak, score, "shift", window)
    reach = window if signal.name == "shift" else window // 2
    first, last = max(peak - reach, 0), min(peak + reach, count - 1)
    sizes = np.abs(deviation[first : last + 1])
    if sizes.max() > BAND + 1:
        odd = first + np.flatnonzero(sizes > max(BAND, 0.4 * sizes.max()))
        first, last = (
            _around(deviation, odd[0], BAND - 1, count // 10)[0],
            _around(deviation, odd[-1], BAND - 1, count // 10)[1],
        )
    name = "level" if signal.name in ("shift", "size") else signal.name
    return Span(first, last, min(max(peak, first), last), score, name, window)


def _lasts(rest: Floats, at: int, window: int) -> bool:
    """Whether the step at a slot is still there well before and well after it."""
    near, far = (
        np.median(rest[at + 1 : at + 1 + w]) - np.median(rest[max(at - w, 0) : at + 1])
        for w in (window, max(4 * window, len(rest) // 8))
    )
    return bool(near * far > 0 and abs(far) > 0.6 * abs(near))


def _before(expectation: Expectation, rest: Floats, span: Span) -> Floats:
    earlier = rest[max(span.first - 4 * span.window, 0) : span.first + 1]
    level = np.median(earlier)
    return expectation.in_units(np.full(len(rest), level), BAND * 1.48 * float(np.median(np.abs(earlier - level))))


def _flats(values: Floats) -> list[Span]:
    """Runs of one value far longer than the series' other runs: a stuck sensor."""
    present = np.flatnonzero(~np.isnan(values))
    seen = values[present]
    starts = np.flatnonzero(np.append(True, seen[1:] != seen[:-1]))
    lengths = np.diff(np.append(starts, len(seen)))
    if len(starts) < 10 or lengths.max() < 6:
        return []
    spans, usual = [], np.sort(lengths)[-min(6, len(lengths) // 3)]
    for at in np.flatnonzero(lengths >= max(6, 3 * usual + 2)):
        # Counts that are small just before or after, as at the start of an outbreak, repeat by nature.
        beside = np.concatenate([lengths[max(at - 8, 0) : at], lengths[at + 1 : at + 9]])
        repeats = max(1 - len(beside) / beside.sum(), 0.1) if len(beside) else 0.1
        if (score := -lengths[at] * np.log(repeats) - np.log(len(seen))) > CUT + 2 and not (at == 0 and seen[0] == 0):
            first, last = int(present[starts[at]]), int(present[starts[at] + lengths[at] - 1])
            spans.append(Span(first, last, (first + last) // 2, CUT + 3 * float(np.log(score - CUT)), "flat"))
    return spans


def merge(spans: list[Span]) -> list[Span]:
    """Join spans that overlap or touch. The stronger gives the peak; a flat, a shift or a stretch gives the name."""
    merged: list[Span] = []
    for span in sorted(spans):
        before = merged[-1] if merged else None
        both_spikes = before and before.signal == span.signal == "spike"
        if not before or span.first > before.last + (1 if both_spikes else 2 + min(before.window, span.window) // 4):
            merged.append(span)
            continue
        strong = max(before, span, key=lambda one: one.score)
        named = max(before, span, key=lambda one: ({"flat": 2, "shift": 1}.get(one.signal, 0), one.score))
        if (
            named.signal in ("flat", "shift")
            and "spike" not in (before.signal, span.signal)
            and before.signal != span.signal
        ):
            ends = named.first, named.last
        else:
            ends = before.first, max(before.last, span.last)
        other = before if named is span else span
        name = other.signal if named.signal == "spike" and ends[1] - ends[0] > 2 * LONGEST_SPIKE else named.signal
        merged[-1] = Span(*ends, min(max(strong.peak, ends[0]), ends[1]), strong.score, name, named.window)
    return merged


def peaked(score: Floats, spans: list[Span], cut: float) -> Floats:
    """Scores that pass the cut inside the spans and nowhere else, and are highest at each span's peak."""
    result = np.minimum(np.maximum(score, -50.0), cut - 1e-6 * abs(cut))
    for span in spans:
        inside = slice(span.first, span.last + 1)
        result[inside] = score[inside].clip(cut + 1e-6 * abs(cut), span.score - 1e-6 * abs(span.score - cut))
        result[span.peak] = span.score
    return result
