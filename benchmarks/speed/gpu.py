"""The GPU back end, against a per-sample CuPy loop on the same card and against one CPU core."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed.timing import best_seconds, one_pass, print_table, ready
from dendsom_avalanche import DendSOM, DynamicCompetitive
from dendsom_avalanche.data.cora import load_cora
from dendsom_avalanche.data.public import load_idx
from dendsom_avalanche.data.regimes import regime_stream
from dendsom_avalanche.kernels import training_together
from dendsom_avalanche.kernels.devices import cupy, gpu_name

_LOOP_SAMPLES = 1000
_SWEEP_RUNS = 512


def report(data_dir: Path, rounds: int) -> None:
    images = load_idx("MNIST", data_dir).train_x
    on_card = cupy().asarray(images)
    work: dict[str, Any] = {
        "card": partial(one_pass, DendSOM(random_state=0, device="cuda"), on_card),
        "core": partial(one_pass, DendSOM(random_state=0, n_jobs=1), images),
        "loop": partial(_per_sample_loop, on_card[:_LOOP_SAMPLES]),
    }
    seconds = best_seconds({name: ready(job) for name, job in work.items()}, rounds + 1)
    loop = seconds["loop"] * len(images) / _LOOP_SAMPLES
    rows = {
        "DendSOM on MNIST, seconds a pass": f"{seconds['card']:.3f}",
        "Its speed over a per-sample einsum loop's": f"{loop / seconds['card']:.0f}",
        "Its speed over one core's": f"{seconds['core'] / seconds['card']:.1f}",
    }
    if (data_dir / "cora").exists():
        random = np.random.default_rng(0)
        [lesson] = regime_stream(load_cora(data_dir), "regular", random, epochs=4, batches=1).train
        sweeps = {device: ready(partial(_sweep, lesson.x, device)) for device in ("cuda", "cpu")}
        seconds = best_seconds(sweeps, rounds + 1)
        rows["A CORA sweep's training speed over one core's"] = (
            f"{seconds['cpu'] / seconds['cuda']:.1f}"
        )
    print_table("GPU", {name: {str(gpu_name()): cell} for name, cell in rows.items()})


def _per_sample_loop(images: Any) -> None:
    """DendSOM as it is usually written: a few launches for each sample."""
    xp, layout = cupy(), DendSOM().check_settings((28, 28))
    pixels = np.arange(28 * 28).reshape(28, 28)
    fields = xp.asarray(
        np.stack([pixels[layout.fields.window(f)].ravel() for f in range(layout.maps)])
    )
    grid = np.array(list(np.ndindex(layout.map_shape)))
    squares = xp.asarray(((grid[:, None] - grid) ** 2).sum(axis=2), np.float32)
    weights = xp.random.random((layout.maps, layout.units, layout.fields.inputs), np.float32)
    for time, image in enumerate(images.reshape(len(images), -1).astype(np.float32) / 255):
        patches, decay = image[fields], float(np.exp(-time / 1000))
        scores = xp.einsum("mui,mi->mu", weights, patches) / xp.linalg.norm(weights, axis=2)
        pulls = 0.95 * decay * xp.exp(squares[scores.argmax(axis=1)] / (-2 * (4 * decay) ** 2))
        weights += pulls[:, :, None] * (patches[:, None] - weights)
    xp.cuda.Device().synchronize()


def _sweep(samples: Any, device: str) -> None:
    with training_together(device):
        for gain in np.geomspace(0.001, 5, _SWEEP_RUNS):
            DynamicCompetitive(gain=gain, random_state=0, device=device).partial_fit(samples)
