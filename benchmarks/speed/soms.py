"""One Class-IL pass over MNIST with the thesis's settings, read-out included."""

import io
import tracemalloc
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.speed.timing import Trial, best_seconds, minisom_pass, print_table, ready
from dendsom_avalanche import SOM, DendSOM, PMIClassifier
from dendsom_avalanche.data import Stream
from dendsom_avalanche.data.public import load_idx
from dendsom_avalanche.data.split import split
from dendsom_avalanche.strategies import LearnerStrategy, make_benchmark

_PRODUCT_ROWS = 500
_MINISOM_SAMPLES = 1500


def report(data_dir: Path, rounds: int) -> None:
    stream = split(load_idx("MNIST", data_dir), "class", np.random.default_rng(0), tasks=5)
    learners = {"DendSOM, 49 maps of 8x8": DendSOM, "SOM, 21x21": SOM}
    columns = {name: _measure(learner, stream, rounds) for name, learner in learners.items()}
    print_table("Split MNIST, one pass", columns)


def _measure(learner: Any, stream: Stream, rounds: int) -> dict[str, str]:
    def classifier(threads: int) -> PMIClassifier:
        return PMIClassifier(learner(random_state=0, n_jobs=threads))

    def learn(threads: int, repeats: int = 1) -> None:
        model = classifier(threads)
        for part in stream.train * repeats:
            model.partial_fit(part.x, part.y)

    def through_strategy() -> Callable[[], Any]:
        strategy, benchmark = LearnerStrategy(classifier(1)), make_benchmark(stream)
        return lambda: [strategy.train(experience) for experience in benchmark.train_stream]

    samples = sum(map(len, stream.train))
    layout = learner().check_settings((28, 28))
    # MiniSom has one map, so it learns the central field, and its time is scaled to them all.
    window = layout.fields.window(layout.fields.count // 2)
    images = stream.train[0].x[:_MINISOM_SAMPLES].reshape(-1, *layout.fields.image)
    patches = images[..., *window].reshape(_MINISOM_SAMPLES, -1) / 255
    trials: dict[str, Trial] = {
        "one": ready(partial(learn, 1)),
        "two": ready(partial(learn, 2)),
        "strategy": through_strategy,
        "product": _matrix_product(layout.maps, layout.fields.inputs, layout.units, samples),
        "minisom": minisom_pass(layout.map_shape, patches, "cosine"),
    }
    with redirect_stdout(io.StringIO()):
        seconds = best_seconds(trials, rounds)
    minisom = seconds["minisom"] * layout.maps * samples / _MINISOM_SAMPLES
    return {
        "Seconds on one thread": f"{seconds['one']:.2f}",
        "Time over the matrix product's": f"{seconds['one'] / seconds['product']:.2f}",
        "Speed over MiniSom's": f"{minisom / seconds['one']:.0f}",
        "Speed of two threads over one": f"{seconds['one'] / seconds['two']:.2f}",
        "Time through `LearnerStrategy` over bare": f"{seconds['strategy'] / seconds['one']:.2f}",
        "Peak MB, one pass": f"{_peak_bytes(partial(learn, 1)) / 1e6:.1f}",
        "Peak MB, five passes": f"{_peak_bytes(partial(learn, 1, 5)) / 1e6:.1f}",
    }


def _matrix_product(maps: int, inputs: int, units: int, samples: int) -> Trial:
    """The dense winner search alone: no gathering of patches, no argmax and no update."""
    patches, weights = torch.rand(maps, _PRODUCT_ROWS, inputs), torch.rand(maps, inputs, units)
    out = torch.bmm(patches, weights)
    repeats = range(samples // _PRODUCT_ROWS)
    return ready(lambda: [torch.bmm(patches, weights, out=out) for _ in repeats])


def _peak_bytes(work: Callable[[], Any]) -> int:
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak
