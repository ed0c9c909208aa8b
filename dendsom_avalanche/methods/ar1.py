"""AR1 (Maltoni and Lomonaco, 2019): CWR+, with SI on the backbone in place of freezing it."""

from collections.abc import Iterator

from avalanche.core import SupervisedPlugin
from pydantic import NonNegativeFloat, PositiveFloat

from dendsom_avalanche.methods.cwr import CopyWeights
from dendsom_avalanche.methods.cwr_plus import CWRPlusParameters
from dendsom_avalanche.methods.si import CorrectedSI
from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import GradientStrategy, gradient_method


class AR1Parameters(CWRPlusParameters):
    strength: NonNegativeFloat = 20
    damping: PositiveFloat = 0.1
    cap: PositiveFloat = 0.01
    """The largest importance."""


class AR1(GradientStrategy):
    hparams: AR1Parameters
    stored_samples = 0

    def make_plugins(self) -> list[SupervisedPlugin]:
        hparams = self.hparams
        si = CorrectedSI(hparams.strength, hparams.damping, hparams.cap, excluded=["head"])
        return [CopyWeights(centring=hparams.centring, freeze=False), si]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="ar1",
        summary="CWR+ with synaptic intelligence on the backbone",
        strategy=AR1,
        parameters=AR1Parameters,
        grid={"strength": [20, 2000, 200_000]},
        step_budget_defaults={"centring": "seen"},
        version=2,
        scenarios=("class",),
        predicts_anytime=False,
        citation="Maltoni and Lomonaco, 2019",
        on_request=True,
    )
