"""The plots of `dendsom plot` for a finished run: its accuracy matrix and its saved model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dendsom_avalanche.api.map_plots import plot_prototypes, plot_u_matrix
from dendsom_avalanche.data.images import as_floats, to_grey
from dendsom_avalanche.data.own import ReadOptions
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.records import Record, Result, latest_records
from dendsom_avalanche.registry import installed
from dendsom_avalanche.report import maps
from dendsom_avalanche.report.figures import draw_matrix
from dendsom_avalanche.report.rows import labels
from dendsom_avalanche.report.tables import title
from dendsom_avalanche.runner.datasets import Datasets, public_name
from dendsom_avalanche.runner.outputs import RunFiles
from dendsom_avalanche.runner.store import read_records

_EXAMPLES = 10


@dataclass
class RunFilter:
    """Filters that select one run in an output folder. None matches any value."""

    folder: Path
    dataset: str | None
    method: str | None
    scenario: str | None
    seed: int
    key: str


class RunPlotter:
    """Draws the plots of the one run that a `RunFilter` selects."""

    def __init__(self, choice: RunFilter, datasets: Datasets, options: ReadOptions) -> None:
        self._choice, self._datasets, self._options = choice, datasets, options
        self._record, self._result = _find(choice)
        run = self._record.run
        self._title = f"{run.entry.method} on {run.setting.data_name}, {run.setting.scenario}"

    def matrix(self) -> Figure:
        if not self._result.accuracy_matrix:
            raise InputError(f"{self._title} has no accuracy matrix")
        return draw_matrix(np.array(self._result.accuracy_matrix), self._title)

    def prototypes(self) -> Figure:
        quantizer = self._quantizer()
        shape = None if hasattr(quantizer, "patch_size") else self._images(quantizer).shape[1:]
        return plot_prototypes(quantizer, shape, title=self._title)

    def u_matrix(self) -> Figure:
        return plot_u_matrix(self._quantizer(), title=self._title)

    def reconstructions(self) -> Figure:
        if self._record.run.setting.protocol == "permuted":
            raise InputError(f"{self._title} learnt permuted pixels, which make no picture")
        images = self._images(quantizer := self._quantizer())
        rebuilt = quantizer.reconstruct(images)
        rows = {"test image": as_floats(images), self._record.run.entry.method: rebuilt}
        return maps.draw_reconstructions(rows)

    def _quantizer(self) -> Any:
        from dendsom_avalanche import load_model

        if "smoothing" not in self._record.run.entry.parameters or not self._result.savable:
            raise InputError(f"{self._title} is none of the six quantizers, and has no map to draw")
        if not (file := RunFiles(self._choice.folder, self._record.run).learner).exists():
            raise InputError(f"{self._title} kept no model; run it again with --save-models")
        model: Any = load_model(file)
        return model.quantizer_.set_params(device="cpu")

    def _images(self, quantizer: Any) -> np.ndarray:
        """The first test image of each of the first classes, in grey if the model is."""
        setting = self._record.run.setting
        if setting.features:
            raise InputError(f"the samples of {setting.data_name} are features, not images")
        name = self._choice.dataset or setting.dataset
        if not self._choice.dataset and name not in installed().datasets:
            raise InputError(f"records hold no paths, so name the data {name} with --dataset")
        options = self._options._replace(scale="auto" if setting.scaling == "auto" else "none")
        if setting.protocol == "domains":
            options = options._replace(domain_column="domain")
        dataset = self._datasets.load(name, setting.scored_on, options)
        if dataset.fingerprint != setting.fingerprint:
            raise InputError(f"{name} is not the data of that run; did it have --image-size?")
        if dataset.test_x.ndim != 4:
            raise InputError(f"the samples of {setting.dataset} are not images")
        images = dataset.test_x[np.unique(dataset.test_y, return_index=True)[1][:_EXAMPLES]]
        return images if images[0].size == quantizer.n_features_in_ else to_grey(images)


PLOTS = {
    "matrix": RunPlotter.matrix,
    "prototypes": RunPlotter.prototypes,
    "u-matrix": RunPlotter.u_matrix,
    "reconstructions": RunPlotter.reconstructions,
}


def _find(choice: RunFilter) -> tuple[Record, Result]:
    dataset = choice.dataset and public_name(choice.dataset)
    found = [
        record
        for record in latest_records(read_records([choice.folder])).values()
        if record.result and record.run.seed == choice.seed
        if record.run.key.startswith(choice.key)
        if dataset in (None, record.run.setting.dataset)
        if choice.method in (None, record.run.entry.method)
        if choice.scenario in (None, record.run.setting.scenario)
    ]
    found = [record for record in found if record.run.setting.scored_on == "test"] or found
    if not found:
        raise InputError(f"{choice.folder} has no such finished run of seed {choice.seed}")
    if len(found) > 1:
        shown = [record.run for record in found[:5]]
        names = zip(shown, labels([run.entry for run in shown]), strict=True)
        listed = "; ".join(f"{run.key[:8]} is {name}, {title(run.setting)}" for run, name in names)
        raise InputError(
            f"{len(found)} runs match; choose with --method, --scenario, --dataset or --key: "
            + listed
        )
    assert found[0].result
    return found[0], found[0].result
