"""Computes new or edited metrics of finished runs, from their matrices and predictions."""

import time
from pathlib import Path

import numpy as np

from dendsom_avalanche.metrics.continual import Evaluation
from dendsom_avalanche.records import Record
from dendsom_avalanche.registry import installed
from dendsom_avalanche.runner.outputs import RunFiles


def missing_metrics(record: Record, wanted: dict[str, str]) -> list[str]:
    """`wanted` maps the names of metrics to the digests of their code."""
    return [name for name, digest in wanted.items() if record.run.metric_keys.get(name) != digest]


def can_rescore(record: Record, wanted: dict[str, str], out: Path) -> bool:
    metrics = (installed().metrics[name] for name in missing_metrics(record, wanted))
    needs_predictions = any(metric.takes_evaluation for metric in metrics)
    return not needs_predictions or RunFiles(out, record.run).predictions.exists()


def rescored(record: Record, wanted: dict[str, str], out: Path) -> Record:
    """Return a newer record of the same run. It keeps its other scores."""
    run, result, metrics = record.run, record.result, installed().metrics
    assert result
    files, scores = RunFiles(out, run), dict(result.scores)
    labels, predictions, _ = (
        files.read_predictions() if files.predictions.exists() else ([], [], [])
    )
    matrix = np.array(result.accuracy_matrix)
    evaluation = Evaluation(matrix, labels, predictions, result.anytime_accuracies)
    for name in missing_metrics(record, wanted):
        with metrics.wrap_errors(name):
            scores[name] = metrics[name].score(evaluation)
    changes = {"metrics": list(scores), "metric_keys": run.metric_keys | wanted}
    return record.model_copy(
        update={
            "run": run.model_copy(update=changes),
            "result": result.model_copy(update={"scores": scores}),
            "finished": max(time.time(), record.finished + 1e-3),
        }
    )
