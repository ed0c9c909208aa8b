from collections.abc import Iterator

from dendsom_avalanche.metrics import continual
from dendsom_avalanche.registry import Metric, hookimpl


@hookimpl
def dendsom_metrics() -> Iterator[Metric]:
    for name, summary, compute in (
        ("accuracy", "Mean over all tasks at the end", continual.final_accuracy),
        ("average_accuracy", "Mean along the stream", continual.average_accuracy),
        ("forgetting", "Earlier tasks' fall from their best", continual.forgetting),
        ("backward_transfer", "Earlier tasks' gain since learnt", continual.backward_transfer),
    ):
        yield Metric(name=name, summary=summary, compute=compute)
