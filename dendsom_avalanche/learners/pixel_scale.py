"""Detects pixels that are uint8 in one call and unscaled values of another type in the next.

Only uint8 is divided by 255, so equal values of two types would differ by that factor.
"""

from typing import NamedTuple, Self

import numpy as np

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.learners.type_aliases import Matrix

_ROWS_CHECKED = 64  # Enough to tell 1 from 255.


class PixelScale(NamedTuple):
    """Whether a model's first samples were uint8, and their largest value."""

    is_uint8: bool
    maximum: float

    @classmethod
    def from_samples(cls, samples: Matrix) -> Self:
        return cls(bool(samples.dtype == np.uint8), float(samples[:_ROWS_CHECKED].max()))

    def check(self, samples: Matrix) -> None:
        if (samples.dtype == np.uint8) == self.is_uint8:
            return
        new = self.from_samples(samples)
        uint8, other = (self, new) if self.is_uint8 else (new, self)
        # The other type is not scaled to [0, 1], or both hold binary features.
        if other.maximum > 2 or uint8.maximum == 1 == other.maximum:
            first = "uint8" if self.is_uint8 else "numbers"
            raise InputError(
                f"the model was trained on {first} up to {self.maximum:g}, and X is "
                f"{samples.dtype} up to {new.maximum:g}; only uint8 is divided by 255, "
                "so give both the same type"
            )
