"""Catches pixels that come as bytes in one call and as other numbers in another.

uint8 is read as pixels over 255, so equal values of two types would be 255 times apart.
"""

from typing import Any, NamedTuple

import numpy as np

from dendsom_avalanche.errors import InputError

_ROWS = 64  # Enough to tell 1 from 255.


class PixelScale(NamedTuple):
    """The type of the samples that a model began with, and the largest of their first values."""

    is_bytes: bool
    peak: float

    @classmethod
    def of(cls, samples: Any) -> PixelScale:
        return cls(bool(samples.dtype == np.uint8), float(samples[:_ROWS].max()))

    def check(self, samples: Any) -> None:
        if (samples.dtype == np.uint8) == self.is_bytes:
            return
        new = self.of(samples)
        pixels, numbers = (self.peak, new.peak) if self.is_bytes else (new.peak, self.peak)
        # The numbers are not pixels over 255, or the bytes are flags of 0 and 1.
        if numbers > 2 or pixels == 1 == numbers:
            first = "uint8" if self.is_bytes else "numbers"
            raise InputError(
                f"the model learnt {first} up to {self.peak:g}, and X is {samples.dtype} up to "
                f"{new.peak:g}; only uint8 is divided by 255, so give both the same type"
            )
