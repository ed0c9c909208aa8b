"""PooledSOM's two stages, and the warm-up that comes before them."""

from dataclasses import asdict
from typing import Any

import numpy as np

from dendsom_avalanche.kernels import Fields
from dendsom_avalanche.kernels.devices import to_host
from dendsom_avalanche.learners.discriminant import Discriminant
from dendsom_avalanche.learners.patch_features import Design, PatchFeatures


class PooledModel:
    """Holds images until there are enough for the map, and from then on passes them through."""

    def __init__(self, kind: type[PatchFeatures], design: Design, warm_up: int, seed: int) -> None:
        self._kind, self.design, self._warm_up, self._seed = kind, design, warm_up, seed
        self.images: list[np.ndarray] = []
        self._groups: list[int] = []
        self._stages: tuple[PatchFeatures, Discriminant] | None = None

    def learn(self, images: Any, groups: np.ndarray) -> None:
        if self._stages is None or self.images:
            wanted = self._warm_up - len(self.images)
            self.images += list(to_host(images[:wanted]).copy())
            self._groups += groups[:wanted].tolist()
            self._stages = None  # Any that there were stood in for the real ones.
            if len(self.images) < self._warm_up:
                return
            self._stages = self._from_held()
            self.images, self._groups = [], []
            images, groups = images[wanted:], groups[wanted:]
        if len(groups):
            features, discriminant = self._stages
            discriminant.learn(features(images), groups)

    def scores(self, images: Any, ridge: float) -> np.ndarray:
        features, discriminant = self._stages = self._stages or self._from_held()
        return discriminant.scores(features(images), ridge)

    def _from_held(self) -> tuple[PatchFeatures, Discriminant]:
        images = np.stack(self.images)
        features = self._kind(self.design, images, self._seed)
        rows = features(images)
        discriminant = Discriminant(origin=rows.mean(axis=0))
        discriminant.learn(rows, np.array(self._groups))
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
    def restored(cls, state: dict[str, Any]) -> "PooledModel":
        design = Design(**state["design"] | {"fields": Fields(**state["design"]["fields"])})
        model = cls(PatchFeatures, design, state["warm_up"], state["seed"])
        model.images, model._groups = list(state["held_images"]), state["held_groups"]
        if state["stages"]:
            features, sums = state["stages"]
            model._stages = PatchFeatures.restored(features, design), Discriminant.restored(sums)
        return model

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"_stages": None} if self.images else {})
