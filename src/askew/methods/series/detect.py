"""Find the events of one column of an evenly spaced series."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from askew.arrays import Flags, Floats
from askew.kernels import rolling
from askew.methods.series import changes, signals, strength
from askew.methods.series.expectation import BAND, MEAN_TO_SD, MEDIAN_TO_SD, Expectation, slow_level
from askew.methods.series.seasons import TINY, WINSOR, interpolate
from askew.methods.series.signals import CUT, RESOLUTION, Signal
from askew.methods.series.steps import Steps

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
PRECEDENCE = {"flat": 4, "shift": 3, "drift": 2, "noise": 1}  # Which name a merged span takes, whatever the scores.
ONSET, CHANGE_WEIGHT = (
    3,
    4,
)  # Slots flagged at the start of a drift or a change in noise; score for each e-fold of evidence.
REBOUND = 0.35  # A step that undoes all but this share of the one before is its return.
RESTING = 0.5  # A series that holds one value for this share of its other slots rests there, and is not stuck.
LOCAL, LOCAL_DIVISOR = 127, 3  # Slots in the running median that sets the local level; at most a third of the series.
FEWEST_FOR_BULK, MOST_GROSS = 100, 0.1  # Slots that show a bulk; a greater share beyond it is the series' habit.
JUMP, DEPARTURE, DEPARTURE_SLOTS = 4.5, 3.0, 18  # Gross, in bulks. A departure's limit grows as the log of slots / 18.
LONGEST_GROSS, MOST_STEPS = 16, 12  # Slots on each side of a gross value; more steps than this are a switch at work.
DOMINANT_ONLY = CUT + 0.2  # Under this score, a stretch merely leads the others of its signal.
LEADING_SHARE, LEADERS = 0.7, 5  # Its errors must reach this share of the series' peak of this rank.
FAINT, SLIGHT_SHARE, CORE = CUT + 3, 0.05, 3  # A faint score; slight errors, of the greatest; slots beside a peak.
TOWER_SHARE = 0.5  # Errors of this share of the greatest tower too.
TOWERING, MOST_TOWERS, TOWERS_APART = 3.0, 2, 64  # Errors this strong, in so few places so far apart, are events.
FEWEST_BEATS, BEAT_SLACK, EVEN_SHARE = (
    20,
    0.2,
    0.6,
)  # A beat has so many intervals, mostly within this share of one length.
BEAT_WEIGHT = 0.05  # The errors of a series with a beat are mostly the beat, and count for this much.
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
    steps: Steps | None = None
    """For a running total or a price, the steps that were judged."""


def detect(values: Floats, calendar: list[float], cut: float = CUT, brief: bool = False) -> Trace:
    """Judge a series by its steps if it is a running total or wanders as a price does, and else by its values.

    A `brief` look, for one column of many, leaves out the search for odd shapes, which takes most of the time.
    """
    stuck = flats(values, cut)
    if (steps := Steps.of(values)) is None:
        return _detect(values, calendar, stuck, cut, brief)
    trace = _detect(steps.sizes, calendar, stuck, cut, brief)
    spans = [_without_rebound(span, steps.sizes - trace.band[0]) for span in trace.spans]
    band = np.where(np.isnan(steps.before), values, steps.reached(trace.band))
    return Trace(match_spans(trace.score, spans, cut), band, spans, trace.periods, steps)


def _without_rebound(span: Span, errors: Floats) -> Span:
    """One wrong value makes two odd steps, of which the second only comes back."""
    there, back = errors[span.first], errors[span.last]
    if span.signal != "flat" and span.last == span.first + 1 and abs(there + back) < REBOUND * abs(there):
        return span._replace(last=span.first, peak=span.first)
    return span


def _detect(values: Floats, calendar: list[float], stuck: list[Span], cut: float, brief: bool) -> Trace:
    """Spikes are found first and taken out, so that one spike is not also a rough stretch and an odd shape."""
    expectation = Expectation.of(values, calendar, dither=True)
    excess, band, gaps, rest = expectation.excess, expectation.local(), expectation.gaps, expectation.parts.rest.copy()
    trend, lasting = _lasting_changes(expectation, cut)
    level = rest - trend
    departure = (level - rolling.level(level, min(LOCAL, len(rest) // LOCAL_DIVISOR + 1))) / expectation.unrest
    energy = strength.of_errors(level, departure, gaps)
    rating = signals.rate(Signal("spike", 1, np.abs(excess)), cut=cut)
    spans = [
        Span(*_around(excess, at, BAND, LONGEST_SPIKE), at, rating.score[at], "spike") for at in rating.peaks.tolist()
    ]
    gross = _gross(expectation, departure, spans, cut)
    is_beat = _is_beat(gross)
    spans += stuck if is_beat else stuck + gross
    for span in spans:
        if span.signal in ("spike", "flat"):
            rest[span.slots] = rest[span.slots].clip(expectation.lower[span.slots], expectation.upper[span.slots])
    total = energy * (BEAT_WEIGHT if is_beat else 1.0)
    for span in stuck + lasting:
        total[span.slots] += strength.of_surprise(span.score, span.signal, span.window)
    rest -= trend
    spans, stretches, usual = spans + lasting, list[Span](), _Usual(expectation, rest, trend)
    if cut < CUT or not signals.is_plain_noise(rest):
        heavy_tailed = bool(np.count_nonzero(np.abs(excess) > WILD) > 2 + WILD_SHARE * np.count_nonzero(~gaps))
        for signal in _signals(usual, heavy_tailed, brief):
            rating = signals.rate(signal, _near_gaps(gaps, signal), heavy_tailed, cut)
            total += strength.of_surprise(rating.score, signal.name, signal.window)
            stretches += [
                _stretch(signal, at, rating.score[at], usual.deviation, usual.even) for at in rating.peaks.tolist()
            ]
    spans += _borne_out(stretches, energy, usual)
    spans = merge(spans + _towers(energy, departure, spans, cut))
    for span in spans:
        if span.signal not in ("spike", "drift", "noise"):
            wide = _before(expectation, rest + trend, span) if span.signal == "shift" else usual.band
            band[:, span.slots] = wide[:, span.slots]
    return _ranked(total, band, spans, expectation.parts.periods, cut)


class _Usual:
    """The slow level of a series, against which stretches are measured. `rest` has no spikes, season or trend."""

    def __init__(self, fit: Expectation, rest: Floats, trend: Floats) -> None:
        self.fit, self.rest, self.trend = fit, rest, trend

    @cached_property
    def slow(self) -> Floats:
        return slow_level(self.rest)

    @cached_property
    def even(self) -> Floats:
        """The rest, with any lasting change in its noise undone."""
        return self.slow + (self.rest - self.slow) / self.fit.unrest if self.fit.noise_change else self.rest

    @cached_property
    def spread(self) -> float:
        away = self.even - self.slow
        return MEAN_TO_SD * rolling.capped_mean(away, WINSOR * rolling.capped_mean(away, np.inf)) + TINY

    @cached_property
    def deviation(self) -> Floats:
        return (self.even - self.slow) / self.spread

    @cached_property
    def band(self) -> Floats:
        return self.fit.in_units(self.slow + self.trend, BAND * self.spread * self.fit.unrest)


def _signals(usual: _Usual, heavy_tailed: bool, brief: bool) -> Iterator[Signal]:
    fit, rest, slow, trend = usual.fit, usual.even, usual.slow, usual.trend
    whole, floor = rest + fit.parts.season, SEASON_FLOOR * float(np.abs(fit.parts.season).mean()) + RESOLUTION
    yield from signals.of_level("level", rest - slow, floor)
    if heavy_tailed:
        raw = fit.scale.back(whole + trend).clip(-1e150, 1e150)
        yield from signals.of_level("size", (raw - slow_level(raw)) / fit.scale.unit, floor)
    yield from signals.of_shift(rest, floor)
    whole = whole if fit.parts.periods else interpolate(whole, fit.gaps)
    yield from signals.of_texture(whole)
    if not brief:
        yield from signals.of_shape(whole)


def _lasting_changes(fit: Expectation, cut: float) -> tuple[Floats, list[Span]]:
    """The series' drift or smooth trend, and the onsets of a drift and of a change in noise."""
    rest = fit.parts.rest.clip(fit.lower - BAND * fit.noise, fit.upper + BAND * fit.noise)
    if drift := changes.drift(rest, float(fit.noise.mean())):
        trend = np.interp(np.arange(len(rest)), [drift.onset, drift.end], [0, drift.size])
    else:
        trend = changes.trend(rest)
    spans = []
    for name, change in (("drift", drift), ("noise", fit.noise_change)):
        if change and (score := CUT + CHANGE_WEIGHT * float(np.log(2 * change.strength))) > cut:
            first = change.onset + int(fit.gaps[change.onset :].argmin())
            spans.append(Span(first, min(first + ONSET, len(rest)) - 1, first, score, name, change.end - first + 1))
    return trend, spans


def _gross(fit: Expectation, departure: Floats, spikes: list[Span], cut: float) -> list[Span]:
    """Jumps and departures far beyond the bulk of the series. However many there are, they cannot hide each other."""
    if (count := len(departure)) < FEWEST_FOR_BULK:
        return []
    before = np.maximum(np.arange(-1, count - 1), 0)
    jumps = np.abs(fit.parts.rest - fit.parts.rest[before]) / np.maximum(fit.unrest, fit.unrest[before])
    least, unjudged = float((fit.noise / fit.unrest).min()), fit.gaps | fit.gaps[before]
    jumped = signals.beyond_bulk(jumps, unjudged, least, JUMP)
    departed = signals.beyond_bulk(np.abs(departure), fit.gaps, least, max(np.log(count / DEPARTURE_SLOTS), DEPARTURE))
    odd = np.flatnonzero(np.maximum(jumped, departed) > cut)
    if not 0 < len(odd) <= MOST_GROSS * count:
        return []
    taken, spans, steps = np.zeros(count, np.bool_), [], []
    for span in spikes:
        taken[span.slots] = True
    for at in odd.tolist():
        score = max(jumped[at], departed[at])
        # Of the two slots about a jump, the odd one is the further from the local level.
        peak = at - 1 if departed[at] <= cut and abs(departure[at - 1]) > abs(departure[at]) else at
        if taken[peak]:
            continue
        if departed[at] <= cut and abs(departure[peak]) < STRETCH_SHARE * jumps[at]:
            name = "shift" if _lasts(fit.parts.rest, at - 1, CONTEXT) else "level"
            steps.append(Span(at - 1, at, at, score, name, CONTEXT))
            continue
        first, last = _around(departure, peak, BAND * least, LONGEST_GROSS)
        taken[first : last + 1] = True
        spans.append(Span(first, last, peak, score, "spike" if last - first < LONGEST_SPIKE else "level"))
    return spans + steps if len(steps) <= MOST_STEPS else spans


def _is_beat(spans: list[Span]) -> bool:
    """Whether they come at nearly even intervals, as heartbeats do: a pattern, if too loose a one for a season."""
    intervals = np.diff([span.first for span in merge(spans)]) if len(spans) > FEWEST_BEATS else np.zeros(0)
    if len(intervals := intervals[intervals > LONGEST_GROSS]) < FEWEST_BEATS:
        return False
    return bool(np.mean(np.abs(intervals / np.median(intervals) - 1) < BEAT_SLACK) > EVEN_SHARE)


def _borne_out(stretches: list[Span], energy: Floats, usual: _Usual) -> list[Span]:
    """Weigh each stretch by its errors, against those of the series' leading events.

    One that only leads the others of its signal must have errors like theirs. One that is slight beside them, and is
    faint or made of ordinary values, flags only its core: it is told, but its many rows do not swamp the others.
    """
    if not stretches:
        return []
    leaders, kept = energy[rolling.peaks(energy, TOWERS_APART, LEADERS)], []
    for span in stretches:
        errors = energy[span.slots].max()
        if span.signal in ("level", "size") and span.score < DOMINANT_ONLY and errors < LEADING_SHARE * leaders[-1]:
            continue
        is_weak = span.score < FAINT or np.median(np.abs(usual.deviation[span.slots])) < BAND
        if is_weak and errors < SLIGHT_SHARE * leaders[0]:
            kept.append(span._replace(first=max(span.first, span.peak - CORE), last=min(span.last, span.peak + CORE)))
        else:
            kept.append(span)
    return kept


def _towers(energy: Floats, departure: Floats, known: list[Span], cut: float) -> list[Span]:
    """Errors that tower over the rest in one or two places are events, though no signal is surprised."""
    top, spans = energy.max(), list[Span]()
    if (score := CUT + float(np.log(top / TOWERING + TINY)) / strength.DAMPING) <= cut:
        return []
    peaks = rolling.peaks(energy, TOWERS_APART, MOST_TOWERS + 1)
    if len(peaks := peaks[energy[peaks] > TOWER_SHARE * top]) > MOST_TOWERS:
        return []
    for at in peaks.tolist():
        is_inside = TOWERS_APART <= at < len(energy) - TOWERS_APART  # A season is least sure at the ends.
        if is_inside and not any(span.first - TOWERS_APART <= at <= span.last + TOWERS_APART for span in known):
            peak = at - LONGEST_GROSS + int(np.abs(departure[at - LONGEST_GROSS : at + LONGEST_GROSS]).argmax())
            ends = _around(departure, peak, STRETCH_SHARE * abs(departure[peak]), LONGEST_GROSS)
            spans.append(Span(*ends, peak, score, "level"))
    return spans


def _ranked(total: Floats, band: Floats, spans: list[Span], periods: tuple[float, ...], cut: float) -> Trace:
    flagged = np.zeros(len(total), np.bool_)
    for span in spans:
        flagged[span.slots] = True
    score, ranked = strength.scores(total, flagged, cut), []
    for span in spans:
        top = span.first + int(score[span.slots].argmax())
        ranked.append(span._replace(peak=span.peak if span.signal == "flat" else top, score=float(score[top])))
    return Trace(match_spans(score, ranked, cut), band, ranked, periods)


def _near_gaps(gaps: Flags, signal: Signal) -> Flags | None:
    """An interpolated gap is too smooth, and its ends too sharp, to be judged by texture or shape."""
    if signal.name not in ("rough", "calm", "shape") or not gaps.any():
        return gaps if gaps.any() else None
    share = rolling.centred_means(gaps.astype(np.float64), signal.window + 2)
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


def flats(values: Floats, cut: float = CUT) -> list[Span]:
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
        is_at_rest = lengths[seen[starts] == seen[starts[at]]].sum() - lengths[at] > RESTING * (len(seen) - lengths[at])
        if score > CUT + FLAT_MARGIN and not is_at_rest and not (at == 0 and seen[0] == 0):
            first, last = int(present[starts[at]]), int(present[starts[at] + lengths[at] - 1])
            spans.append(Span(first, last, (first + last) // 2, CUT + FLAT_WEIGHT * float(np.log(score - CUT)), "flat"))
    return [span for span in spans if span.score > cut]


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
        named = max(before, span, key=lambda one: (PRECEDENCE.get(one.signal, 0), one.score))
        kinds = {before.signal, span.signal}
        if named.signal in PRECEDENCE and "spike" not in kinds and len(kinds) == 2:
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
