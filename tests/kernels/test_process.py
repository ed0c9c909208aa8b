"""What the kernels do to, and need from, the process around them."""

import os
import subprocess
import sys

TRAIN = """
import numpy as np
from dendsom_avalanche import DendSOM
images = np.random.default_rng(0).integers(256, size=(500, 28, 28), dtype=np.uint8)
model = DendSOM(n_jobs=2, random_state=0).partial_fit(images)
from dendsom_avalanche.kernels.cpu.som import present
"""


def python(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split() + ["told"] * done.stderr.count("Compiling kernels")


def test_the_first_process_says_why_it_waits_and_a_second_compiles_nothing_and_loads_no_torch(
    tmp_path,
):
    code = TRAIN + "import sys; print(len(present.stats.cache_misses), 'torch' in sys.modules)"
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path)) == ["1", "False", "told"]
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path)) == ["0", "False"]


def test_looking_ahead_by_the_other_number_of_patches_changes_no_bit(tmp_path):
    """The number follows from the processor, so the other tests see only one of the two."""
    code = TRAIN + "import hashlib; print(hashlib.sha256(model.weights_).hexdigest())"
    other = "from dendsom_avalanche.kernels.cpu import lanes; lanes.SEVERAL = 9 - lanes.SEVERAL"
    assert python(other + code, NUMBA_CACHE_DIR=str(tmp_path))[0] == python(code)[0]


def test_training_works_with_nowhere_to_cache():
    code = "from numba.core.caching import CacheImpl; CacheImpl._locator_classes = []" + TRAIN
    code += "print(present.stats.cache_path, model.clock_.samples)"
    assert python(code) == ["None", "500", "told"]


def test_torch_keeps_its_threads_and_can_fork_loaders():
    code = "import torch; torch.set_num_threads(1)" + TRAIN
    code += "loader = torch.utils.data.DataLoader(range(3), num_workers=1)\n"
    code += "print(torch.get_num_threads(), len(list(loader)))"
    assert python(code)[:2] == ["1", "3"]
