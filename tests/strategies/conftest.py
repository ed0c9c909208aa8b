import numpy as np
import pytest

from dendsom_avalanche.data.split import split


@pytest.fixture
def stream_of(digits):
    return lambda scenario: split(digits, scenario, np.random.default_rng(0), tasks=5)
