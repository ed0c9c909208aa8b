import shutil
from pathlib import Path

import pytest


@pytest.fixture
def faulty(dendsom):
    """A command whose runs from the fourth on wait while there is a file named gate."""
    shutil.copy(Path(__file__).with_name("faulty.py"), dendsom.folder)
    return "run --method faulty.py --scenario regular"


@pytest.fixture
def faults(dendsom, faulty):
    """A command with a run for each fault, and the error that its record should have."""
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
    suite = f"[[methods]]\nname = 'faulty.py'\ngrid.fault = {list(causes)}"
    (dendsom.folder / "faults.toml").write_text(suite)
    return "run faults.toml --scenario regular --timeout 4", causes
