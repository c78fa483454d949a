"""The z-score."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from askew import wording
from askew.errors import require_number
from askew.kernels.runs import Runs
from askew.methods.fences import Fence, FenceMethod


@dataclass(frozen=True)
class ZScore(FenceMethod):
    """Flag values more than `threshold` sample standard deviations from the mean."""

    threshold: float = 3.0

    name = "zscore"

    def __post_init__(self) -> None:
        require_number("threshold", self.threshold)

    @property
    def cut(self) -> float:
        return float(self.threshold)

    def fence(self, runs: Runs) -> Fence:
        count, mean, deviation = runs.moments()
        reach, unit = self.threshold * deviation, np.where(deviation > 0, deviation, 1.0)
        return Fence(
            mean,
            mean,
            mean,
            unit,
            mean - reach,
            mean + reach,
            {"count": count, "mean": mean, "std": deviation},
        )

    def warnings(self, fences: Mapping[str, Fence]) -> list[str]:
        # Among n values no z-score exceeds (n - 1) / sqrt(n).
        needed = int(min((self.threshold / 2 + (self.threshold**2 / 4 + 1) ** 0.5) ** 2, 1e15)) + 1
        short = [name for name, fence in fences.items() if fence.statistics["count"].min() < needed]
        if not short:
            return []
        grouped = " in some groups" if len(fences[short[0]].low) > 1 else ""
        return [
            f"Too few rows{grouped} in {wording.listed(short)}: no z-score can pass {self.threshold:g} with fewer "
            f"than {needed:,} values, however wild one is. Use the mad method, or the default."
        ]
