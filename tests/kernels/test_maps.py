"""Every back end's maps, against the NumPy reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse

from dendsom_avalanche.kernels import Fields, Layout, create_maps
from dendsom_avalanche.kernels.cpu import listing
from dendsom_avalanche.kernels.cpu import maps as cpu_maps
from tests import reference

GEOMETRIES = [
    (Fields((1, 9, 7), (4, 3), (2, 1)), (11, 7)),
    (Fields((1, 7, 9), (3, 4), (1, 2)), (7, 11)),
    (Fields((3, 6, 5), (3, 2), (3, 3)), (1, 5)),
    (Fields((2, 3, 70), (2, 67), (1, 3)), (5, 1)),
    (Fields.whole(131), (13, 15)),
    (Fields.whole(3), (1, 1)),
    (Fields.whole(40), (3, 11)),  # The second of two threads owns a single unit.
]


@pytest.fixture
def _eager_threads(monkeypatch):
    monkeypatch.setattr("dendsom_avalanche.kernels.cpu.threads._PRODUCTS_PER_THREAD", 1)
    monkeypatch.setattr(cpu_maps, "_MIN_WEIGHTS_PER_WORKER", 1)


def problem(layout, count, density=0.4):
    """Signed samples with zeros and some all-zero rows, and a schedule that decays to 0."""
    random = np.random.default_rng(0)
    shape = count, np.prod(layout.fields.image)
    samples = (random.normal(size=shape) * (random.random(shape) < density)).astype(np.float32)
    samples[::7] = 0
    weights = random.random((layout.maps, layout.units, layout.fields.inputs), np.float32)
    return weights, samples, np.geomspace(0.95, 1e-9, count), np.geomspace(6, 1e-3, count)


def patches_of(samples, fields):
    return reference.cut_patches(samples.reshape(-1, *fields.image), fields.patch, fields.stride)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("fields", "map_shape"), GEOMETRIES)
def test_training_and_search_match_the_reference(device, fields, map_shape, shared, metric):
    layout = Layout(fields, map_shape, shared, metric == "cosine")
    weights, samples, learning_rates, radii = problem(layout, 300)
    maps, patches = create_maps(weights, layout, device), patches_of(samples, fields)

    winners = maps.train(samples, learning_rates, radii, 1)
    expected, _, score_gaps = reference.train(
        weights, patches, map_shape, metric, learning_rates, radii, winners
    )
    assert score_gaps.max() < 1e-4
    assert_allclose(maps.weights(), expected, atol=2e-5)

    found = maps.search(samples[:40], 1)
    trained = maps.weights()
    _, _, score_gaps = reference.train(
        trained, patches[:40], map_shape, metric, 0 * learning_rates, radii, found
    )
    assert score_gaps.max() < 1e-5


def test_reference_by_hand():
    weights, winners, _ = reference.train(
        [[[1, 0], [0, 1]]], np.array([[[0.0, 3.0]]]), (1, 2), "cosine", [0.5], [1.0]
    )
    neighbour_lr = 0.5 * np.exp(-0.5)
    assert winners.tolist() == [[1]]
    assert_allclose(weights, [[[1 - neighbour_lr, 3 * neighbour_lr], [0, 2]]])


@pytest.mark.usefixtures("_eager_threads")
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("fields", "map_shape"), GEOMETRIES)
def test_results_do_not_depend_on_threads_or_batching(device, fields, map_shape, shared):
    layout = Layout(fields, map_shape, shared, cosine=True)
    weights, samples, learning_rates, radii = problem(layout, 400)
    whole = create_maps(weights, layout, device)
    winners = whole.train(samples, learning_rates, radii, 1)
    predictions = whole.search(samples, 1)
    for threads in (2, 3) if device == "cpu" else (2,):  # The CUDA back end ignores `threads`.
        maps = create_maps(weights, layout, device)
        pieces = np.split(np.arange(400), [1, 2, 50, 399])
        found = [maps.train(samples[p], learning_rates[p], radii[p], threads) for p in pieces]
        assert_array_equal(np.concatenate(found), winners)
        assert_array_equal(maps.weights(), whole.weights())
        assert_array_equal(maps.search(samples, threads), predictions)


@pytest.mark.usefixtures("_eager_threads")
@pytest.mark.parametrize("cosine", [False, True])
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(("fields", "map_shape"), GEOMETRIES)
def test_the_dense_and_sparse_paths_are_identical(monkeypatch, fields, map_shape, shared, cosine):
    layout = Layout(fields, map_shape, shared, cosine)
    weights, samples, learning_rates, radii = problem(layout, 600, density=0.8)
    results = []
    for dense, threads in ((False, 1), (True, 1), (True, 3)):
        monkeypatch.setattr(listing, "_is_dense", lambda *_, dense=dense: dense)
        maps = create_maps(weights, layout, "cpu")
        winners = maps.train(samples, learning_rates, radii, threads)
        results.append([winners, maps.weights(), maps.search(samples, threads)])
    assert_equal(results[1:], [results[0]] * 2)


def test_sparse_and_uint8_samples_equal_dense_floats(device):
    layout = Layout(Fields.whole(90), (9, 9), True, cosine=False)
    weights, samples, learning_rates, radii = problem(layout, 100)
    pixels = (np.abs(samples) * 60).astype(np.uint8)
    floats = pixels / np.float32(255)
    trained = []
    for form in (floats, pixels, sparse.csr_array(floats)):
        maps = create_maps(weights, layout, device)
        maps.train(form, learning_rates, radii, 1)
        trained.append(maps.weights())
    assert_array_equal(trained[0], trained[1])
    assert_array_equal(trained[0], trained[2])


@pytest.mark.usefixtures("_eager_threads")
@pytest.mark.parametrize("cosine", [False, True])
def test_the_lowest_unit_wins_a_tie(device, cosine):
    weights = np.tile(np.float32([1, 0]), (1, 200, 1))
    weights[0, [70, 71, 199]] = 0, 1
    maps = create_maps(weights, Layout(Fields.whole(2), (10, 20), True, cosine), device)
    samples = np.float32([[0, 1], [1, 0], [0, 0]])
    assert maps.train(samples, np.zeros(3), np.ones(3), 3).tolist() == [[70], [0], [0]]


def test_a_zero_unit_never_wins_by_cosine(device):
    maps = create_maps(
        np.float32([[[0], [-1]]]), Layout(Fields.whole(1), (1, 2), True, True), device
    )
    assert maps.search(np.float32([[1], [0]]), 1).tolist() == [[1], [0]]


@pytest.mark.parametrize("rate", [0.95, 1.0])
@pytest.mark.parametrize("cosine", [False, True])
def test_long_blanks_then_huge_values_stay_finite(device, cosine, rate):
    maps = create_maps(np.ones((1, 4, 5)), Layout(Fields.whole(5), (2, 2), True, cosine), device)
    samples = np.zeros((2000, 5), np.float32)
    samples[1000:] = 1e9
    maps.train(samples, np.full(2000, rate), np.full(2000, 3.0), 1)
    assert_allclose(maps.weights(), 1e9, rtol=1e-5)


@pytest.mark.usefixtures("_eager_threads")
@pytest.mark.parametrize("failing_rank", [0, 1])
def test_a_failing_thread_does_not_leave_its_team_waiting(monkeypatch, failing_rank):
    layout = Layout(Fields.whole(20), (14, 14), True, cosine=False)
    weights, samples, learning_rates, radii = problem(layout, 50)
    process = cpu_maps.Maps._process

    def fail_one(*arguments, worker):
        if worker.rank == failing_rank:
            raise MemoryError
        process(*arguments, worker=worker)

    monkeypatch.setattr(cpu_maps.Maps, "_process", fail_one)
    with pytest.raises(MemoryError):
        create_maps(weights, layout, "cpu").train(samples, learning_rates, radii, 3)
