"""Each check catches the method that breaks its rule, and only that one."""

from pathlib import Path

import pytest

from dendsom_avalanche import check_method
from dendsom_avalanche.api.checking import findings
from dendsom_avalanche.runner.datasets import Datasets

HONEST = (Path(__file__).parents[2] / "plugins/nearest-mean/dendsom_nearest_mean.py").read_text()
LEARN, PREDICT = "        for label in np.unique(y)", "        from sklearn.metrics import"
HOARD = "        self.kept = [*getattr(self, 'kept', []), *{}]\n" + LEARN
PEEK = """
    class Peeking(LearnerStrategy):
        def forward(self):
            import torch
            return torch.eye(10)[self.mb_y]

    return Peeking("""
TOLD = """
    class Told(LearnerStrategy):
        def forward(self):
            logits = super().forward()
            logits[:, self.experience.classes_in_this_experience] += 1000
            return logits

    return Told("""
ALONE = "predicts each sample on its own"


def broken(tmp_path, old, new, *more):
    source = HONEST.replace("grid=", "scenarios=('class',), grid=")
    for before, after in zip([old, *more[::2]], [new, *more[1::2]], strict=True):
        assert before in source
        source = source.replace(before, after)
    (file := tmp_path / "method.py").write_text(source)
    return [found.check for found in findings(str(file), "digits", {}, Datasets()) if found.fault]


@pytest.mark.parametrize(
    ("old", "new", "checks"),
    [
        ("return -pairwise", "return 0 * pairwise", ["learns"]),
        (LEARN, "        X = 0 * X if self.sums else X\n" + LEARN, ["learns"]),
        (
            "members = X[y == label]",
            "members = np.random.default_rng().choice(X[y == label], 9)",
            ["is repeatable by seed", "does not learn while evaluated", ALONE],
        ),
        (
            PREDICT,
            "        self.sums[0] = self.sums[0] + X.sum(0) / 9\n" + PREDICT,
            ["does not learn while evaluated"],
        ),
        ("\n    return LearnerStrategy(", PEEK, ["does not learn while evaluated"]),
        (LEARN, HOARD.format("X.astype('u1')"), ["tells the truth about stored samples"]),
        (LEARN, HOARD.format("(X + 1).tolist()"), ["tells the truth about stored samples"]),
        ("\n    return LearnerStrategy(", TOLD, [ALONE]),
        ("evaluator=None", "evaluator=None, train_epochs=3", ["keeps to its budget"]),
        ("('class',)", "('class', 'clas')", ["runs"]),
    ],
)
def test_a_fault_is_found(tmp_path, old, new, checks):
    assert broken(tmp_path, old, new) == checks


def test_samples_may_be_stored_if_they_are_declared(tmp_path):
    declared = "stored_samples=lambda strategy: len(strategy.classifier.kept), grid="
    assert broken(tmp_path, LEARN, HOARD.format("X.astype(float)"), "grid=", declared) == []


def test_unchanged_samples_are_counted_unasked_and_a_count_that_is_too_low_is_found(tmp_path):
    first_90 = "        self.kept = getattr(self, 'kept', X[:90].copy())\n" + LEARN
    assert broken(tmp_path, LEARN, first_90) == []
    faults = broken(tmp_path, LEARN, first_90, "grid=", "stored_samples=lambda _: 9, grid=")
    assert faults == ["tells the truth about stored samples"]


@pytest.mark.parametrize("method", ["dendsom", "pooled-som", "icarl"])
def test_built_in_methods_pass(method):
    check_method(method)


def test_from_pytest_a_fault_is_an_assertion():
    with pytest.raises(AssertionError, match=r"FAILED  som learns \(task\)"):
        check_method("som", parameters={"map_shape": 1})
