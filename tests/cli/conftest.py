import shutil
from pathlib import Path

import pytest


@pytest.fixture
def fated(dendsom):
    """A command whose runs from the fourth on wait while there is a file named gate."""
    shutil.copy(Path(__file__).with_name("fated.py"), dendsom.folder)
    return "run --method fated.py --scenario regular"


@pytest.fixture
def fates(dendsom, fated):
    """A command with a run for each way to end, and what its record should say."""
    causes = {
        "raises": "ZeroDivisionError",
        "exits": "SystemExit: 3",
        "vanishes": "it crashed its worker (EXIT(7))",
        "segfaults": "it crashed its worker (SIGSEGV)",
        "is-killed": "its worker was killed (SIGKILL), most likely for lack of memory",
        "forks": "it crashed its worker (SIGABRT)",
        "overeats": "MemoryError: Unable to allocate 8.00 PiB",
        "hangs": "it passed the timeout of 4 s",
        "fine": None,
    }
    suite = f"[[methods]]\nname = 'fated.py'\ngrid.fate = {list(causes)}"
    (dendsom.folder / "fates.toml").write_text(suite)
    return "run fates.toml --scenario regular --timeout 4", causes
