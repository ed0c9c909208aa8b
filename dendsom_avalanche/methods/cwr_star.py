"""CWR* (Lomonaco, Maltoni and Pellegrini, 2020), by Avalanche's own plugin."""

from collections.abc import Iterator

from avalanche.core import SupervisedPlugin
from avalanche.training.plugins import CWRStarPlugin

from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import GradientParameters, GradientStrategy, gradient_method


class CWRStar(GradientStrategy):
    hparams: GradientParameters
    stored_samples = 0
    head_bias = False  # The plugin neither resets nor keeps a bias, which would favour new classes.

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [CWRStarPlugin(self.model, "head")]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="cwr-star",
        summary="CWR+ for classes that come again",
        strategy=CWRStar,
        scenarios=("domain", "class"),
        predicts_anytime=False,
        citation="Lomonaco, Maltoni and Pellegrini, 2020",
        on_request=True,
    )
