"""How far from its forecast the default method lets a value lie."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from askew import thresholds
from askew.kernels.runs import Runs, Statistics
from askew.methods.fences import Fence, FenceMethod
from askew.methods.protocol import Method

TAIL_MARGIN = 10  # The fences aim at this fraction of the false alarm rate, since a watched feed is checked often.
NARROWEST = 4.5  # In spreads, at the default rate. New errors run larger than the history's own, so no fence is closer.
LIGHT_TAIL, WIDER, ERRORS_PER_SPREAD = -0.1, 0.5, 100  # A short history cannot show a heavy tail: fences widen slowly.


@dataclass(frozen=True)
class TailFences(FenceMethod):
    """Fences as far out as the tail of the past errors reaches."""

    rate: float

    @property
    def cut(self) -> float:
        return 1.0

    def fence(self, runs: Statistics) -> Fence:
        assert isinstance(runs, Runs)
        columns = (np.abs(run[~np.isnan(run)]) for run in np.split(runs.values, runs.starts[1:-1]))
        tails = ((thresholds.from_tail(sizes, self.rate / TAIL_MARGIN, LIGHT_TAIL), len(sizes)) for sizes in columns)
        least = narrowest(self.rate)
        reach = np.array([np.clip(cut, least, least + WIDER + count / ERRORS_PER_SPREAD) for cut, count in tails])
        zero = np.zeros(len(reach))
        return Fence(zero, zero, zero, reach, -reach, reach, {})


def false_alarm_rate(method: Method) -> float:
    return float(getattr(method, "false_alarm_rate", thresholds.RATE))


def narrowest(rate: float) -> float:
    return NARROWEST * NormalDist().inv_cdf(rate / 2) / NormalDist().inv_cdf(thresholds.RATE / 2)
