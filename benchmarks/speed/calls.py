"""Small calls to a trained classifier, where the cost of a call is what counts."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import validate_data

from benchmarks.speed import inputs
from benchmarks.speed.peers import minisom_pass
from benchmarks.speed.timing import Trial, best_seconds, print_table, ratio, ready
from dendsom_avalanche import SOM, DendSOM, DynamicGNG, PMIClassifier, PooledSOMClassifier
from dendsom_avalanche.data import Part, Stream
from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.strategies import LearnerStrategy, make_benchmark

_CALLS, _SETTLED = 500, 12_000


def report(data_dir: Path, rounds: int) -> None:
    images, y = inputs.load("MNIST", data_dir)
    x = as_floats(images[:_SETTLED]).reshape(_SETTLED, -1)
    options: dict[str, Any] = {"random_state": 0, "n_jobs": 1}
    models = {
        "SOM 21x21": SOM(**options),
        "SOM 21x21, PMI": PMIClassifier(SOM(**options)),
        "DendSOM, PMI": PMIClassifier(DendSOM(image_shape=(28, 28), **options)),
        "DynamicGNG 25, PMI": PMIClassifier(DynamicGNG(**options)),
        "PooledSOM 4x4": PooledSOMClassifier(map_shape=4, image_shape=(28, 28), random_state=0),
    }
    rows = {name: _measure(model, x, y[:_SETTLED], rounds) for name, model in models.items()}
    print_table("Small calls on MNIST", rows)


def _measure(model: Any, x: np.ndarray, y: np.ndarray, rounds: int) -> dict[str, str]:
    def calls(method: Callable[..., Any], size: int, *arrays: np.ndarray) -> Trial:
        batches = [[a[at : at + size] for a in arrays] for at in range(0, _CALLS * size, size)]
        return ready(lambda: [method(*batch) for batch in batches])

    def strategy(size: int) -> Callable[[], Any]:
        part = Part(x, y, np.zeros_like(y))[: _CALLS * size]
        [experience] = make_benchmark(Stream([part], [part])).train_stream
        learner = LearnerStrategy(clone(model), train_mb_size=size, evaluator=None)
        learner.classifier.partial_fit(x[:1000], y[:1000], task=0)
        return lambda: learner.train(experience)

    is_classifier, plain = hasattr(model, "score"), BaseEstimator()
    data = (x, y) if is_classifier else (x,)
    validate_data(plain, x)
    model.partial_fit(*data)
    trials = {
        "one": calls(model.partial_fit, 1, *data),
        "ten": calls(model.partial_fit, 10, *data),
        "predict": calls(model.predict, 1, x),
        "checks": calls(lambda *batch: validate_data(plain, *batch, reset=False), 1, *data),
    }
    if isinstance(getattr(model, "quantizer", model), SOM):
        trials["minisom"] = minisom_pass((21, 21), x[:_CALLS], "cosine")
    if is_classifier:
        trials |= {"strategy one": lambda: strategy(1), "strategy ten": lambda: strategy(10)}
    each = {name: seconds / _CALLS for name, seconds in best_seconds(trials, 2 * rounds).items()}
    cells = {
        "Learn 1": f"{each['one'] * 1e6:.0f} µs",
        "Time over scikit-learn's checks": ratio(each["one"] / each["checks"]),
        "Speed over MiniSom": ratio(each["minisom"] / each["one"]) if "minisom" in each else "",
        "Learn 10": f"{each['ten'] * 1e6:.0f} µs",
        "Predict 1": f"{each['predict'] * 1e6:.0f} µs",
    }
    if is_classifier:
        cells["Strategy: learn 1"] = f"{each['strategy one'] * 1e6:.0f} µs"
        cells["Strategy: learn 10"] = f"{each['strategy ten'] * 1e6:.0f} µs"
    return cells
