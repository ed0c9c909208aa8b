"""However a map is divided among a card's threads, it learns what the CPU's does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dendsom_avalanche import SOM, DendSOM, DynamicGNG, DynamicSOM
from dendsom_avalanche.kernels.cuda import maps, network, runtime
from dendsom_avalanche.kernels.cuda.partition import Partition, partition
from tests.emulator import cupy
from tests.kernels.test_cuda import GENTLE, IMAGES, on

GAS = {"insert_every": 2, "max_age": 4, "warm_up": 20, "per_unit": True, "random_state": 0}


@pytest.fixture(params=["emulated", pytest.param("real", marks=pytest.mark.gpu)])
def _card(request):
    if request.param == "emulated":
        request.getfixturevalue("emulated")


@pytest.fixture
def _h100(monkeypatch):
    limits = {"MultiProcessorCount": 132, "MaxSharedMemoryPerBlockOptin": 232_448}
    monkeypatch.setattr(runtime, "device_limit", lambda name: limits.get(name, 49_152))


def assert_learns_as_the_cpu(learner, samples):
    found, expected = (on(device, learner).partial_fit(samples) for device in ("cuda", "cpu"))
    assert_allclose(found.weights_, expected.weights_, atol=1e-5)
    assert_array_equal(found.predict(samples), expected.predict(samples))


@pytest.mark.usefixtures("_card")
@pytest.mark.parametrize("in_shared_memory", [False, True])
@pytest.mark.parametrize(("lanes", "block_units", "team"), [(1, 32, 1), (8, 4, 3), (32, 2, 6)])
@pytest.mark.parametrize(
    "learner",
    [
        DendSOM(patch_size=(4, 5), stride=1, **GENTLE | {"map_shape": (3, 4)}),
        DynamicSOM(map_shape=(3, 4), warm_up=20, random_state=0),
        DynamicGNG(n_units=11, **GAS),
    ],
)
def test_any_partition(monkeypatch, learner, lanes, block_units, team, in_shared_memory):
    def fixed(maps, units, inputs, max_threads):
        return Partition(lanes, block_units, team, inputs)

    monkeypatch.setattr(maps, "partition", fixed)
    monkeypatch.setattr(network, "partition", fixed)
    monkeypatch.setattr(Partition, "in_shared_memory", in_shared_memory)
    assert_learns_as_the_cpu(learner, IMAGES)


def test_a_card_without_warp_reductions(emulated, monkeypatch):
    monkeypatch.setattr(cupy, "ARCHITECTURE", 750)
    assert_learns_as_the_cpu(SOM(**GENTLE), IMAGES)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("learner", "shape"),
    [
        (SOM(**GENTLE | {"map_shape": 40}), (768,)),
        (SOM(**GENTLE | {"map_shape": 30, "metric": "euclidean"}), (12_000,)),
        (DendSOM(patch_size=16, stride=2, **GENTLE | {"map_shape": 20}), (32, 32)),
        (DynamicGNG(n_units=1500, **GAS), (300,)),
    ],
    ids=["a team", "global memory", "more teams than fit at once", "a gas"],
)
def test_large_maps(learner, shape):
    random = np.random.default_rng(0)
    centres = random.normal(size=(20, *shape))
    samples = centres[random.integers(20, size=600)] + random.normal(size=(600, *shape))
    found, expected = (on(device, learner).partial_fit(samples) for device in ("cuda", "cpu"))
    assert_allclose(found.weights_, expected.weights_, atol=1e-4)
    assert (found.predict(samples) == expected.predict(samples)).mean() > 0.999


@pytest.mark.usefixtures("_h100")
def test_every_unit_gets_threads_within_the_cards_limits():
    random = np.random.default_rng(0)
    sizes = np.exp(random.uniform(0, np.log([300, 60_000, 100_000]), (500, 3)))
    for count, units, inputs in sizes.astype(int).tolist():
        plan = partition(count, units, inputs, max_threads=512)
        assert plan.threads in range(32, 513, 32)
        assert (plan.team - 1) * plan.block_units < units <= plan.team * plan.block_units
        assert plan.shared_bytes <= 232_448
        launches = list(plan.launches(count))
        assert [number for launch in launches for number in launch] == list(range(count))
        assert plan.team == 1 or plan.team * len(launches[0]) <= 132


@pytest.mark.usefixtures("_h100")
def test_a_map_with_more_units_than_the_card_has_threads_is_refused():
    with pytest.raises(ValueError, match="67,585 units is beyond this GPU's limit of 67,584"):
        partition(1, 132 * 512 + 1, 3, max_threads=512)
