import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dendsom_avalanche import RSOM, SOM, DendSOM, PMIClassifier
from tests import reference

A, B, C = np.eye(3)


def frozen(**settings):
    """A classifier whose three units stay at A, B and C."""
    som = SOM(map_shape=(1, 3), init=np.eye(3), learning_rate=1e-9, expansion=1)
    return PMIClassifier(som, **settings)


def test_pmi_by_hand():
    model = frozen(smoothing=0).partial_fit([A, A, A, B], ["x", "x", "y", "y"])
    expected = [[np.log(4 / 3), np.log(2 / 3)], [-np.inf, np.log(2)], [-np.inf, -np.inf]]
    assert_allclose(model.pmi([A, B, C]), expected)
    assert_allclose(model.predict_proba([A, B, C]), [[2 / 3, 1 / 3], [0, 1], [0.5, 0.5]])
    assert model.predict([A, B, C]).tolist() == ["x", "y", "x"]


def test_smoothing_by_hand():
    model = frozen(smoothing=1).partial_fit([A, A, B], [0, 0, 1])
    assert_allclose(model.pmi([B]), np.log([[(1 / 3) / (5 / 9), (2 / 3) / (4 / 9)]]))


@pytest.mark.parametrize("learner", [DendSOM, RSOM])
def test_scores_match_the_reference(digits, learner):
    quantizer = learner(patch_size=(4, 3), stride=2, map_shape=(3, 5), random_state=0)
    model = PMIClassifier(quantizer, smoothing=0.3).partial_fit(digits.train_x, digits.train_y)
    winners = np.concatenate([w for _, w in quantizer.learn_chunks(digits.train_x)])
    expected = reference.pmi(winners, digits.train_y, quantizer.predict(digits.test_x), 15, 0.3)
    assert_allclose(model.pmi(digits.test_x), expected, atol=1e-9)


def test_batching_and_predictions_between_calls_change_nothing(digits):
    order = np.argsort(-digits.train_y, kind="stable")
    x, y = digits.train_x[order], 10 * digits.train_y[order] + 1
    quantizer = DendSOM(patch_size=4, stride=2, time_constant=50, random_state=0)
    whole, pieces = PMIClassifier(quantizer).partial_fit(x, y), PMIClassifier(quantizer)
    for rows in np.split(np.arange(len(x)), [1, 2, 300, 301, 1000]):
        assert set(pieces.partial_fit(x[rows], y[rows]).predict(x[:50])) <= set(y[: rows[-1] + 1])
    assert_array_equal(pieces.pmi(digits.test_x), whole.pmi(digits.test_x))
    assert pieces.classes_.tolist() == list(range(1, 100, 10))


def test_later_labels_may_be_longer_strings():
    model = frozen().partial_fit([A], ["b"]).partial_fit([B], ["a longer name"])
    assert model.predict([A, B]).tolist() == ["b", "a longer name"]


def test_each_task_predicts_from_its_own_hits_and_classes():
    model = frozen(smoothing=0).partial_fit([A, B, A, B, A], [0, 1, 3, 2, 3], task=[7, 7, 9, 9, 9])
    assert model.predict([A, A, B, C], task=[7, 9, 9, 9]).tolist() == [0, 3, 2, 2]
    assert model.score([A, B], [3, 2], task=9) == 1
    pooled = frozen(smoothing=0).partial_fit([A, B, A, B, A], [0, 1, 3, 2, 3])
    assert_array_equal(model.pmi([A, B]), pooled.pmi([A, B]))
    with pytest.raises(ValueError, match=r"task 8 was never trained; known: \[7, 9\]"):
        model.predict([A], task=8)


def test_a_declared_class_without_samples_is_never_predicted():
    model = frozen().partial_fit([A], [5], classes=[1, 5, 9])
    assert model.predict_proba([A, C]).tolist() == [[0, 1, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([A, B], [0]), "2 samples, but y has 1"),
        (([A], ["x"]), "Mix of label input types"),
        (([A], [0.5]), "Unknown label type"),
        (([A * np.nan], [2]), "NaN"),
        (([A[:2]], [2]), "2 features"),
        (([A], [2], None, [1, 2]), "task must be one integer or 1"),
    ],
)
def test_a_bad_call_changes_nothing(arguments, message):
    model = frozen().partial_fit([A, B], [0, 1])
    before = model.pmi([A, B, C])
    with pytest.raises(ValueError, match=message):
        model.partial_fit(*arguments)
    assert_array_equal(model.pmi([A, B, C]), before)
    assert model.quantizer_.clock_.samples == 2
