"""`dendsom plot`, of dynamic networks, which it trains with their defaults."""

import numpy as np
from matplotlib.figure import Figure

from dendsom_avalanche.data import Dataset, Stream
from dendsom_avalanche.data.regimes import regime_stream
from dendsom_avalanche.learners import DynamicCompetitive, DynamicGNG, DynamicSOM
from dendsom_avalanche.report.networks import Topology, draw_rates, draw_topologies


def plot_topology(dataset: Dataset, seed: int) -> Figure:
    stream = _stream(dataset, "regular", seed)
    [lesson], [everything] = stream.train, stream.test
    networks = {}
    for title, model in {
        "Self-organising map": DynamicSOM(random_state=seed),
        "Growing neural gas": DynamicGNG(random_state=seed),
    }.items():
        units = np.arange(model.partial_fit(lesson.x).n_units_)
        wins = np.zeros((len(units), len(dataset.classes)), int)
        np.add.at(wins, (model.predict(everything.x), everything.y), 1)
        joined = model.are_neighbours(units[:, None], units)
        networks[title] = Topology(joined, wins, getattr(model, "positions_", None))
    return draw_topologies(networks, list(map(str, dataset.classes)))


def plot_rates(dataset: Dataset, seed: int) -> Figure:
    lessons = _stream(dataset, "drift", seed).train
    dynamic = [
        (law, per_unit) for law in ("linear", "quadratic", "inverse") for per_unit in (False, True)
    ]
    rates = {}
    for law, per_unit in [*dynamic, ("constant", False)]:
        model = DynamicCompetitive(law=law, per_unit=per_unit, random_state=seed)
        rates[law, per_unit] = np.concatenate([model.trace(lesson.x).rates for lesson in lessons])
    return draw_rates(rates, [(str(dataset.classes[part.y[0]]), len(part)) for part in lessons])


def _stream(dataset: Dataset, regime: str, seed: int) -> Stream:
    return regime_stream(dataset, regime, np.random.default_rng(seed), epochs=4, batches=1)


PLOTS = {"topology": plot_topology, "rates": plot_rates}
