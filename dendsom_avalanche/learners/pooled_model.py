"""PooledSOM's two stages, the feature extractor and the discriminant, and their warm-up."""

from dataclasses import asdict
from itertools import pairwise
from typing import Self

import numpy as np

from dendsom_avalanche.kernels import Fields
from dendsom_avalanche.kernels.devices import Array, to_host
from dendsom_avalanche.learners.discriminant import Discriminant, Ridge
from dendsom_avalanche.learners.patch_features import Design, PatchFeatures
from dendsom_avalanche.learners.type_aliases import State
from dendsom_avalanche.learners.warm_up import select_rows


class PooledModel:
    """Buffers images until there are enough to fit the features, and then trains only the LDA."""

    def __init__(
        self, extractor: type[PatchFeatures], design: Design, warm_up: int, seed: int
    ) -> None:
        self._extractor, self.design, self._warm_up, self._seed = extractor, design, warm_up, seed
        self.images: list[np.ndarray] = []
        self._groups: list[int] = []
        self._stages: tuple[PatchFeatures, Discriminant] | None = None

    def update(self, images: Array, groups: np.ndarray) -> None:
        if self._stages is None or self.images:
            n_buffered, on_host = len(self.images), to_host(images)
            stream = [*self.images, *on_host]
            _, length = select_rows(_is_new(stream), self._warm_up)
            n_needed = length - n_buffered if length else len(groups)
            self.images += list(on_host[:n_needed].copy())
            self._groups += groups[:n_needed].tolist()
            self._stages = None  # Discard a provisional fit, made for predicting in the warm-up.
            if not length:
                return
            self._stages = self._fit_buffer()
            self.images, self._groups = [], []
            images, groups = images[n_needed:], groups[n_needed:]
        if len(groups):
            features, discriminant = self._stages
            discriminant.update(features(images), groups)

    def features(self, images: Array) -> Array:
        return self._fitted()[0](images)

    def scores(self, images: Array, ridge: Ridge) -> np.ndarray:
        return self._fitted()[1].scores(self.features(images), ridge)

    def _fitted(self) -> tuple[PatchFeatures, Discriminant]:
        self._stages = self._stages or self._fit_buffer()
        return self._stages

    def _fit_buffer(self) -> tuple[PatchFeatures, Discriminant]:
        images = np.stack(self.images)
        selected, _ = select_rows(_is_new(self.images), self._warm_up)
        features = self._extractor(self.design, images[selected], self._seed)
        rows = features(images)
        discriminant = Discriminant(rows[selected].mean(axis=0), self.design.dtype)
        discriminant.update(rows, np.array(self._groups))
        return features, discriminant

    def state(self) -> State:
        warmed_up = self._stages and not self.images
        return {
            "design": asdict(self.design),
            "warm_up": self._warm_up,
            "seed": self._seed,
            "held_images": np.array(self.images),
            "held_groups": self._groups,
            "stages": [stage.state() for stage in self._stages or ()] if warmed_up else None,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        design = Design(**state["design"] | {"fields": Fields(**state["design"]["fields"])})
        model = cls(PatchFeatures, design, state["warm_up"], state["seed"])
        model.images, model._groups = list(state["held_images"]), state["held_groups"]
        if stages := state["stages"]:
            features, sums = stages
            extractor = PatchFeatures.from_state(features, design)
            model._stages = extractor, Discriminant.from_state(sums)
        return model

    def __getstate__(self) -> State:
        return vars(self) | ({"_stages": None} if self.images else {})


def _is_new(images: list[np.ndarray]) -> np.ndarray:
    """Return whether each image differs from the previous one."""
    return np.array([True, *(a.tobytes() != b.tobytes() for a, b in pairwise(images))])
