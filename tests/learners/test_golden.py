"""The outputs of the thesis's own program, matched by the tuned kernels and by the reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dendsom_avalanche import SOM, DendSOM, PMIClassifier
from tests import reference
from tests.factories import load_golden

# The case `a_dend_quirk_tie` is left out: it pins a tie rule that can pick a unit that is not best.
CASES = [
    "a_dend_blank",
    "a_dend_calls",
    "a_dend_class_restart",
    "a_dend_cosine",
    "a_dend_domain",
    "a_dend_euclidean",
    "a_dend_task",
    "a_dend_uneven",
    "a_som_cosine",
    "a_som_euclidean",
]


def learner(name, params, weights, device):
    settings = {
        "device": device,
        "map_shape": params["map_shape"],
        "metric": params["metric"],
        "learning_rate": params["alpha0"],
        "radius": params["sigma0"],
        "time_constant": params["lambda"],
        "critical_rate": params["alpha_crit"] or 0.005,
        "expansion": params["r_exp"] or 1,
    }
    if name.startswith("a_som"):
        return SOM(init=weights.reshape(-1, weights.shape[-1]), **settings)
    return DendSOM(init=weights, patch_size=params["patch"], stride=params["stride"], **settings)


def targets_and_tasks(labels, scenario):
    targets = labels % 2 if scenario in ("domain", "task") else labels
    return targets, labels // 2 if scenario == "task" else None


@pytest.mark.parametrize("name", CASES)
def test_tuned_path_matches_the_authors_program(shared, name, device):
    case, params = load_golden(shared, name)
    weights, start = case["w0"], 0
    for length in params["call_lengths"]:  # Each of their calls is a new learner.
        rows = slice(start, start + length)
        quantizer = learner(name, params, weights, device)
        winners = np.concatenate([w for _, w in quantizer.learn_chunks(case["images"][rows])])
        assert_array_equal(winners, case["bmu"][rows])
        model = PMIClassifier(quantizer, smoothing=0)
        targets, tasks = targets_and_tasks(case["labels"][rows], params["scenario"])
        model.partial_fit(case["images"][rows], targets, task=tasks)
        weights, start = model.quantizer_.weights_, rows.stop

    assert_allclose(weights.reshape(case["w"].shape), case["w"], rtol=1e-4, atol=1e-4)
    for hits, expected in zip(model.hits_.values(), case["hits"], strict=True):
        assert_array_equal(hits.counts.transpose(2, 0, 1), expected[hits.classes])
        assert hits.counts.sum() == expected.sum()

    images = case["test_images"]
    _, tasks = targets_and_tasks(case["test_labels"], params["scenario"])
    assert_array_equal(model.quantizer_.predict(images).reshape(len(images), -1), case["test_bmu"])
    assert_allclose(model.pmi(images, tasks), case["test_scores"], rtol=1e-4, atol=1e-4)
    second, best = np.sort(case["test_scores"], axis=1)[:, -2:].T
    clear = ~np.isclose(second, best, atol=1e-6) | np.isneginf(best)
    assert_array_equal(model.predict(images, tasks)[clear], case["test_pred"][clear])


def replay_in_reference(case, params):
    decay = np.exp(-case["clock"] / params["lambda"])
    patches = reference.cut_patches(
        case["images"][:, None] / 255, params["patch"], [params["stride"]] * 2
    )
    schedule = params["alpha0"] * decay, params["sigma0"] * decay
    return patches, (params["map_shape"], params["metric"], *schedule)


@pytest.mark.parametrize("name", [*CASES, "a_dend_near_ties"])
def test_reference_matches_the_authors_program(shared, name):
    case, params = load_golden(shared, name)
    patches, settings = replay_in_reference(case, params)
    weights, _, score_gaps = reference.train(case["w0"], patches, *settings, forced=case["bmu"])
    assert score_gaps.max() < 1e-12
    assert_allclose(weights, case["w"], atol=1e-10)


def test_tuned_path_differs_only_in_near_ties(shared, device):
    """The kernels take no forced winners, so each step starts from the reference's weights."""
    case, params = load_golden(shared, "a_dend_near_ties")
    patches, (*geometry, learning_rates, radii) = replay_in_reference(case, params)
    weights = case["w0"]
    for step in range(len(patches)):
        now = slice(step, step + 1)
        model = learner(
            "a_dend",
            params | {"alpha0": learning_rates[step], "sigma0": radii[step]},
            weights,
            device,
        )
        [(_, [winners])] = model.learn_chunks(case["images"][now])
        weights, _, _ = reference.train(
            weights,
            patches[now],
            *geometry,
            learning_rates[now],
            radii[now],
            forced=case["bmu"][now],
        )
        agreed = winners == case["bmu"][step]
        assert agreed[case["margin"][step] >= 1e-5].all()
        assert_allclose(model.weights_[agreed], weights[agreed], rtol=1e-4, atol=1e-4)
