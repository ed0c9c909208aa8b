"""The plots of `dendsom plot` that train dynamic networks, with default parameters."""

import numpy as np
from matplotlib.figure import Figure

from dendsom_avalanche.data import Dataset, Stream
from dendsom_avalanche.data.regimes import regime_stream
from dendsom_avalanche.learners import DynamicCompetitive, DynamicGNG, DynamicSOM
from dendsom_avalanche.report.networks import Topology, draw_learning_rates, draw_topologies


def plot_topology(dataset: Dataset, seed: int) -> Figure:
    stream = _stream(dataset, "regular", seed)
    [train], [test] = stream.train, stream.test
    networks = {}
    for title, model in {
        "Self-organising map": DynamicSOM(random_state=seed),
        "Growing neural gas": DynamicGNG(random_state=seed),
    }.items():
        units = np.arange(model.partial_fit(train.x).n_units_)
        hits = np.zeros((len(units), len(dataset.classes)), int)
        np.add.at(hits, (model.predict(test.x), test.y), 1)
        adjacency = model.are_neighbours(units[:, None], units)
        networks[title] = Topology(adjacency, hits, getattr(model, "positions_", None))
    return draw_topologies(networks, list(map(str, dataset.classes)))


def plot_rates(dataset: Dataset, seed: int) -> Figure:
    parts = _stream(dataset, "drift", seed).train
    dynamic = [
        (law, per_unit) for law in ("linear", "quadratic", "inverse") for per_unit in (False, True)
    ]
    rates = {}
    for law, per_unit in [*dynamic, ("constant", False)]:
        model = DynamicCompetitive(law=law, per_unit=per_unit, random_state=seed)
        rates[law, per_unit] = np.concatenate([model.trace(part.x).rates for part in parts])
    return draw_learning_rates(
        rates, [(str(dataset.classes[part.y[0]]), len(part)) for part in parts]
    )


def _stream(dataset: Dataset, regime: str, seed: int) -> Stream:
    return regime_stream(dataset, regime, np.random.default_rng(seed), epochs=4, batches=1)


PLOTS = {"topology": plot_topology, "rates": plot_rates}
