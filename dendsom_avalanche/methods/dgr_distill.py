"""Deep generative replay with soft labels (van de Ven and Tolias, 2019)."""

from collections.abc import Iterator

from avalanche.core import SupervisedPlugin
from pydantic import PositiveFloat

from dendsom_avalanche.methods.dgr import DGR, DGRParameters, GenerativeReplay
from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import gradient_method


class DistilledDGRParameters(DGRParameters):
    temperature: PositiveFloat = 2


class DistilledDGR(DGR):
    hparams: DistilledDGRParameters

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [GenerativeReplay(self.generator, self.hparams.temperature)]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="dgr-distill",
        summary="Rehearsal of generated samples with soft labels",
        strategy=DistilledDGR,
        parameters=DistilledDGRParameters,
        citation="van de Ven and Tolias, 2019",
        on_request=True,
    )
