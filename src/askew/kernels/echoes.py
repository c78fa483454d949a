"""The lags at which an autocorrelation peaks."""

import numpy as np

from askew.arrays import Floats
from askew.kernels.jit import helper, kernel


@kernel
def first_peak(acf: Floats, chance: float, prominence: float, share: float) -> int:
    """The first peak that rises by this share of the highest rise; 0 if none rises by `prominence`.

    A peak lies above `chance`. Its rise is counted from the lowest point before it, and is at most twice its height.
    """
    wanted, highest = np.inf, 0.0
    for _ in range(2):  # The first pass only finds the highest rise.
        lowest = acf[0]
        for lag in range(1, len(acf) - 1):
            lowest = min(lowest, acf[lag])
            if acf[lag] > max(acf[lag - 1], chance) and acf[lag] >= acf[lag + 1]:
                rise = min(acf[lag] - lowest, 2 * acf[lag])
                highest = max(highest, rise)
                if rise >= wanted:
                    return lag
        if highest > prominence:
            wanted = share * highest
    return 0


@helper
def _unbiased(acf: Floats, lag: int, count: int) -> float:
    return float(acf[lag] / (1 - lag / count))


@kernel
def refined(acf: Floats, lag: int, count: int) -> float:
    """The period of a peak in a series of `count` values. It need not be whole: its multiples fix it finely."""
    period = float(lag)
    for multiple in (1, 2, 4, 8, 16):
        centre, slack = int(np.rint(period * multiple)), max(1, min(lag // 4, 2 + lag // 20)) if multiple > 1 else 0
        if centre + slack + 1 >= len(acf):
            break
        top = centre - slack
        for other in range(top + 1, centre + slack + 1):
            if _unbiased(acf, other, count) > _unbiased(acf, top, count):
                top = other
        before, at, after = _unbiased(acf, top - 1, count), _unbiased(acf, top, count), _unbiased(acf, top + 1, count)
        # The vertex of the parabola through the peak and its neighbours.
        between = (after - before) / (2 * (2 * at - before - after)) if at > max(before, after) else 0.0
        period = (top + between) / multiple
    return period
