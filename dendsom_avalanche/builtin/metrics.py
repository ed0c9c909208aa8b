from collections.abc import Iterator

from dendsom_avalanche.metrics import continual
from dendsom_avalanche.registry import Metric, hookimpl


@hookimpl
def dendsom_metrics() -> Iterator[Metric]:
    for name, summary, compute in (
        ("accuracy", "Of all test samples at the end", continual.final_accuracy),
        ("balanced_accuracy", "Mean over the classes at the end", continual.balanced_accuracy),
        ("average_accuracy", "Mean along the stream", continual.average_accuracy),
        ("anytime_accuracy", "Mean over the tests of --test-every", continual.anytime_accuracy),
        ("worst_case_accuracy", "Each task's lowest in those tests", continual.worst_case_accuracy),
    ):
        yield Metric(name=name, summary=summary, compute=compute, takes_evaluation=True)
    for name, summary, of_matrix in (
        ("forgetting", "Earlier tasks' fall from their best", continual.forgetting),
        ("backward_transfer", "Earlier tasks' gain since learnt", continual.backward_transfer),
    ):
        yield Metric(name=name, summary=summary, compute=of_matrix)
