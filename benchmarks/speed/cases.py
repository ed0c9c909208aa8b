"""Each learner and metric rule, on the thesis's inputs and on others."""

from typing import Any, NamedTuple

from sklearn.base import clone

from dendsom_avalanche import RSOM, SOM, DendSOM, DynamicCompetitive, DynamicGNG, DynamicSOM
from dendsom_avalanche.kernels import Fields, Layout


class Case(NamedTuple):
    input: str
    template: Any

    def learner(self, threads: int = 1) -> Any:
        return clone(self.template).set_params(random_state=0, n_jobs=threads)

    def layout(self, sample_shape: tuple[int, ...]) -> Layout:
        """Its winner search. A dynamic network's is that of a Euclidean SOM."""
        layout = self.template.check_settings(sample_shape)
        if isinstance(layout, Layout):
            return layout
        return Layout(Fields.whole(layout.inputs), layout.map_shape, shared=True, cosine=False)

    @property
    def has_grid(self) -> bool:
        return hasattr(self.template, "map_shape")

    @property
    def name(self) -> str:
        model = self.template
        size = "{}x{}".format(*model.map_shape) if self.has_grid else model.n_units
        rule = getattr(model, "metric", None) or model.law
        return f"{type(model).__name__} {size}, {rule}: {self.input}"


_EUCLIDEAN: dict[str, Any] = {"metric": "euclidean"}
_RECONSTRUCTING = {"patch_size": 4, "stride": 2, "learning_rate": 0.5, **_EUCLIDEAN}

CASES = [
    Case("MNIST", DendSOM()),
    Case("MNIST", DendSOM(**_EUCLIDEAN)),
    Case("CIFAR-10, grey", DendSOM(map_shape=(12, 12), patch_size=4, stride=2, critical_rate=5e-5)),
    Case("colour", DendSOM(map_shape=(5, 7), patch_size=6, stride=3, **_EUCLIDEAN)),
    Case("64x64", DendSOM(map_shape=(13, 13), patch_size=14, stride=10)),
    Case("MNIST, 10,000", RSOM(map_shape=(52, 52), **_RECONSTRUCTING)),
    Case("colour", RSOM(map_shape=(13, 13), patch_size=6, stride=6)),
    Case("MNIST", SOM()),
    Case("embeddings", SOM(map_shape=(5, 7))),
    Case("colour", SOM(map_shape=(13, 13), **_EUCLIDEAN)),
    Case("embeddings", SOM(map_shape=(40, 40))),
    Case("64x64", SOM(map_shape=(40, 40), **_EUCLIDEAN)),
    Case("text", SOM(map_shape=(40, 40))),
    Case("64x64", DynamicCompetitive(n_units=35)),
    Case("embeddings", DynamicCompetitive(n_units=1600, law="inverse")),
    Case("colour", DynamicSOM(map_shape=(13, 13), law="quadratic")),
    Case("text", DynamicSOM(map_shape=(13, 13))),
    Case("embeddings", DynamicGNG(n_units=169, law="constant")),
]
