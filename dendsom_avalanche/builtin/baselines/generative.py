"""The baselines that model the samples themselves."""

import math
from functools import partial
from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt

from dendsom_avalanche.builtin.baselines.training import Adam, Training, baseline
from dendsom_avalanche.builtin.tuned import tuned
from dendsom_avalanche.registry import Context, Method, Parameters, Problem, Unsuitable

_MOST_LDA_INPUTS = 16_384


class Autoencoding(Adam):
    hidden: PositiveInt
    latent: PositiveInt

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if not problem.in_unit_range:
            raise Unsuitable("its VAE needs pixels, or other values between 0 and 1")

    def vae(self, context: Context) -> Any:
        from dendsom_avalanche.strategies.baselines.vae import VAE

        return VAE(context.sample_shape, self.hidden, self.latent)


class DGR(Autoencoding, Training):
    hidden: PositiveInt = 400
    latent: PositiveInt = 100

    def options(self, context: Context) -> dict[str, Any]:
        from dendsom_avalanche.strategies.baselines import dgr

        # It is made before the network, so that a seed gives the same one in every scenario.
        generator = dgr.Generator(self.vae(context), self.learning_rate, context.device)
        replay = dgr.GenerativeReplay(generator, self.softening())
        return super().options(context) | {"plugins": [replay]}

    def softening(self) -> float | None:
        return None


class DistilledDGR(DGR):
    temperature: PositiveFloat = 2

    def softening(self) -> float | None:
        return self.temperature


class ClassVAEs(Autoencoding):
    hidden: PositiveInt = 85
    latent: PositiveInt = 5
    draws: PositiveInt = 10
    """Importance samples for each estimate of a likelihood."""

    def model(self, context: Context) -> Any:
        from dendsom_avalanche.strategies.baselines.generative_classifier import ClassDensities

        vaes = [self.vae(context) for _ in range(context.outputs)]
        return ClassDensities(vaes, context.tasks, self.draws)

    def strategy(self, context: Context) -> Any:
        from dendsom_avalanche.strategies.baselines import generative_classifier

        return generative_classifier.GenerativeClassifier(**self.options(context))


class LDA(Parameters):
    shrinkage: float = Field(default=1e-2, gt=0, le=1)

    def check(self, problem: Problem) -> None:
        if math.prod(problem.sample_shape) > _MOST_LDA_INPUTS:
            raise Unsuitable(f"its covariance allows at most {_MOST_LDA_INPUTS:,} values a sample")

    def strategy(self, context: Context) -> Any:
        from dendsom_avalanche.strategies.baselines.slda import BatchedLDA

        return BatchedLDA(
            inputs=math.prod(context.sample_shape),
            outputs=context.outputs,
            tasks=context.tasks,
            shrinkage=self.shrinkage,
            device=context.device,
        )


METHODS = [
    baseline("dgr", "Rehearsal of generated samples", DGR, citation="Shin et al., 2017"),
    baseline(
        "dgr-distill",
        "Rehearsal of generated samples with soft labels",
        DistilledDGR,
        citation="van de Ven and Tolias, 2019",
    ),
    baseline(
        "generative-classifier",
        "The likeliest of one VAE for each class",
        ClassVAEs,
        scenarios=("task", "class"),
        needs_boundaries=False,
        citation="van de Ven, Li and Tolias, 2021",
    ),
    Method(
        name="slda",
        summary="Streaming linear discriminant analysis",
        parameters=LDA,
        build=LDA.strategy,
        check=LDA.check,
        tuned=partial(tuned, "slda"),
        stored_samples=lambda _: 0,
        grid={"shrinkage": [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7]},
        needs_boundaries=False,
        on_request=True,
        devices=("cpu", "cuda"),
        citation="Hayes and Kanan, 2020",
    ),
]
