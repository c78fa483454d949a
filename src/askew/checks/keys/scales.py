"""Put a column on the scale where its levels are alike: logarithms where it is skewed."""

from typing import NamedTuple, Self

import numpy as np

from askew.arrays import Floats

LARGEST = 1e100  # Values are clipped here, so that their squares stay finite.
MOSTLY_POSITIVE = 0.85  # The share of nonzero values that must be positive for logarithms to be taken.
MAGNITUDES = 1e6  # Half will do where they range over this ratio, as those of different measures do.
SKEWED = 1.3  # The ratio of the 50-to-95% range to the 5-to-50% range from which they are taken.


class Scale(NamedTuple):
    is_log: bool
    shift: float
    """Added before the logarithm: 1 for counts that include 0."""
    step: float
    """The usual gap between distinct values. No level is known more finely."""

    @classmethod
    def of(cls, ordered: Floats) -> Self:
        """From some sorted values, not all alike."""
        gaps, positive = np.diff(ordered), ordered[ordered > 0]
        gaps = np.sort(gaps[gaps > 0])
        step = float(gaps[len(gaps) // 4])
        if len(positive) <= np.count_nonzero(ordered) / 2:
            return cls(False, 0.0, step)
        low, middle, high = positive[np.array([1, 10, 19]) * len(positive) // 20].tolist()
        is_positive = len(positive) > MOSTLY_POSITIVE * np.count_nonzero(ordered) or high > MAGNITUDES * low
        is_count = positive[0] == 1 == step and len(positive) < len(ordered)
        return cls(bool(is_positive and high - middle > SKEWED * (middle - low)), float(is_count), step)

    def apply(self, values: Floats) -> Floats:
        """Zeros and refunds among amounts have no logarithm. They become NaN, and are left to the other checks."""
        values = values.clip(-LARGEST, LARGEST)
        return np.log(np.where(values > -self.shift, values + self.shift, np.nan)) if self.is_log else values

    def undo(self, scaled: Floats) -> Floats:
        return np.maximum(np.exp(np.minimum(scaled, np.log(LARGEST))) - self.shift, 0) if self.is_log else scaled

    def step_at(self, scaled: Floats) -> Floats | float:
        """The size of a step on this scale."""
        return self.step / np.maximum(self.undo(scaled) + self.shift, self.step) if self.is_log else self.step
