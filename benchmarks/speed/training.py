"""Each case's whole array in one call: training, prediction and reconstruction."""

from pathlib import Path
from typing import Any

from benchmarks.speed import inputs, peers
from benchmarks.speed.cases import CASES, Case
from benchmarks.speed.timing import Trial, best_seconds, one_pass, print_table, ratio, ready
from benchmarks.speed.torch_peers import matrix_product
from dendsom_avalanche import PMIClassifier

_PREDICTED = 5000


def report(data_dir: Path, rounds: int) -> None:
    data = {case.name: inputs.load(case.input, data_dir) for case in CASES}
    print_table("Training", {c.name: _training(c, *data[c.name], rounds) for c in CASES})
    print_table("Prediction", {c.name: _prediction(c, data[c.name].x, rounds) for c in CASES})


def _training(case: Case, x: Any, y: Any, rounds: int) -> dict[str, str]:
    layout, model = case.layout(x.shape[1:]), PMIClassifier(case.learner())
    rivals = {
        "Speed over an online peer": peers.online_learners(x, layout, case.has_grid),
        "Speed over a batch peer": peers.batch_learners(x, layout, case.has_grid),
    }
    one_pass(model, x[:300], y[:300])  # Loads the kernels.
    trials = {"ours": ready(one_pass, model, x, y), "product": matrix_product(layout, len(y))}
    trials["numpy"] = matrix_product(layout, len(y), in_numpy=True)
    seconds, speeds = _race(trials, rivals, len(y) * layout.fields.count, rounds)
    return {
        "Seconds": f"{seconds['ours']:.2f}",
        "Time over the product": ratio(seconds["ours"] / seconds["product"]),
        "Over NumPy's": ratio(seconds["ours"] / seconds["numpy"]),
        **speeds,
    }


def _prediction(case: Case, x: Any, rounds: int) -> dict[str, str]:
    layout, x = case.layout(x.shape[1:]), x[:_PREDICTED]
    model, patches = case.learner().partial_fit(x[:500]), _PREDICTED * layout.fields.count
    trials = {"ours": ready(model.predict, x), "product": matrix_product(layout, _PREDICTED)}
    rivals = {"Speed over a peer": peers.searchers(x, layout, rebuild=False)}
    seconds, speeds = _race(trials, rivals, patches, rounds)
    rivals = {"Reconstruction: speed over a peer": peers.searchers(x, layout, rebuild=True)}
    _, rebuilding = _race({"ours": ready(model.reconstruct, x)}, rivals, patches, rounds)
    over_product = ratio(seconds["ours"] / seconds["product"])
    return {"Time over the product": over_product, **speeds, **rebuilding}


def _race(
    trials: dict[str, Trial], rivals: dict[str, list[peers.Peer]], patches: int, rounds: int
) -> tuple[dict[str, float], dict[str, str]]:
    """The trials' seconds, and the speed of "ours" over the fastest in each group of rivals."""
    chosen = {column: peers.fastest(group) for column, group in rivals.items()}
    seconds = best_seconds(trials | {column: peer.trial for column, peer in chosen.items()}, rounds)
    return seconds, {
        column: f"{ratio(seconds[column] / peer.patches * patches / seconds['ours'])} {peer.name}"
        for column, peer in chosen.items()
    }
