"""One Class-IL run three ways: the bare estimator, the strategy and the command line."""

from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import numpy as np

from benchmarks.speed import inputs
from benchmarks.speed.timing import Trial, best_seconds, command, print_table, ratio, ready
from dendsom_avalanche.data import Dataset
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.problems import set_up
from dendsom_avalanche.runner.suite import Suite
from dendsom_avalanche.strategies import make_benchmark


def report(data_dir: Path, rounds: int) -> None:
    mnist = inputs.load("MNIST", data_dir)
    long = inputs.Labelled(np.concatenate([mnist.x] * 10), np.tile(mnist.y, 10))
    problems = {
        "dendsom: MNIST, 5 tasks": (mnist, 5),
        "dendsom: ten times MNIST, 5 tasks": (long, 5),
        "dendsom: colour, 200 classes, 50 tasks": (inputs.images((3, 24, 24)), 50),
    }
    rows = {
        name: _measure(name.partition(":")[0], *problem, rounds)
        for name, problem in problems.items()
    }
    print_table("A run with its tests", rows)


def _measure(method: str, data: inputs.Labelled, tasks: int, rounds: int) -> dict[str, str]:
    with TemporaryDirectory() as folder:
        whole, tiny = Path(folder, "whole.npz"), Path(folder, "tiny.npz")
        _save(whole, data)
        _save(tiny, inputs.Labelled(data.x[:120], np.arange(120) % 4))
        choices = {"methods": method, "scenarios": "class", "protocol": {"tasks": tasks}}
        plan = make_plan(Suite.parse(choices | {"datasets": whole}, "suite"), {}, Datasets())
        dataset: Dataset = next(iter(plan.datasets.values()))
        [(declaration, parameters)], stream, context = set_up(plan.runs, dataset, Path(folder))

        def estimator() -> Any:
            model = declaration.build(parameters, context).classifier
            train, test = [(p.x, p.y) for p in stream.train], stream.all_tests.x
            return lambda: [model.partial_fit(x, y).predict(test) for x, y in train]

        def strategy() -> Any:
            learner, benchmark = declaration.build(parameters, context), make_benchmark(stream)
            tests = benchmark.test_stream
            return lambda: [(learner.train(e), learner.eval(tests)) for e in benchmark.train_stream]

        def command_line(file: Path, tasks: int) -> None:
            flags = f"--method {method} --scenario class --tasks {tasks}".split()
            command("dendsom", "run", *flags, "--dataset", file, "--out", mkdtemp(dir=folder))

        trials: dict[str, Trial] = {"estimator": estimator, "strategy": strategy}
        trials["reading"] = ready(lambda: dict(np.load(whole)))
        trials |= {"whole": ready(command_line, whole, tasks), "tiny": ready(command_line, tiny, 2)}
        seconds = best_seconds(trials, rounds)
    bare, work = seconds["estimator"], seconds["whole"] - seconds["tiny"]
    return {
        "Estimator": f"{bare:.1f} s",
        "Strategy: time over that": ratio(seconds["strategy"] / bare),
        "Command: time over that": ratio(work / (bare + seconds["reading"])),
    }


def _save(path: Path, data: inputs.Labelled) -> None:
    (x, y), cut = data, len(data.y) // 6
    np.savez(path, x_train=x[cut:], y_train=y[cut:], x_test=x[:cut], y_test=y[:cut])
