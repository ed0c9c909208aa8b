"""PooledSOM: a map of whitened patches, pooled, with a read-out in closed form."""

from collections.abc import Iterator
from typing import Any, Literal

from dendsom_avalanche import PooledSOMClassifier
from dendsom_avalanche.methods.base import Pair, blank_sample, learner_strategy, require_images
from dendsom_avalanche.registry import Context, Method, Parameters, Problem, hookimpl


class PooledSOMParameters(Parameters):
    map_shape: Pair = (16, 16)
    patch_size: Pair | None = None
    grid: int = 3
    threshold: float = 0.5
    mirror: bool = False
    hidden: int = 0
    ridge: float = 0.03
    warm_up: int = 500
    dtype: Literal["float32", "float64"] = "float64"

    def classifier(self, **options: Any) -> PooledSOMClassifier:
        return PooledSOMClassifier(**dict(self) | options)

    def check(self, problem: Problem) -> None:
        require_images(problem)
        self.classifier().check_settings(problem.sample_shape)

    def build(self, context: Context) -> Any:
        # This loads the kernels before the timing starts.
        blank = blank_sample(context)
        blank.flat[::2] = 1
        tiny = self.classifier(map_shape=1, warm_up=1, device=context.device)
        tiny.partial_fit(blank.repeat(2, axis=0), [0, 0])
        classifier = self.classifier(random_state=context.seed, device=context.device)
        return learner_strategy(classifier, context)


# Chosen on validation data, in Class-IL, for a state of about 90 MB.
_GREY = {"map_shape": (5, 6), "grid": 5, "threshold": 0.5, "hidden": 4000, "mirror": False}
_MNIST = _GREY | {"patch_size": 7, "ridge": 0.01}
_COLOUR = {"patch_size": 5, "threshold": 1, "mirror": True, "ridge": 0.01}
_CHOSEN: dict[str, dict[str, Any]] = {
    "mnist": _MNIST,
    "fashion-mnist": _GREY | {"patch_size": 5, "ridge": 0.003},
    "cifar10": _COLOUR,
    "cifar10-jpeg": _COLOUR,
}
_MIN_SIDE = 16  # Of images that these settings suit.
_MANY_SAMPLES = 10_000


def _defaults(problem: Problem) -> dict[str, Any]:
    """Return defaults for the kind and amount of data."""
    # Features beyond a few for each training sample only cost time.
    sized = {"map_shape": min(16, max(4, round((problem.training_samples / 18) ** 0.5)))}
    channels, *sides = problem.sample_shape
    if min(sides, default=0) < _MIN_SIDE:
        return sized
    if channels == 3:
        return sized | _COLOUR
    return _GREY | {"ridge": 0.01} if problem.training_samples >= _MANY_SAMPLES else sized


def _tuned(problem: Problem) -> dict[str, Any]:
    return _CHOSEN.get(problem.dataset, {})


def _grid(problem: Problem) -> dict[str, list[float]]:
    """Four ridges, from the one that was chosen for this dataset upwards."""
    ridges = [0.003, 0.01, 0.03, 0.1, 0.3]
    least = _CHOSEN.get(problem.dataset, {}).get("ridge", 0.01)
    return {"threshold": [0.25, 0.5, 1], "ridge": ridges[ridges.index(least) :][:4]}


def _small(problem: Problem) -> dict[str, Any]:
    """About 1,000 features, which take less than 5 MB."""
    shape, grid = ((4, 5), 5) if problem.dataset == "fashion-mnist" else ((7, 8), 3)
    return {"map_shape": shape, "grid": grid, "hidden": 0}


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield Method(
        name="pooled-som",
        summary="A map of whitened patches, pooled, with a read-out in closed form",
        build=PooledSOMParameters.build,
        parameters=PooledSOMParameters,
        defaults=_defaults,
        tuned=_tuned,
        presets={"small": _small, "mnist": lambda problem: _MNIST},
        check=PooledSOMParameters.check,
        grid=_grid,
        needs_boundaries=False,
        buffer=lambda hparams: hparams.warm_up,
        stored_samples=lambda strategy: strategy.classifier.held,
        devices=("cpu", "cuda"),
    )
