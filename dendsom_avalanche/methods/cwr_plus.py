"""CWR+ (Maltoni and Lomonaco, 2019): CWR with a head that starts from 0, and centred rows."""

from collections.abc import Iterator
from typing import Literal

from avalanche.core import SupervisedPlugin

from dendsom_avalanche.methods.cwr import CopyWeights
from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import GradientParameters, GradientStrategy, gradient_method


class CWRPlusParameters(GradientParameters):
    centring: Literal["task", "seen"] = "task"
    """The mean that is subtracted from a task's rows: their own, or that of all rows so far."""


class CWRPlus(GradientStrategy):
    hparams: CWRPlusParameters
    stored_samples = 0

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [CopyWeights(centring=self.hparams.centring, freeze=True)]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="cwr+",
        summary="CWR with centred rows that start from 0",
        strategy=CWRPlus,
        parameters=CWRPlusParameters,
        step_budget_defaults={"centring": "seen"},
        version=2,
        scenarios=("class",),
        predicts_anytime=False,
        citation="Maltoni and Lomonaco, 2019",
        on_request=True,
    )
