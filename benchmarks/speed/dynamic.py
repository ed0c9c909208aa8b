"""A run of the CORA study, against MiniSom on the same samples."""

from functools import partial
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from benchmarks.speed.peers import minisom_pass
from benchmarks.speed.timing import Trial, best_seconds, print_table, ready
from benchmarks.speed.torch_peers import dense
from dendsom_avalanche import DynamicCompetitive, DynamicGNG, DynamicSOM
from dendsom_avalanche.runner.attempt import Outputs, Success, attempt
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.problems import make_stream
from dendsom_avalanche.runner.suite import Suite

_NETWORKS = {"competitive": DynamicCompetitive, "som": DynamicSOM, "gng": DynamicGNG}
_REPEATS = 10  # One run is too short to time alone.


def report(data_dir: Path, rounds: int) -> None:
    methods = [f"dynamic-{name}" for name in _NETWORKS]
    values = {"datasets": "cora", "scenarios": "regular", "methods": methods}
    outputs = Outputs(Path(gettempdir()))  # Clusterers leave no files.
    plan = make_plan(Suite.parse(values, "suite"), {}, Datasets(data_dir))
    runs, [dataset] = plan.runs, plan.datasets.values()
    cora = make_stream(runs[0].setting, 0, dataset).train[0].x

    def whole_runs(run: Any) -> None:
        assert all(isinstance(attempt([run], dataset, outputs), Success) for _ in range(_REPEATS))

    def fits(learner: Any, samples: Any, **settings: Any) -> None:
        for _ in range(_REPEATS):
            learner(random_state=0, **settings).partial_fit(samples)

    trials: dict[str, Trial] = {"minisom": minisom_pass((5, 5), dense(cora), "euclidean")}
    for (name, learner), run in zip(_NETWORKS.items(), runs, strict=True):
        for task, work in {
            "cora": partial(fits, learner, cora),
            "short": partial(fits, learner, cora, window=10),
            "long": partial(fits, learner, cora, window=100),
            "run": partial(whole_runs, run),
        }.items():
            trials[f"{name} {task}"] = ready(work)
    seconds = best_seconds(trials, rounds + 1)  # The first round loads the kernels.

    def row(name: str) -> dict[str, str]:
        each = {task: seconds[f"{name} {task}"] / _REPEATS for task in ("cora", "run")}
        windows = seconds[f"{name} long"] / seconds[f"{name} short"]
        return {
            "Training": f"{each['cora'] * 1e3:.1f} ms",
            "Speed over MiniSom": f"{seconds['minisom'] / each['cora']:.0f}",
            "With its measures": f"{each['run'] * 1e3:.1f} ms",
            "Such runs in MiniSom's time": f"{seconds['minisom'] / each['run']:.0f}",
            "Time with a window of 100 over 10": f"{windows:.2f}",
        }

    print_table(
        "CORA, 25 units", {learner.__name__: row(name) for name, learner in _NETWORKS.items()}
    )
