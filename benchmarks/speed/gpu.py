"""The GPU back end, beside its peers on the same card and beside our CPU kernels."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import numpy as np
import torch
from scipy import sparse

from benchmarks.speed import fine_tuning, inputs, resnet, torch_peers
from benchmarks.speed.cases import CASES, Case
from benchmarks.speed.timing import Trial, best_seconds, one_pass, print_table, ratio, ready
from dendsom_avalanche import DynamicCompetitive, PMIClassifier
from dendsom_avalanche.data.cora import load_cora
from dendsom_avalanche.data.regimes import regime_stream
from dendsom_avalanche.kernels import Layout, training_together
from dendsom_avalanche.kernels.devices import gpu_name
from dendsom_avalanche.learners.parameters import thread_count
from dendsom_avalanche.runner.attempt import Outputs, Success, attempt
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.suite import Suite

_CASES = [case for case in CASES if case.input != "CIFAR-10, grey"]
_METHODS = ["dendsom", "som", "dynamic-gng", "pooled-som", "slda", "naive", "ewc", "replay"]
_LOOP_STEPS = 300
_PEER_SAMPLES = 10_000
_SWEEP_RUNS = 512


def report(data_dir: Path, rounds: int) -> None:
    print(f"{gpu_name()}, and {thread_count(None)} cores\n")
    data = {case.name: inputs.load(case.input, data_dir) for case in _CASES}
    print_table("Training", {c.name: _training(c, *data[c.name], rounds) for c in _CASES})
    print_table("Prediction", {c.name: _prediction(c, data[c.name].x, rounds) for c in _CASES})
    runs = {method: _run(method, data_dir, rounds) for method in _METHODS}
    print_table("Whole runs", runs | {"A sweep on CORA": _sweep(data_dir, rounds)})
    fine_tuning.report(data_dir, rounds, device="cuda")
    resnet.report(data_dir, rounds, device="cuda")


def _training(case: Case, x: Any, y: Any, rounds: int) -> dict[str, str]:
    layout = case.layout(x.shape[1:])
    rows = _on_gpu(torch_peers.dense(torch_peers.central_patches(x, layout, _PEER_SAMPLES)))
    learners = {
        "ours": (case.learner().set_params(device="cuda"), _on_gpu(x)),
        "one core": (case.learner(), x),
        "all cores": (case.learner(thread_count(None)), x),
    }
    trials = {"product": torch_peers.matrix_product(layout, len(y), device="cuda")}
    for name, (learner, samples) in learners.items():
        one_pass(PMIClassifier(learner), samples[:300], y[:300])  # Loads the kernels.
        trials[name] = ready(one_pass, PMIClassifier(learner), samples, y)
    trials["a PyTorch loop"] = ready(_per_sample_loop, layout, rows[:_LOOP_STEPS])
    trials["TorchSOM"] = torch_peers.torchsom_pass(layout, rows)
    seconds, patches = _best_seconds(trials, rounds), len(y) * layout.fields.count
    seconds["a PyTorch loop"] *= patches / layout.maps / _LOOP_STEPS
    seconds["TorchSOM"] *= patches / len(rows)
    product = seconds.pop("product")
    return _speeds(seconds) | {"Time over the product": ratio(seconds["ours"] / product)}


def _prediction(case: Case, x: Any, rounds: int) -> dict[str, str]:
    layout, x = case.layout(x.shape[1:]), x[:_PEER_SAMPLES]
    rows = _on_gpu(torch_peers.dense(torch_peers.central_patches(x, layout, _PEER_SAMPLES)))
    on_gpu = case.learner().set_params(device="cuda").partial_fit(x[:500])
    som = torch_peers.torchsom(layout, "cuda")
    trials = {
        "ours": ready(on_gpu.predict, _on_gpu(x)),
        "one core": ready(case.learner().partial_fit(x[:500]).predict, x),
        "TorchSOM": ready(lambda: som.identify_bmus(rows).cpu()),
    }
    seconds = _best_seconds(trials, rounds)
    seconds["TorchSOM"] *= layout.fields.count
    return _speeds(seconds)


def _run(method: str, data_dir: Path, rounds: int) -> dict[str, str]:
    """Class-IL on Split MNIST, as a worker of `dendsom run` does it."""

    def trial(device: str) -> Trial:
        suite = {"datasets": "mnist", "scenarios": "class", "methods": method, "device": device}
        plan = make_plan(Suite.parse(suite, "suite"), {}, Datasets(data_dir))
        [dataset] = plan.datasets.values()

        def work() -> None:
            assert isinstance(
                outcome := attempt(plan.runs, dataset, Outputs(Path(gettempdir()))), Success
            ), outcome

        return ready(work)

    return _speeds(_best_seconds({"ours": trial("cuda"), "one core": trial("cpu")}, rounds))


def _sweep(data_dir: Path, rounds: int) -> dict[str, str]:
    random = np.random.default_rng(0)
    [lesson] = regime_stream(load_cora(data_dir), "regular", random, epochs=4, batches=1).train

    def train(device: str) -> None:
        with training_together(device):
            for gain in np.geomspace(0.001, 5, _SWEEP_RUNS):
                DynamicCompetitive(gain=gain, random_state=0, device=device).partial_fit(lesson.x)

    trials = {"ours": ready(train, "cuda"), "one core": ready(train, "cpu")}
    return _speeds(_best_seconds(trials, rounds))


def _per_sample_loop(layout: Layout, patches: torch.Tensor) -> None:
    """Online training as it is usually written: a few launches a step, for all maps at once."""
    grid = torch.tensor(list(np.ndindex(layout.map_shape)), dtype=torch.float32, device="cuda")
    squares = torch.cdist(grid, grid) ** 2
    weights = torch.rand(layout.maps, layout.units, layout.fields.inputs, device="cuda")
    for time, patch in enumerate(patches):
        differences, decay = patch - weights, float(np.exp(-time / 1000))
        scores = (
            weights @ patch / weights.norm(dim=2) if layout.cosine else -differences.norm(dim=2)
        )
        rates = torch.exp(squares[scores.argmax(dim=1)] / (-2 * (4 * decay) ** 2))
        weights.addcmul_(rates[:, :, None], differences, value=0.95 * decay)


def _on_gpu(x: Any) -> Any:
    return x if sparse.issparse(x) else torch.tensor(x, device="cuda")


_best_seconds: Callable[..., dict[str, float]] = partial(best_seconds, wait=torch.cuda.synchronize)


def _speeds(seconds: dict[str, float]) -> dict[str, str]:
    ours = seconds["ours"]
    others = {name: time for name, time in seconds.items() if name != "ours"}
    return {"ms": ratio(1000 * ours)} | {
        f"Speed over {name}": ratio(time / ours) for name, time in others.items()
    }
