"""Compilation, caching and threads, as a whole process sees them."""

import hashlib
import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core.errors import NumbaError

from dendsom_avalanche.kernels.cpu import jit

TRAIN = """
import numpy as np
from dendsom_avalanche import DendSOM
images = np.random.default_rng(0).integers(256, size=(500, 28, 28), dtype=np.uint8)
model = DendSOM(n_jobs=2, random_state=0).partial_fit(images)
from dendsom_avalanche.kernels.cpu.som import process_block
"""


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split() + ["warned"] * done.stderr.count("Compiling kernels")


def test_only_the_first_process_compiles_and_warns_and_none_imports_torch(tmp_path):
    code = (
        TRAIN + "import sys; print(len(process_block.stats.cache_misses), 'torch' in sys.modules)"
    )
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path)) == ["1", "False", "warned"]
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path)) == ["0", "False"]


def test_training_with_no_cache_folder_and_the_other_lookahead_gives_the_same_weights():
    """Either condition forces a compilation, so they share one.

    The lookahead depends on the processor, so the other tests see only one of its two values.
    """
    code = "from dendsom_avalanche.kernels.cpu import lanes; "
    code += "lanes.LOOKAHEAD = 9 - lanes.LOOKAHEAD" + TRAIN
    code += "import hashlib; digest = hashlib.sha256(model.weights_).hexdigest()\n"
    code += "print(process_block.stats.cache_path, model.clock_.samples, digest)"
    exec(TRAIN, here := {})
    expected = hashlib.sha256(here["model"].weights_).hexdigest()
    # This locator serves only IPython cells, so Numba finds no folder for the kernels.
    output = python(code, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator")
    assert output == ["None", "500", expected, "warned"]


def test_torch_keeps_its_threads_and_can_fork_loaders():
    code = "import torch; torch.set_num_threads(1)" + TRAIN
    code += "loader = torch.utils.data.DataLoader(range(3), num_workers=1)\n"
    code += "print(torch.get_num_threads(), len(list(loader)))"
    assert python(code)[:2] == ["1", "3"]


def test_numbas_private_option_still_turns_off_reference_counting():
    def allocate():
        return np.empty(1).size

    # Without reference counting, Numba cannot return a new array, not even from `np.empty`.
    with pytest.raises(NumbaError, match="Only accept returning of array passed into"):
        numba.njit(allocate, **jit._OPTIONS)()
    assert numba.njit(allocate, **jit._OPTIONS | {"_nrt": True})() == 1
