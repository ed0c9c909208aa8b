"""The thesis's reconstruction study on MNIST. A seed that is recorded already is skipped."""

import hashlib
import time
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import typer
from sklearn.base import clone
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import dendsom_avalanche
from dendsom_avalanche.data import Dataset
from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.records import Entry, Record, Result, Run, Setting, canonical
from dendsom_avalanche.report.drawing import as_bytes
from dendsom_avalanche.report.maps import draw_reconstructions
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.keys import Versions
from dendsom_avalanche.runner.store import Store

SUITE = Path(__file__).with_suffix(".toml")
_JUDGE_EPOCHS = 5


def scores(rebuilt: np.ndarray, dataset: Dataset, judge: Any) -> dict[str, float | None]:
    """For each digit: the mean length of the residual, and the judge's accuracy in percent."""
    per_image = {
        "ann": 100.0 * (judge.predict(_rows(rebuilt)) == dataset.test_y),
        "error": np.linalg.norm(_rows(rebuilt) - _rows(dataset.test_x), axis=1),
    }
    found: dict[str, float | None] = {}
    for measure, values in per_image.items():
        by_digit = np.bincount(dataset.test_y, values) / np.bincount(dataset.test_y)
        found[measure] = by_digit.mean()
        found |= {f"{measure} {digit}": value for digit, value in enumerate(by_digit)}
    return found


def study(suite: dict[str, Any], dataset: Dataset, store: Store) -> None:
    digits = np.unique(dataset.train_y)
    for seed in range(suite["seeds"]):
        runs = [
            _run(learner, suite, dataset, seed)
            for learner in [{"name": "originals"}, *suite["learners"]]
        ]
        done = {record.run.key for record in store.records() if record.result}
        if not (waiting := [run for run in runs if run.key not in done]):
            continue
        random = np.random.default_rng(seed)
        stream = dataset.train_x[random.permutation(len(dataset.train_y))]
        examples = [random.choice(np.flatnonzero(dataset.test_y == y)) for y in digits]
        judge, pictures = MLPClassifier((128,), random_state=seed), {}
        for _ in range(_JUDGE_EPOCHS):
            judge.partial_fit(_rows(dataset.train_x), dataset.train_y, classes=digits)
        for run in runs:
            rebuilt, costs = _rebuild(run, stream, dataset.test_x)
            result = Result(scores=scores(rebuilt, dataset, judge), costs=costs)
            if run in waiting:
                store.append(Record(run=run, finished=time.time(), result=result))
            pictures[name_of(run.entry)] = rebuilt[examples]
        if seed == 0:
            store.write("visual-test.png", as_bytes(draw_reconstructions(pictures), "png"))


def name_of(entry: Entry) -> str:
    stride = entry.parameters.get("stride")
    return f"{entry.method}, stride {stride}" if stride else entry.method


def _rebuild(
    run: Run, stream: np.ndarray, images: np.ndarray
) -> tuple[np.ndarray, dict[str, float | None]]:
    if run.entry.method == "originals":
        return as_floats(images), {}
    learner = getattr(dendsom_avalanche, run.entry.method)
    model = learner(**run.entry.parameters, random_state=run.seed, n_jobs=1)
    clone(model).partial_fit(stream[:100])  # Loads the kernels.
    start = time.perf_counter()
    model.partial_fit(stream)
    seconds = time.perf_counter() - start
    return model.reconstruct(images), {"train_seconds": seconds}


def _run(learner: dict[str, Any], suite: dict[str, Any], dataset: Dataset, seed: int) -> Run:
    parameters = suite["shared"] | learner
    entry = Entry(
        method=parameters.pop("name"), version=1, parameters=parameters, changed=[], bound=False
    )
    setting = Setting(
        dataset="mnist",
        fingerprint=dataset.fingerprint,
        scored_on="test",
        scenario="reconstruction",
        protocol="reconstruction",
        options={},
    )
    code = Versions()["dendsom_avalanche"], Path(__file__).read_text()
    everything = canonical([setting.identity, entry.identity, code]).encode()
    return Run(
        key=f"{hashlib.sha256(everything).hexdigest()[:24]}-{seed}",
        setting=setting,
        entry=entry,
        seed=seed,
        planned_seeds=suite["seeds"],
        metrics=[],
        device="cpu",
        threads=1,
    )


def _rows(images: np.ndarray) -> np.ndarray:
    return as_floats(images).reshape(len(images), -1)


def main(out: Path, data_dir: Path | None = None) -> None:
    with threadpool_limits(1):
        study(tomllib.loads(SUITE.read_text()), Datasets(data_dir).load("mnist"), Store(out))


if __name__ == "__main__":
    typer.run(main)
