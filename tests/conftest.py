from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of golden vectors and data sets that lies beside the checkout."""
    if not (SHARED / "golden").is_dir():
        pytest.skip("needs the golden vectors and data in ../shared")
    return SHARED
