"""The learning rate of a dynamic network, as a function of its quantization error or of time."""

import math
from dataclasses import dataclass

import numpy as np

from dendsom_avalanche.kernels.interface import Law

POWERS = {"linear": 1, "quadratic": 2, "inverse": -1, "constant": 0, "classic": 0}
"""The learning rate is the gain times this power of the median error."""

_CLASSIC_LAST_RADIUS = 0.1


@dataclass(frozen=True)
class LRRule:
    """The validated parameters of a learning rate law."""

    law: str
    min_rate: float
    max_rate: float
    radius: float
    """At `max_rate`. The neighbourhood function at grid distance g is exp(-(g / radius) ** 2)."""
    horizon: int

    def for_samples(self, gain: float, seen: int, count: int) -> Law:
        """Return the kernels' coefficients for the `count` samples after the first `seen`."""
        if self.law != "classic":
            widths = np.full(count, self.radius / self.max_rate / math.sqrt(2))
            return Law(np.full(count, gain), widths, POWERS[self.law], self.min_rate, self.max_rate)
        time = np.arange(seen + 1, seen + count + 1)
        early = time < self.horizon / 2
        rates = np.where(early, self.max_rate * (1 - time / self.horizon), self.min_rate)
        last_radius = _CLASSIC_LAST_RADIUS if self.radius else 0
        radii = np.where(early, self.radius * (1 - (time - 1) / self.horizon), last_radius)
        widths = np.divide(radii / math.sqrt(2), rates, out=np.zeros(count), where=rates > 0)
        return Law(rates, widths, 0, 0.0, 1.0)
