"""PooledSOM with one part taken out or replaced: a plugin file, for `--plugin`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from dendsom_avalanche import PooledSOMClassifier
from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.learners.hit_matrix import HitMatrix
from dendsom_avalanche.learners.patch_features import PatchFeatures
from dendsom_avalanche.methods import pooled_som
from dendsom_avalanche.registry import Context, Method, hookimpl


class RandomPatches(PatchFeatures):
    def _choose_units(self, patches: np.ndarray, random: np.random.Generator) -> np.ndarray:
        # A blank patch would make a unit that never answers.
        lengths = np.linalg.norm(patches, axis=1)
        chosen = random.choice(patches[lengths > 0.1 * lengths.mean()], self.design.units, False)
        return normalize(chosen).astype(np.float32)


class Unwhitened(PatchFeatures):
    def _whitening(self, patches: np.ndarray) -> np.ndarray:
        return np.eye(patches.shape[1]) / patches.std()  # So that `threshold` keeps its meaning.


class HitMatrixReadOut:
    """The same map, whose strongest signed response at each place is counted as DendSOM would."""

    takes_images = True

    def __init__(self, settings: pooled_som.PooledSOMParameters, context: Context) -> None:
        design = settings.classifier().check_settings(context.sample_shape)
        self._design, self._warm_up, self._seed = design, settings.warm_up, context.seed
        self._hits = HitMatrix(design.fields.count, 2 * design.units, np.dtype(int))
        self._features: Any = None

    @property
    def classes_(self) -> np.ndarray:
        return self._hits.classes

    def partial_fit(self, X: np.ndarray, y: np.ndarray) -> None:
        rows = as_floats(X).reshape(len(X), -1)
        self._features = self._features or PatchFeatures(
            self._design, rows[: self._warm_up], self._seed
        )
        for winners in self._winners(X):
            self._hits.count(winners, y)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return np.sum([self._hits.pmi(winners, 0.01) for winners in self._winners(X)], axis=0)

    def _winners(self, X: np.ndarray) -> np.ndarray:
        """(views, images, places)."""
        found = []
        for _, parts in self._features.responses(as_floats(X).reshape(len(X), -1)):
            responses = parts.by_view()
            responses = responses.reshape(*responses.shape[:2], -1, self._design.units)
            units = abs(responses).argmax(axis=3)
            negative = np.take_along_axis(responses, units[..., None], axis=3)[..., 0] < 0
            found.append((2 * units + negative).astype(np.int32))
        return np.concatenate(found).swapaxes(0, 1)


def _with_features(kind: type[PatchFeatures]) -> Any:
    variant = type(kind.__name__, (PooledSOMClassifier,), {"_features": kind})
    return lambda settings, context: variant(**dict(settings), random_state=context.seed)


def _builder(classifier: Any) -> Any:
    def build(settings: pooled_som.PooledSOMParameters, context: Context) -> Any:
        from dendsom_avalanche.strategies import LearnerStrategy

        return LearnerStrategy(classifier(settings, context), evaluator=None)

    return build


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    [whole] = pooled_som.dendsom_methods()
    for name, classifier in {
        "random-patches": _with_features(RandomPatches),
        "no-whitening": _with_features(Unwhitened),
        "hit-matrix": HitMatrixReadOut,
    }.items():
        yield replace(
            whole, name=name, build=_builder(classifier), stored_samples=None, devices=("cpu",)
        )
