"""Computes new or edited metrics of finished runs, from their matrices and predictions."""

import time
from pathlib import Path

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from dendsom_avalanche.metrics.continual import Evaluation
from dendsom_avalanche.records import Record
from dendsom_avalanche.registry import PluginFile, installed, plugin_files
from dendsom_avalanche.runner.loky_internals import start_resource_tracker
from dendsom_avalanche.runner.outputs import RunFiles


def missing_metrics(record: Record, wanted: dict[str, str]) -> list[str]:
    """`wanted` maps the names of metrics to the digests of their code."""
    return [name for name, digest in wanted.items() if record.run.metric_keys.get(name) != digest]


def can_rescore(record: Record, wanted: dict[str, str], out: Path) -> bool:
    metrics = (installed().metrics[name] for name in missing_metrics(record, wanted))
    needs_predictions = any(metric.takes_evaluation for metric in metrics)
    return not needs_predictions or RunFiles(out, record.run).predictions.exists()


def rescore(
    records: list[Record], rows: set[str], wanted: dict[str, str], out: Path
) -> list[Record]:
    """Return newer records for those of `rows` that lack a metric, and all that have an old one.

    So no mean and no column mixes two definitions. It is done in a new process, since this one may
    have imported a metric's code before it was edited.
    """
    work = []
    for record in records:
        is_planned = record.run.row_key in rows
        own = {name: wanted[name] for name in wanted if is_planned or name in record.run.metrics}
        is_lost = not can_rescore(record, own, out) and "" in record.run.metric_keys.values()
        if missing_metrics(record, own) and not is_lost:
            work.append((record, own))
    if not work:
        return []
    start_resource_tracker()
    with ProcessPoolExecutor(max_workers=1) as process:
        return process.submit(_rescore_each, work, out, installed().files).result()


def _rescore_each(
    work: list[tuple[Record, dict[str, str]]], out: Path, files: tuple[PluginFile, ...]
) -> list[Record]:
    with plugin_files(files):
        return [_rescored(record, wanted, out) for record, wanted in work]


def _rescored(record: Record, wanted: dict[str, str], out: Path) -> Record:
    """It keeps its other scores. One that needs predictions which are gone is not defined."""
    run, result, metrics = record.run, record.result, installed().metrics
    assert result
    files, scores = RunFiles(out, run), dict(result.scores)
    labels, predictions, _ = (
        files.read_predictions() if files.predictions.exists() else ([], [], [])
    )
    matrix = np.array(result.accuracy_matrix)
    evaluation = Evaluation(matrix, labels, predictions, result.anytime_accuracies)
    for name in missing_metrics(record, wanted):
        scores[name] = None
        if labels or not metrics[name].takes_evaluation:
            with metrics.wrap_errors(name):
                scores[name] = metrics[name].score(evaluation)
        else:
            wanted = wanted | {name: ""}  # So that a suite which wants it runs it again.
    changes = {"metrics": list(scores), "metric_keys": run.metric_keys | wanted}
    return record.model_copy(
        update={
            "run": run.model_copy(update=changes),
            "result": result.model_copy(update={"scores": scores}),
            "finished": max(time.time(), record.finished + 1e-3),
        }
    )
