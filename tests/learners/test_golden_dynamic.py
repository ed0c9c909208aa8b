"""The outputs of the program published with the paper on dynamic learning rates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dendsom_avalanche import DynamicCompetitive, DynamicGNG, DynamicSOM
from tests.factories import load_golden
from tests.reference_dynamic import Network

# `b_gng_quirk_dead_unit` is left out: it pins insertions beside units that no longer exist.
CASES = [
    "b_competitive_classic",
    "b_competitive_constant",
    "b_competitive_inverse_per_neuron_calls",
    "b_competitive_linear_shared",
    "b_competitive_quadratic_per_neuron",
    "b_cora_gng_linear_per_neuron",
    "b_cora_som_inverse_shared",
    "b_gng_classic",
    "b_gng_constant",
    "b_gng_inverse_per_neuron_calls",
    "b_gng_linear_per_neuron",
    "b_gng_quadratic_shared",
    "b_som_classic",
    "b_som_constant",
    "b_som_inverse_shared",
    "b_som_linear_per_neuron",
    "b_som_quadratic_shared_calls",
]
GROWTH = ["insert_every", "max_age", "split_factor", "error_decay", "neighbour_ratio"]


def settings_of(params):
    settings = {
        "law": params["law"],
        "gain": params["K"] or None,
        "window": params["window"],
        "per_unit": params["window_kind"] == "per_neuron",
    }
    if params["model"] == "gng" and params["law"] == "classic":  # Theirs never applies its decay.
        settings |= {"law": "constant", "gain": 0.2}
    return settings


def calls(params):
    return np.split(np.arange(sum(params["call_lengths"])), np.cumsum(params["call_lengths"])[:-1])


def assert_steps(case, rows, winners, errors, rates, tolerance):
    assert_array_equal(winners, case["winner"][rows])
    assert_allclose(errors, case["qerror"][rows], rtol=tolerance, atol=tolerance)
    assert_allclose(rates, case["rate"][rows] if "rate" in case else 0.2, tolerance, tolerance)


def assert_graph(case, lives, errors, tolerance):
    alive = ~np.isnan(case["w"][:, 0])
    assert_array_equal(lives, case["ttl"])
    assert_allclose(errors[alive], case["errors"][alive], rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", CASES)
def test_tuned_path_matches_the_authors_program(shared, name, device):
    case, params = load_golden(shared, name)
    settings = settings_of(params) | {
        "min_rate": params["rate_min"],
        "max_rate": params["rate_max"],
    }
    learner, theirs = DynamicCompetitive, np.arange(params["units"])
    if params["model"] == "som":  # They number units by column.
        learner, theirs = DynamicSOM, np.lexsort(case["positions"].T[::-1])
        settings["map_shape"] = params["map_shape"]
    else:
        settings["n_units"] = params["units"]
    if params["model"] == "gng":
        learner = DynamicGNG
        settings |= {key: params[key] for key in GROWTH}

    weights = case["w0"][theirs]
    for rows in calls(params):  # Each of their calls is a new learner.
        model = learner(init=weights, horizon=len(rows), device=device, **settings)
        winners, errors, rates = model.trace(case["X"][rows].astype(float))
        assert_steps(case, rows, theirs[winners], errors, rates, 1e-4)
        weights = model.weights_
        if learner is DynamicGNG and len(rows) < len(case["X"]):
            return  # A new gas cannot be given old edges; the reference checks the later calls.
    assert_allclose(weights, case["w"][theirs], rtol=1e-4, atol=1e-4)
    if learner is DynamicGNG:
        assert_graph(case, model.edges_, model.errors_, 1e-4)


@pytest.mark.parametrize("name", CASES)
def test_reference_matches_the_authors_program(shared, name):
    case, params = load_golden(shared, name)
    network = Network(
        case["w0"],
        **settings_of(params),
        limits=(params["rate_min"], params["rate_max"]),
        positions=case.get("positions"),
        growth=params if params["model"] == "gng" else None,
    )
    for rows in calls(params):
        assert_steps(case, rows, *network.train(case["X"][rows]), 1e-10)
    assert_allclose(network.weights, case["w"], atol=1e-10)
    if network.growth:
        assert_graph(case, network.lives, network.errors, 1e-10)
