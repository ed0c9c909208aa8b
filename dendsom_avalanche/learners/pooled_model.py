"""PooledSOM's two stages, and the warm-up that comes before them."""

from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np

from dendsom_avalanche.kernels import Fields
from dendsom_avalanche.kernels.devices import to_host
from dendsom_avalanche.learners.discriminant import Discriminant, Ridge
from dendsom_avalanche.learners.patch_features import Design, PatchFeatures
from dendsom_avalanche.learners.warm_up import choose_rows


class PooledModel:
    """Holds images until there are enough for the map, and from then on passes them through."""

    def __init__(self, kind: type[PatchFeatures], design: Design, warm_up: int, seed: int) -> None:
        self._kind, self.design, self._warm_up, self._seed = kind, design, warm_up, seed
        self.images: list[np.ndarray] = []
        self._groups: list[int] = []
        self._stages: tuple[PatchFeatures, Discriminant] | None = None

    def update(self, images: Any, groups: np.ndarray) -> None:
        if self._stages is None or self.images:
            held, on_host = len(self.images), to_host(images)
            stream = [*self.images, *on_host]
            _, length = choose_rows(_is_new(stream), self._warm_up)
            wanted = length - held if length else len(groups)
            self.images += list(on_host[:wanted].copy())
            self._groups += groups[:wanted].tolist()
            self._stages = None  # Any that there were stood in for the real ones.
            if not length:
                return
            self._stages = self._from_held()
            self.images, self._groups = [], []
            images, groups = images[wanted:], groups[wanted:]
        if len(groups):
            features, discriminant = self._stages
            discriminant.update(features(images), groups)

    def scores(self, images: Any, ridge: Ridge) -> np.ndarray:
        features, discriminant = self._stages = self._stages or self._from_held()
        return discriminant.scores(features(images), ridge)

    def _from_held(self) -> tuple[PatchFeatures, Discriminant]:
        images = np.stack(self.images)
        chosen, _ = choose_rows(_is_new(self.images), self._warm_up)
        features = self._kind(self.design, images[chosen], self._seed)
        rows = features(images)
        discriminant = Discriminant(origin=rows[chosen].mean(axis=0))
        discriminant.update(rows, np.array(self._groups))
        return features, discriminant

    def state(self) -> dict[str, Any]:
        settled = self._stages and not self.images
        return {
            "design": asdict(self.design),
            "warm_up": self._warm_up,
            "seed": self._seed,
            "held_images": np.array(self.images),
            "held_groups": self._groups,
            "stages": [stage.state() for stage in self._stages or ()] if settled else None,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> PooledModel:
        design = Design(**state["design"] | {"fields": Fields(**state["design"]["fields"])})
        model = cls(PatchFeatures, design, state["warm_up"], state["seed"])
        model.images, model._groups = list(state["held_images"]), state["held_groups"]
        if state["stages"]:
            features, sums = state["stages"]
            model._stages = (
                PatchFeatures.from_state(features, design),
                Discriminant.from_state(sums),
            )
        return model

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"_stages": None} if self.images else {})


def _is_new(images: list[np.ndarray]) -> np.ndarray:
    """Whether each differs from the one before."""
    return np.array([True, *(a.tobytes() != b.tobytes() for a, b in pairwise(images))])
