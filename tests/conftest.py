from pathlib import Path

import pytest

from dendsom_avalanche.data.public import load_digits
from tests.command import Command

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of golden vectors and data sets that lies beside the checkout."""
    if not (SHARED / "golden").is_dir():
        pytest.skip("needs the golden vectors and data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def digits():
    return load_digits(Path())


@pytest.fixture
def dendsom(tmp_path):
    return Command(tmp_path)
