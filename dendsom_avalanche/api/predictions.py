"""Finds the predictions that runs left in their output folders."""

from functools import cached_property
from pathlib import Path

import numpy as np

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.records import latest_records
from dendsom_avalanche.report.paper.selection import Item
from dendsom_avalanche.runner.outputs import Predictions, RunFiles
from dendsom_avalanche.runner.store import read_records

_MAX_CLASSES = 5000  # For a dense confusion matrix.


class RunFolders:
    def __init__(self, sources: list[Path]) -> None:
        self._sources = sources
        self._latest = latest_records(read_records(sources))
        self.records = list(self._latest.values())
        if not self.records:
            raise InputError(f"there are no records in {', '.join(map(str, sources))}")

    def predictions(self, item: Item) -> dict[int, Predictions]:
        """By seed. Folders may have been merged, so a run's folder is looked for at any depth."""
        entry, found = item.row.entry, {}
        if not item.row.means:
            raise InputError(f"{entry.method} has seeds that failed or are missing")
        for seed in sorted(item.row.results):
            run = self._latest[item.setting.identity, entry.identity, seed].run
            candidates = (RunFiles(out, run) for out in self._output_folders)
            if not (files := next((f for f in candidates if f.predictions.exists()), None)):
                raise InputError(
                    f"seed {seed} of {entry.method} has no predictions here; they are in "
                    "OUT/runs/, and published pages, searches and clusterers have none"
                )
            found[seed] = files.read_predictions()
        return found

    def confusion(self, item: Item) -> tuple[np.ndarray, list[str]]:
        """Return the counts of (true class, predicted class) over all seeds, and the classes."""
        by_seed = list(self.predictions(item).values())
        if len(classes := by_seed[0].classes) > _MAX_CLASSES:
            raise InputError(f"{len(classes):,} classes are beyond the limit of {_MAX_CLASSES:,}")
        counts = np.zeros((len(classes), len(classes) + 1), int)  # -1 is no prediction.
        for labels, predictions, _ in by_seed:
            np.add.at(counts, (np.concatenate(labels), np.concatenate(predictions)), 1)
        return counts, classes

    def class_accuracies(self, item: Item) -> dict[str, list[float]]:
        """Each tested class's accuracy in percent, for each seed. Empty if a seed is missing."""
        accuracies: dict[str, list[float]] = {}
        for labels, predictions, classes in (
            self.predictions(item).values() if item.row.means else ()
        ):
            y = np.concatenate(labels)
            support, correct = np.bincount(y), np.bincount(y, np.concatenate(predictions) == y)
            for label in np.flatnonzero(support):
                accuracies.setdefault(classes[label], []).append(
                    100 * correct[label] / support[label]
                )
        return accuracies

    @cached_property
    def _output_folders(self) -> list[Path]:
        folders = []
        for source in self._sources:
            for parent, children, _ in source.walk():
                if "runs" in children and "records" in children:
                    folders.append(parent)
                    children.remove("runs")
        return folders
