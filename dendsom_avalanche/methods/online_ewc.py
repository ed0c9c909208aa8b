"""Online EWC (Schwarz et al., 2018): one penalty, from a decaying sum of Fisher informations."""

from collections.abc import Iterator

from avalanche.core import SupervisedPlugin
from pydantic import Field

from dendsom_avalanche.methods.ewc import EWCParameters, PerSampleEWC
from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import GradientStrategy, gradient_method


class OnlineEWCParameters(EWCParameters):
    decay: float = Field(default=0.8, ge=0, le=1)


class OnlineEWC(GradientStrategy):
    hparams: OnlineEWCParameters
    stored_samples = 0

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [PerSampleEWC(self.hparams.strength, self.hparams.decay)]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="online-ewc",
        summary="EWC with one running penalty",
        strategy=OnlineEWC,
        parameters=OnlineEWCParameters,
        grid={"strength": [1e3, 1e5, 1e7]},
        step_budget_defaults={"strength": (1e8, 1e5, 1e9), "decay": (0.8, 0.7, 0.8)},
        rereads=True,
        citation="Schwarz et al., 2018",
        on_request=True,
    )
