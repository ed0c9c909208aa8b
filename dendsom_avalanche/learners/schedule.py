"""The decay of the learning rate and the radius, and its restarts."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Clock(NamedTuple):
    """The number of samples seen, and the schedule's time t, which a restart reduces."""

    samples: int = 0
    time: int = 0


@dataclass(frozen=True)
class Schedule:
    """The learning rate and radius decay as exp(-time / time_constant), with one step a sample.

    After every `period` samples, the time is divided by `expansion`, which raises both again.
    The period is the time that the learning rate first takes to fall to `critical_rate`.
    """

    learning_rate: float
    radius: float
    time_constant: float
    critical_rate: float
    expansion: float

    @property
    def period(self) -> int:
        return math.floor(self.time_constant * math.log(self.learning_rate / self.critical_rate))

    def advance(self, clock: Clock, count: int) -> tuple[np.ndarray, np.ndarray, Clock]:
        """Return the next `count` learning rates and radii, and the clock after them."""
        times = np.empty(count)
        samples, time = clock
        done = 0
        while done < count:
            to_restart = self.period - samples % self.period if self.expansion > 1 else count + 1
            run = min(to_restart, count - done)
            times[done : done + run] = np.arange(time, time + run)
            done, samples, time = done + run, samples + run, time + run
            if run == to_restart:
                time = math.floor((time - 1) / self.expansion) + 1
        decay = np.exp(-times / self.time_constant)
        return self.learning_rate * decay, self.radius * decay, Clock(samples, time)
