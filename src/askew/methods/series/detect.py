"""Find the events of one column of an evenly spaced series."""

from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from askew.arrays import Flags, Floats
from askew.kernels import rolling
from askew.methods.series import signals
from askew.methods.series.expectation import BAND, MEAN_TO_SD, MEDIAN_TO_SD, Expectation, slow_level
from askew.methods.series.seasons import TINY, WINSOR, interpolate
from askew.methods.series.signals import CUT, RESOLUTION, Signal

LONGEST_SPIKE = 3  # Slots. A longer run reads better as a change of level.
SEASON_FLOOR = 0.005  # Changes of level below this share of the season are errors of its fit.
WILD, WILD_SHARE = 2.5, 0.004  # Normal noise seldom puts over this share of values so many spreads past its neighbours.
GAP_EXCESS, MANY_GAPS, GAP_SLACK = 1.5, 0.02, 0.05  # Mask windows with more gaps than usual; with slack where many are.
PEAK_SHARE, STRETCH_SHARE = 0.25, 0.4  # A slot belongs to an event if it deviates by this share of the event's worst.
LASTING, CONTEXT = 0.6, 4  # A shift keeps this share of its step over this many windows; else it is a passing stretch.
WIDEN_DIVISOR, LAST_DIVISOR = 10, 8  # A stretch widens by at most a tenth of the series; a shift must last an eighth.
FEWEST_RUNS, SHORTEST_FLAT, FLAT_RATIO = 10, 6, 3  # A stuck run is this long, and this many times the usual long run.
RUNS_BESIDE, LEAST_REPEATS = 8, 0.1  # Runs on each side that set the chance of a repeat, which rounding keeps above 0.
FLAT_MARGIN, FLAT_WEIGHT = 2, 3  # Repeats are not independent, so a stuck run needs a margin and its score is damped.
LOWEST_SCORE, HAIR = -50.0, 1e-6  # Keep scores finite, and strictly on their side of the cut.


class Span(NamedTuple):
    first: int
    last: int
    peak: int
    score: float
    signal: str
    window: int = 1

    @property
    def slots(self) -> slice:
        return slice(self.first, self.last + 1)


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
    spikes = [Span(*_around(excess, at, BAND, LONGEST_SPIKE), at, score[at], "spike") for at in rating.peaks.tolist()]
    spans = spikes + _flats(values)
    for span in spans:
        rest[span.slots] = rest[span.slots].clip(expectation.lower[span.slots], expectation.upper[span.slots])
    slow, whole = slow_level(rest), rest + expectation.parts.season
    deviation, raw = rest - slow, expectation.scale.back(whole).clip(-1e150, 1e150)
    spread = MEAN_TO_SD * float(np.minimum(np.abs(deviation), WINSOR * np.abs(deviation).mean()).mean()) + TINY
    whole = interpolate(whole, gaps) if not expectation.parts.periods else whole
    floor = SEASON_FLOOR * float(np.abs(expectation.parts.season).mean()) + RESOLUTION
    heavy_tailed = bool(np.count_nonzero(np.abs(excess) > WILD) > 2 + WILD_SHARE * np.count_nonzero(~gaps))
    sources = chain(
        signals.of_level("level", deviation, floor),
        signals.of_level("size", (raw - slow_level(raw)) / expectation.scale.unit, floor) if heavy_tailed else (),
        signals.of_shift(rest, floor),
        signals.of_texture(whole),
        signals.of_shape(whole),
    )
    for signal in sources:
        rating = signals.rate(signal, _near_gaps(gaps, signal), heavy_tailed)
        np.maximum(score, rating.score, out=score)
        spans += [_stretch(signal, at, rating.score[at], deviation / spread, rest) for at in rating.peaks.tolist()]
    spans = merge(spans)
    if wide := [span for span in spans if span.signal != "spike"]:
        slow_band = expectation.in_units(slow, BAND * spread)
        for span in wide:
            usual = _before(expectation, rest, span) if span.signal == "shift" else slow_band
            band[:, span.slots] = usual[:, span.slots]
    return Trace(match_spans(score, spans, CUT), band, spans, expectation.parts.periods)


def _near_gaps(gaps: Flags, signal: Signal) -> Flags | None:
    """An interpolated gap is too smooth, and its ends too sharp, to be judged by texture or shape."""
    if signal.name not in ("rough", "calm", "shape") or not gaps.any():
        return gaps if gaps.any() else None
    share = rolling.centred(rolling.means(gaps.astype(np.float64), signal.window + 2), len(gaps))
    return np.asarray(share > GAP_EXCESS * gaps.mean() + (GAP_SLACK if gaps.mean() > MANY_GAPS else 1e-9))


def _around(deviation: Floats, peak: int, least: float, most: int) -> tuple[int, int]:
    """The run about `peak` that deviates on its side by over `least`, and by a fair share of the peak."""
    sign, first, last = np.sign(deviation[peak]), peak, peak
    least = max(least, PEAK_SHARE * abs(deviation[peak]))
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
        odd = first + np.flatnonzero(sizes > max(BAND, STRETCH_SHARE * sizes.max()))
        first = _around(deviation, odd[0], BAND - 1, count // WIDEN_DIVISOR)[0]
        last = _around(deviation, odd[-1], BAND - 1, count // WIDEN_DIVISOR)[1]
    name = "level" if signal.name in ("shift", "size") else signal.name
    return Span(first, last, min(max(peak, first), last), score, name, window)


def _lasts(rest: Floats, at: int, window: int) -> bool:
    """Whether the step at a slot is still there well before and well after it."""
    near, far = (
        np.median(rest[at + 1 : at + 1 + w]) - np.median(rest[max(at - w, 0) : at + 1])
        for w in (window, max(CONTEXT * window, len(rest) // LAST_DIVISOR))
    )
    return bool(near * far > 0 and abs(far) > LASTING * abs(near))


def _before(expectation: Expectation, rest: Floats, span: Span) -> Floats:
    earlier = rest[max(span.first - CONTEXT * span.window, 0) : span.first + 1]
    level = np.median(earlier)
    reach = BAND * MEDIAN_TO_SD * float(np.median(np.abs(earlier - level)))
    return expectation.in_units(np.full(len(rest), level), reach)


def _flats(values: Floats) -> list[Span]:
    """Runs of one value far longer than the series' other runs: a stuck sensor."""
    present = np.flatnonzero(~np.isnan(values))
    seen = values[present]
    starts = np.flatnonzero(np.append(True, seen[1:] != seen[:-1]))
    lengths = np.diff(np.append(starts, len(seen)))
    if len(starts) < FEWEST_RUNS or lengths.max() < SHORTEST_FLAT:
        return []
    spans, usual = [], np.sort(lengths)[-min(6, len(lengths) // 3)]
    for at in np.flatnonzero(lengths >= max(SHORTEST_FLAT, FLAT_RATIO * usual + 2)):
        # Counts that are small just before or after, as at the start of an outbreak, repeat by nature.
        beside = np.concatenate([lengths[max(at - RUNS_BESIDE, 0) : at], lengths[at + 1 : at + 1 + RUNS_BESIDE]])
        repeats = max(1 - len(beside) / beside.sum(), LEAST_REPEATS) if len(beside) else LEAST_REPEATS
        score = -lengths[at] * np.log(repeats) - np.log(len(seen))
        if score > CUT + FLAT_MARGIN and not (at == 0 and seen[0] == 0):
            first, last = int(present[starts[at]]), int(present[starts[at] + lengths[at] - 1])
            spans.append(Span(first, last, (first + last) // 2, CUT + FLAT_WEIGHT * float(np.log(score - CUT)), "flat"))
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
        kinds = {before.signal, span.signal}
        if named.signal in ("flat", "shift") and "spike" not in kinds and len(kinds) == 2:
            ends = named.first, named.last
        else:
            ends = before.first, max(before.last, span.last)
        other = before if named is span else span
        name = other.signal if named.signal == "spike" and ends[1] - ends[0] > 2 * LONGEST_SPIKE else named.signal
        merged[-1] = Span(*ends, min(max(strong.peak, ends[0]), ends[1]), strong.score, name, named.window)
    return merged


def match_spans(score: Floats, spans: list[Span], cut: float) -> Floats:
    """Scores that pass the cut inside the spans and nowhere else, and are highest at each span's peak."""
    result = np.minimum(np.maximum(score, LOWEST_SCORE), cut - HAIR * abs(cut))
    for span in spans:
        result[span.slots] = score[span.slots].clip(cut + HAIR * abs(cut), span.score - HAIR * abs(span.score - cut))
        result[span.peak] = span.score
    return result
