"""Each column by itself: its centre and unit, a curve that removes its skew, and its two tails."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from askew import thresholds
from askew.arrays import Flags, Floats, Ints, expect
from askew.kernels import curves, threads
from askew.kernels.quantiles import of_sorted
from askew.kernels.surprise import audit_tails, surprise

FAR = 1e100
SHAPE = 0.05  # Real columns have tails a little heavier than exponential.
GAP = 2.0  # In spreads. Values beyond a gap this wide are no part of the tail.
POOLED = 200
DEPTH = 0.008  # The tail is fitted up to this share from the end. Deeper is quieter, but more errors can fatten it.
NARROWEST = 0.15  # The least scale of a tail, in spreads: a column's range can always grow a little.
SKEWED = 1.35  # The ratio of the 50-to-90% range to the 10-to-50% range from which a column is transformed.


@dataclass(frozen=True)
class Margins:
    """Arrays have one row for each column. Scaled values are (value - centre) / unit; transformed ones lose skew."""

    centre: Floats
    unit: Floats
    step: Floats
    """The least scaled difference that means anything: the usual gap between distinct values, or more where most
    values are one value, since no prediction can then say when the others will occur."""
    origin: Floats
    softness: Floats
    """Transformed values are asinh((scaled - origin) / softness), rescaled. 0 leaves the column as it is."""
    tails: Floats

    @classmethod
    def fit(cls, values: Floats, scales: Floats | None = None, whole: Collection[int] = ()) -> "Margins":
        """`scales` are each column's centre and unit, if those are settled.

        The columns in `whole` have a known second population, which their tails must take in.
        """

        def fit_column(at: int) -> tuple[list[float], Floats]:
            ordered = np.sort(values[at])
            ordered = ordered[: np.searchsorted(ordered, np.nan)]
            centre, unit = _scale(ordered) if scales is None else scales[at]
            with np.errstate(over="ignore"):
                shape, tails = _shape(((ordered - centre) / unit).clip(-FAR, FAR), np.inf if at in whole else GAP)
            return [centre, unit, *shape], tails

        rows = threads.each(fit_column, range(len(values)), len(values) * (values.shape[1] - 8_000) * 4)
        numbers, tails = (np.array(part) for part in zip(*rows, strict=True))
        centre, unit, step, origin, softness = numbers.T[:, :, None]
        return cls(centre, unit, step, origin, softness, tails)

    def scale(self, values: Floats) -> Floats:
        return curves.scaled(values, self.centre, self.unit, FAR)

    @cached_property
    def curve(self) -> Ints:
        """Each column's position among the curved ones, or -1."""
        curved = self.softness[:, 0] > 0
        return np.where(curved, np.cumsum(curved) - 1, -1)

    def transform(self, scaled: Floats) -> tuple[Floats, Floats]:
        """The transformed values, and for the curved columns how fast those change with the scaled ones."""
        if not len(curved := np.flatnonzero(self.softness > 0)):
            return scaled, scaled[:0]
        transformed, skewed = scaled.copy(), scaled[curved]
        origin, softness = self.origin[curved], self.softness[curved]
        transformed[curved] = _curve(skewed, origin, softness)
        skewed[np.isnan(skewed)] = 0.0
        return transformed, np.sqrt((origin**2 + softness**2) / ((skewed - origin) ** 2 + softness**2))

    def audit(self, columns: int) -> None:
        for array in (self.centre, self.step, self.origin, self.softness):
            expect(array, columns, 1)
        expect(self.unit, columns, 1, positive=True)
        audit_tails(self.tails, columns)

    def inverse_transform(self, transformed: Floats, column: Ints, curved: Flags | bool) -> Floats:
        """Scaled values, each from its own column. Those that are not `curved` are scaled already."""
        origin, softness = self.origin[column, 0], self.softness[column, 0]
        curved, softness = curved & (softness > 0), np.where(softness > 0, softness, 1.0)
        angle = (transformed / np.hypot(origin, softness) + np.arcsinh(-origin / softness)).clip(-200, 200)
        return np.where(curved, origin + softness * np.sinh(angle), transformed)

    def to_units(self, transformed: Floats, column: Ints, curved: Flags | bool) -> Floats:
        """The same, and on to the user's units."""
        with np.errstate(over="ignore"):
            return np.asarray(
                self.centre[column, 0] + self.unit[column, 0] * self.inverse_transform(transformed, column, curved)
            )

    def surprise(self, transformed: Floats) -> Floats:
        return surprise(transformed, self.tails)


def _curve(scaled: Floats, origin: Floats | float, softness: Floats | float) -> Floats:
    """Like a logarithm from `origin`, but defined everywhere, and with value 0 and slope 1 at the centre."""
    return np.asarray(
        (curves.asinh((scaled - origin) / softness) - curves.asinh(np.divide(-origin, softness)))
        * np.hypot(origin, softness)
    )


def _scale(ordered: Floats) -> tuple[float, float]:
    """The median, and the median distance of the other values from it, scaled to match a standard deviation."""
    centre = float(ordered[len(ordered) // 2]) if len(ordered) else 0.0
    away = np.sort(np.abs(ordered[ordered != centre] / 2 - centre / 2))
    return centre, float(away[(len(away) - 1) // 2].clip(1e-300, 1e307)) * 2.96 if len(away) else max(
        abs(centre), 1.0
    ) * 1e-9


def _shape(scaled: Floats, gap: float) -> tuple[list[float], Floats]:
    """The step, origin and softness of sorted scaled values, and their tails."""
    if not len(scaled):
        return [0.0, 0.0, 0.0], np.array([[0, np.inf, 0, 1, 0]] * 2)
    gaps = np.diff(scaled)
    gaps = np.sort(gaps[gaps > 0])
    step = float(gaps[(len(gaps) - 1) // 2]) if len(gaps) else 0.0
    origin, softness = _skew(scaled, step)
    step = max(step, 2 * float(np.mean(scaled == 0)) - 1)
    transformed = _curve(scaled, origin, softness) if softness else scaled
    untied = _untie(transformed)
    tails = np.array([_tail(transformed[::-1], untied[::-1], gap), _tail(-transformed, -untied, gap)])
    # Few values say little about either side, so sides that look alike pool what they say. Their spacings
    # come from the shoulders, which are wider than the light tails of such a column.
    if (
        len(scaled) < POOLED
        and not softness
        and np.mean(scaled == 0) < 0.25
        and tails[:, 3].max() < 2.5 * tails[:, 3].min()
    ):
        tails[:, 3], tails[:, 4] = 0.85 * np.minimum(tails[:, 3], tails[:, 3].mean()), 0.0
    return [step, origin, softness], tails


def _skew(scaled: Floats, step: float) -> tuple[float, float]:
    """The origin of the three-parameter lognormal that has the same 10%, 50% and 90% quantiles."""
    if len(scaled) < 20:
        return 0.0, 0.0
    lowest, low, middle, high, highest = of_sorted(
        scaled, 0, len(scaled), np.array([0.01, 0.1, 0.5, 0.9, 0.99])
    ).tolist()
    if low == high:
        low, high = lowest, highest
    sign = 1.0 if high - middle > middle - low else -1.0
    long, short, end = (
        (high - middle, middle - low, middle - lowest) if sign > 0 else (middle - low, high - middle, highest - middle)
    )
    if long <= (short + step) * (SKEWED + 2 / len(scaled) ** 0.5):
        return 0.0, 0.0
    back = max(short * long / (long - short), end)
    return middle - sign * back, max(back - short, 0.1 * (short or 1.0), step, 1e-9)


def _untie(ordered: Floats) -> Floats:
    """Spread each run of ties evenly over the interval that was rounded to it."""
    first = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    if len(first) in (1, len(ordered)):
        return ordered
    counts, gaps = np.diff(np.append(first, len(ordered))), np.diff(ordered[first])
    width = np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1]))
    place = (np.arange(len(ordered)) - np.repeat(first, counts) + 0.5) / np.repeat(counts, counts) - 0.5
    return np.asarray(ordered + place * np.repeat(width, counts))


def _tail(falling: Floats, untied: Floats, gap: float) -> list[float]:
    """One side's tail, as `surprise` takes it. Where most values are one value, only the others say how far it runs."""
    above = int(np.searchsorted(-falling, 0.0))
    if above == 0:
        beside = -float(falling[falling < 0][0]) if falling[-1] < 0 else 1.0
        return [0.0, 0.0, 1.0, max(min(beside, 1.0) / 2, 0.1), 0.0]
    crowded = above < 0.22 * len(falling)
    count = above if crowded else len(falling)
    if count < 8:
        nearest = float(falling[above - 1]) if crowded else 1.0
        return [0.0, nearest, 1.5, nearest * 2, 0.1]
    tail = thresholds.robust_tail(untied[:count], 1e-5, SHAPE, DEPTH, gap=gap)
    tail = tail._replace(share=tail.share * count / len(falling), scale=max(tail.scale, NARROWEST))
    # A value that many rows share is ordinary, unless it is far from the rest.
    repeats = max(8, len(falling) // 250)
    common = np.flatnonzero((falling[:-repeats] == falling[repeats:]) & (falling[repeats:] < tail.start + 4))
    if len(common) and falling[common[0]] > tail.start:
        tail = tail._replace(
            start=float(falling[common[0]]), share=min(tail.share, (common[0] + repeats) / len(falling))
        )
    return tail.for_surprise(0.0)
