import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from dendsom_avalanche import (
    KLDA,
    RSOM,
    SOM,
    DendSOM,
    DynamicCompetitive,
    DynamicGNG,
    DynamicSOM,
    FeCAM,
    NearestClassMean,
    PMIClassifier,
    PooledSOMClassifier,
    RanPAC,
    StreamingLDA,
    load_model,
)
from dendsom_avalanche.errors import InputError

MAP = {"map_shape": (2, 3), "time_constant": 9, "random_state": 0}
NETWORK = {"warm_up": 30, "window": 5, "random_state": 0}
POOLED = {"map_shape": (1, 2), "grid": 2, "warm_up": 30, "random_state": 0}
FORMAT_1_LEARNERS = {
    "som": SOM(metric="euclidean", **MAP),
    "rsom": RSOM(patch_size=4, stride=2, **MAP),
    "dendsom": PMIClassifier(DendSOM(patch_size=4, stride=4, **MAP)),
    "competitive": DynamicCompetitive(n_units=4, per_unit=True, **NETWORK),
    "dynamic-som": DynamicSOM(map_shape=2, law="classic", horizon=300, **NETWORK),
    "gas": PMIClassifier(DynamicGNG(n_units=6, insert_every=7, max_age=2, **NETWORK)),
    "pooled": PooledSOMClassifier(**POOLED),
    "pooled-hidden": PooledSOMClassifier(hidden=12, mirror=True, **POOLED),
}
LEARNERS = FORMAT_1_LEARNERS | {
    "lda": StreamingLDA(shrinkage="oas"),
    "ncm": NearestClassMean(),
    "ranpac": RanPAC(n_components=30, random_state=0),
    "klda": KLDA(n_components=30, random_state=0),
    "fecam": FeCAM(),
}
FORMAT_1 = Path(__file__).with_name("format1")


def train(model, digits, rows):
    x, y = digits.train_x[rows], digits.train_y[rows]
    if hasattr(model, "score"):
        return model.partial_fit(x, np.where(y % 2, "odd", "even"), task=y // 5)
    return model.partial_fit(x)


def outputs(model, digits):
    return model.predict_proba(digits.test_x[:9]) if hasattr(model, "score") else model.weights_


@pytest.mark.parametrize("stop", [11, 45, 140], ids=["in warm-up", "early", "late"])
@pytest.mark.parametrize("name", LEARNERS)
def test_a_loaded_learner_resumes_training_exactly(digits, tmp_path, name, stop):
    model = train(clone(LEARNERS[name]), digits, slice(stop))
    model.save(tmp_path / "model")
    copy = load_model(tmp_path / "model")
    assert repr(copy) == repr(model)
    assert_array_equal(outputs(copy, digits), outputs(model, digits))
    ends = [outputs(train(each, digits, slice(stop, 300)), digits) for each in (copy, model)]
    assert_array_equal(*ends)


@pytest.mark.parametrize("name", FORMAT_1_LEARNERS)
def test_files_of_format_1_load_and_resume_training(digits, name):
    """They were saved after 100 samples, and must never be regenerated."""
    copy = train(load_model(FORMAT_1 / f"{name}.npz"), digits, slice(100, 120))
    expected = np.load(FORMAT_1 / "after-120.npz")[name]
    assert_allclose(outputs(copy, digits), expected, atol=2e-3)


@pytest.mark.parametrize("name", ["som", "competitive", "pooled", "lda"])
def test_what_any_device_saved_opens_on_the_cpu(digits, tmp_path, name, device):
    model = train(clone(LEARNERS[name]).set_params(device=device), digits, slice(140))
    model.save(tmp_path / "model")
    copy = load_model(tmp_path / "model").set_params(device="cpu")
    assert_allclose(outputs(copy, digits), outputs(model, digits), atol=1e-4)


def test_another_process_opens_it_and_it_holds_no_objects(digits, tmp_path):
    frame = pd.DataFrame(digits.train_x.reshape(-1, 64)).add_prefix("p")
    som = SOM(
        map_shape=np.int64(2), init=frame[:4].to_numpy(), random_state=np.random.RandomState()
    )
    PMIClassifier(som).fit(frame, pd.Series(digits.train_y).astype(str)).save(tmp_path / "m.npz")
    script = (
        "from dendsom_avalanche import load_model\n"
        "import numpy; print(all(a.dtype != object for a in numpy.load('m.npz').values()))\n"
        "model = load_model('m.npz'); print(model.feature_names_in_[1], model.classes_[9])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == b"True\np1 9\n"


def test_an_unfitted_learner_stays_so(tmp_path):
    SOM(map_shape=3).save(tmp_path / "model")
    with pytest.raises(NotFittedError):
        load_model(tmp_path / "model").predict([[1.0]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda arrays: arrays.update(dendsom_model=3),
            "has format 3, and this version reads up to 2",
        ),
        (lambda arrays: arrays.pop("dendsom_model"), "not a saved model"),
        (lambda arrays: arrays.update(array0=arrays["array0"][:, 1:]), "not a valid saved model"),
        (lambda arrays: arrays.update(array0=np.array([print])), "allow_pickle=False"),
    ],
)
def test_other_files_are_refused(tmp_path, change, message):
    arrays = dict(np.load(FORMAT_1 / "som.npz"))
    change(arrays)
    np.savez(tmp_path / "m.npz", **arrays)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "m.npz")


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "m").write_bytes((FORMAT_1 / "som.npz").read_bytes()[:-40])
    with pytest.raises(InputError, match="m cannot be read"):
        load_model(tmp_path / "m")


def test_a_save_that_fails_leaves_the_earlier_file(tmp_path, monkeypatch):
    def fill_the_disk(file, **arrays):
        file.write(b"PK")
        raise OSError(28, "No space left on device")

    SOM(map_shape=3).save(tmp_path / "model")
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        SOM(map_shape=4).save(tmp_path / "model")
    assert [load_model(file).map_shape for file in tmp_path.iterdir()] == [3]
