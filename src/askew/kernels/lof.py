"""The local outlier factor (Breunig, Kriegel, Ng and Sander 2000), from lists of neighbours."""

from typing import NamedTuple

import numpy as np

from askew.arrays import Floats
from askew.kernels.neighbours import Nearest


class Densities(NamedTuple):
    radius: Floats
    """Each fitted row's distance to its last neighbour."""
    density: Floats
    floor: float
    """Added to every mean reach, so that copies of a row have a finite density."""

    @classmethod
    def of(cls, nearest: Nearest, floor: float) -> "Densities":
        draft = cls(nearest.distance[:, -1].copy(), np.empty(0), floor)
        return draft._replace(density=1 / draft._reach(nearest))

    def _reach(self, nearest: Nearest) -> Floats:
        reach = self.radius.take(nearest.row)
        mean: Floats = np.maximum(reach, nearest.distance, out=reach).mean(axis=1)
        return mean + self.floor

    def factor(self, nearest: Nearest) -> Floats:
        """The neighbours' density over the row's own."""
        return np.asarray(self.density.take(nearest.row).mean(axis=1) * self._reach(nearest))
