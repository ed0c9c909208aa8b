"""What is particular to the CUDA back end. The `device` fixture puts it through all the rest."""

import pickle
import shutil
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from dendsom_avalanche import RSOM, SOM, DendSOM, DynamicCompetitive, DynamicGNG, PMIClassifier
from dendsom_avalanche.experiments import clustering
from dendsom_avalanche.kernels import devices, training_together
from dendsom_avalanche.kernels.cpu import codebook
from dendsom_avalanche.kernels.cuda import patches, runtime, self_test
from dendsom_avalanche.kernels.cuda.self_test import first_difference
from dendsom_avalanche.runner.attempt import Failure
from tests.factories import run_here

IMAGES = np.random.default_rng(0).integers(256, size=(90, 2, 6, 5), dtype=np.uint8)
LABELS = np.arange(90) % 3
GENTLE = {"map_shape": (5, 8), "learning_rate": 0.2, "radius": 1, "epochs": 1, "random_state": 0}
LEARNERS = [
    SOM(**GENTLE),
    DendSOM(patch_size=3, stride=2, **GENTLE),
    RSOM(patch_size=3, stride=2, **GENTLE),
    DynamicCompetitive(n_units=70, warm_up=20, random_state=0),
    DynamicGNG(n_units=40, insert_every=2, max_age=4, warm_up=20, epochs=2, random_state=0),
]


def on(device, learner):
    return clone(learner).set_params(device=device)


@pytest.fixture(params=["emulated", pytest.param("real", marks=pytest.mark.gpu)])
def to_gpu(request):
    """Makes the device "cuda" work, and puts an array there as another library would."""
    if request.param == "emulated":
        return request.getfixturevalue("emulated").ndarray
    import torch

    return lambda array: torch.from_numpy(array.copy()).cuda()


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("file", ["patches.cu", "som.cu", "dynamic.cu"])
def test_nvrtc_compiles_every_kernel(file, architecture):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc", reason="NVRTC comes with torch's CUDA build")
    from_cupy = "-ftz=true", "--device-as-default-execution-space", f"-arch={architecture}"
    options = [option.encode() for option in (*runtime.compiler_options(), *from_cupy)]
    _, program = nvrtc.nvrtcCreateProgram((runtime.SOURCES / file).read_bytes(), b"a.cu", 0, [], [])
    [status] = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert (status, log.strip(b"\0").decode()) == (nvrtc.nvrtcResult.NVRTC_SUCCESS, "")
    assert nvrtc.nvrtcGetCUBINSize(program)[1] > 0


@pytest.mark.parametrize("form", [lambda x: x, lambda x: x / 255, lambda x: x / 255 + 500])
@pytest.mark.parametrize("learner", LEARNERS[1::3])
def test_strided_arrays_on_the_card_equal_host_arrays(to_gpu, learner, form, monkeypatch):
    monkeypatch.setattr(patches, "_BLOCK_ENTRIES", 2000)
    images, tasks = form(IMAGES), LABELS % 2
    strided = to_gpu(np.repeat(images, 2, axis=3))[..., ::2]
    model = PMIClassifier(on("cuda", learner))
    expected = model.fit(images, LABELS, tasks).pmi(images, tasks)
    model.fit(strided, to_gpu(LABELS), to_gpu(tasks))
    assert_array_equal(model.pmi(strided, to_gpu(tasks)), expected)


def test_bad_arrays_on_the_card_are_named(to_gpu):
    with pytest.raises(ValueError, match="NaN"):
        SOM(device="cuda").partial_fit(to_gpu(np.float32([[1, np.nan]])))
    with pytest.raises(ValueError, match="Expected 2D array"):
        SOM(device="cuda").partial_fit(to_gpu(np.float32([1, 2])))


@pytest.mark.parametrize("route", [("cuda", "cpu"), ("cpu", "cuda")])
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_model_moves_between_devices_in_mid_stream(to_gpu, learner, route):
    expected = on("cpu", learner).partial_fit(IMAGES)
    model = on(route[0], learner).partial_fit(to_gpu(IMAGES[:45]))
    for moved in (pickle.loads(pickle.dumps(model)), model):
        moved.set_params(device=route[1]).partial_fit(IMAGES[45:])
        assert_allclose(moved.weights_, expected.weights_, atol=1e-5)
        assert_array_equal(moved.predict(IMAGES), expected.predict(IMAGES))


def test_a_model_from_the_card_loads_where_there_is_none(emulated, monkeypatch):
    model = PMIClassifier(on("cuda", LEARNERS[1])).partial_fit(IMAGES, LABELS)
    saved, expected = pickle.dumps(model), model.predict(IMAGES)
    monkeypatch.setitem(sys.modules, "cupy", None)
    devices.why_no_cupy.cache_clear()
    loaded = pickle.loads(saved)
    with pytest.raises(ValueError, match="pip install cupy-cuda13x"):
        loaded.predict(IMAGES)
    assert_array_equal(loaded.set_params(quantizer__device="auto").predict(IMAGES), expected)


def test_auto_passes_over_a_card_on_which_nothing_compiles(emulated, monkeypatch):
    monkeypatch.setattr(emulated, "arange", lambda _: 1 / 0)
    assert devices.resolve_device("auto") == "cpu"
    assert "CuPy does not work" in devices.why_no_gpu()


def test_all_maps_take_one_launch_and_samples_are_read_in_place(emulated):
    on("cuda", LEARNERS[1]).partial_fit(emulated.ndarray(IMAGES))
    assert [launch[:2] for launch in emulated.launches[1:]] == [("present", (4, 1))]
    assert not {IMAGES.shape, (90, 60)} & set(emulated.uploads)


def test_a_map_goes_into_shared_memory_only_if_the_card_has_room(emulated):
    for side in (8, 9):
        SOM(map_shape=side, device="cuda").partial_fit(IMAGES)
    shared = [size for name, _, size in emulated.launches if name == "present"]
    assert shared == [runtime.REDUCTION_BYTES + 64 * 60 * 4, runtime.REDUCTION_BYTES]


def test_an_array_on_another_card_is_refused(emulated):
    with pytest.raises(ValueError, match="on GPU 1, but CuPy is using GPU 0"):
        SOM(device="cuda").partial_fit(emulated.ndarray(IMAGES, gpu=1))


def test_networks_trained_together_equal_those_trained_alone(to_gpu):
    learners = [*LEARNERS[3:], clone(LEARNERS[3]).set_params(n_units=3, window=60)]
    together = [on("cuda", learner) for learner in learners]
    with training_together("cuda"):
        for model in together:
            model.partial_fit(IMAGES[:50]).partial_fit(to_gpu(IMAGES[50:]))
    for model, learner in zip(together, learners, strict=True):
        assert_array_equal(model.weights_, on("cuda", learner).partial_fit(IMAGES).weights_)


def sweep(device, gains=(0.01, 0.02, 0.03)):
    methods = [{"name": "dynamic-gng", "grid": {"gain": list(gains)}}, "k-means"]
    suite = {
        "scenarios": "regular",
        "protocol": {"epochs": 1},
        "methods": methods,
        "device": device,
    }
    return run_here(**suite)


def test_a_sweep_shares_a_launch_and_records_the_device_that_ran(emulated):
    on_gpu, on_host = sweep("auto"), sweep("cpu")
    assert [run.device for run, _ in on_gpu] == ["cuda", "cuda", "cuda", "cpu"]
    assert [grid for name, grid, _ in emulated.launches if name == "train"][-1] == (3,)
    for (_, found), (_, expected) in zip(on_gpu, on_host, strict=True):
        assert found.scores == pytest.approx(expected.scores, rel=1e-4)


def test_a_run_of_a_sweep_fails_alone(emulated, monkeypatch):
    fit = DynamicGNG.partial_fit
    monkeypatch.setattr(
        DynamicGNG, "partial_fit", lambda self, X: 1 / (self.gain - 0.02) and fit(self, X)
    )
    assert [isinstance(end, Failure) for _, end in sweep("cuda")] == [False, True, False, False]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("= candidate;\n    __syncthreads();", "= candidate;"),
        ("round++ % 2 * WARP", "0"),
        ("step, lane, WARP);\n    __syncwarp();", "step, lane, WARP);"),
    ],
    ids=["no block barrier", "one buffer", "no warp barrier"],
)
def test_the_emulator_catches_a_planted_race(emulated, monkeypatch, tmp_path, right, wrong):
    plant(monkeypatch, tmp_path, "codebook.cuh", right, wrong)
    learner = clone(LEARNERS[1]).set_params(radius=0)
    found, expected = (
        on(device, learner).partial_fit(IMAGES).weights_ for device in ("cuda", "cpu")
    )
    assert not np.allclose(found, expected, atol=1e-5)


def plant(monkeypatch, folder, name, right, wrong):
    file = shutil.copytree(runtime.SOURCES, folder / "cuda") / name
    assert right in file.read_text()
    file.write_text(file.read_text().replace(right, wrong))
    monkeypatch.setattr(runtime, "SOURCES", file.parent)


def test_a_sound_card_passes_its_self_test_which_runs_every_kernel_once(emulated, monkeypatch):
    monkeypatch.setattr(self_test, "first_difference", first_difference)
    assert devices.resolve_device("auto") == "cuda"
    launched = [name for name, *_ in emulated.launches]
    assert set(launched) == {"list_patches", "present", "train", "search"}
    assert devices.resolve_device("cuda") == "cuda"
    assert len(emulated.launches) == len(launched)


@pytest.mark.parametrize(
    ("name", "right", "wrong", "where"),
    [
        ("patches.cu", "/ 255.0f", "/ 256.0f", "cosine maps"),
        ("codebook.cuh", "= candidate;\n    __syncthreads();", "= candidate;", "cosine maps"),
        ("dynamic.cu", "gas.errors[worst] *= gas.split_factor;", "", "a gas"),
    ],
)
def test_a_card_that_differs_is_passed_over_or_refused(
    emulated, monkeypatch, tmp_path, name, right, wrong, where
):
    monkeypatch.setattr(self_test, "first_difference", first_difference)
    plant(monkeypatch, tmp_path, name, right, wrong)
    reason = f"GPU 0 differs from the CPU in the .* of {where}"
    with pytest.warns(RuntimeWarning, match=f"Using the CPU: {reason}"):
        assert devices.resolve_device("auto") == "cpu"
    with pytest.raises(ValueError, match=reason):
        SOM(device="cuda").fit(IMAGES)
    with pytest.raises(ValueError, match=reason):
        sweep("cuda")
    assert {run.device for run, _ in sweep("auto", gains=[0.01])} == {"cpu"}


def test_the_self_test_has_no_tie_that_a_cards_rounding_could_turn(monkeypatch):
    pack, random = codebook.pack, np.random.default_rng(0)
    expected = list(self_test._results(on_gpu=False))

    def pack_roughly(weights, *arguments, **options):
        return pack(
            weights * random.uniform(1 - 1e-6, 1 + 1e-6, weights.shape), *arguments, **options
        )

    monkeypatch.setattr(codebook, "pack", pack_roughly)
    for _ in range(20):
        for (_, found), (_, values) in zip(self_test._results(False), expected, strict=True):
            assert_allclose(found, values, atol=2e-5)


def test_a_sweep_holds_a_bounded_piece_of_its_stream_on_the_card(emulated, monkeypatch):
    whole = sweep("cuda")
    monkeypatch.setattr(clustering, "_MAX_GPU_VALUES", 3 * 65 * 500)
    pieces = sweep("cuda")
    assert [end.scores for _, end in pieces] == [end.scores for _, end in whole]
    trained = [grid for name, grid, _ in emulated.launches if name == "train"]
    assert trained[-5:] == [(3,)] * 5  # One launch before, and now 1,797 samples in four.
