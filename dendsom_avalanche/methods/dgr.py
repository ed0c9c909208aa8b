"""Deep generative replay (Shin et al., 2017), with a VAE as in van de Ven and Tolias (2019)."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import torch
from avalanche.core import SupervisedPlugin
from pydantic import PositiveInt

from dendsom_avalanche.networks import VAE
from dendsom_avalanche.registry import Context, Method, Problem, Unsuitable, hookimpl
from dendsom_avalanche.strategies import (
    GradientParameters,
    GradientStrategy,
    OptimizerParameters,
    balance_tasks,
    distillation_loss,
    gradient_method,
)


class VAEParameters(OptimizerParameters):
    """`hidden` (400) is the width of a VAE's layers, and `latent` (100) its latent size."""

    hidden: PositiveInt = 400
    latent: PositiveInt = 100

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if not problem.in_unit_range:
            raise Unsuitable("its VAE needs pixels, or other values between 0 and 1")


class DGRParameters(VAEParameters, GradientParameters):
    """The parameters of the generator and of the network."""


class ContinualVAE:
    """A VAE that learns each task together with its own samples of the earlier ones."""

    def __init__(self, vae: VAE, learning_rate: float, device: str) -> None:
        self.vae, self._device = vae.to(device), device
        self._optimizer = torch.optim.Adam(vae.parameters(), learning_rate, fused=True)
        self._sampling_rng, self._training_rng = (
            torch.Generator().manual_seed(int(seed)) for seed in torch.randint(1 << 62, (2,))
        )

    def begin_task(self) -> None:
        self._previous = deepcopy(self.vae)

    def end_task(self) -> None:
        self._optimizer.zero_grad()
        del self._previous

    @torch.no_grad()
    def generate(self, count: int) -> torch.Tensor:
        return self._previous.generate(self._noise(count, self._sampling_rng))

    def update(self, x: torch.Tensor, generated: torch.Tensor, earlier_tasks: int) -> None:
        both = torch.cat([x, generated])
        losses = self.vae.losses(both, self._noise(len(both), self._training_rng))
        loss = losses[: len(x)].mean()
        if earlier_tasks:
            loss = balance_tasks(loss, losses[len(x) :].mean(), earlier_tasks)
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()

    def _noise(self, count: int, rng: torch.Generator) -> torch.Tensor:
        return torch.randn(count, self.vae.latent, generator=rng).to(self._device)


class GenerativeReplay(SupervisedPlugin):
    """Rehearses generated samples, labelled by the network as it was before the task.

    Parameters
    ----------
    generator : ContinualVAE
    temperature : float or None
        With a temperature the labels are soft, which is DGR with distillation.
    """

    def __init__(self, generator: ContinualVAE, temperature: float | None) -> None:
        super().__init__()
        self.generator, self._temperature = generator, temperature

    def before_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        self._teacher = deepcopy(strategy.model).eval()
        self.generator.begin_task()

    def before_backward(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        model, earlier_tasks = strategy.model, strategy.clock.train_exp_counter
        generated = self.generator.generate(strategy.train_mb_size if earlier_tasks else 0)
        self.generator.update(strategy.mb_original_x, generated, earlier_tasks)
        if earlier_tasks:
            generated = strategy.augment(generated)
            logits = model.logits(generated)
            old = distillation_loss(model, logits, self._teacher, generated, self._temperature)
            strategy.loss = balance_tasks(strategy.loss, old, earlier_tasks)

    def after_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        self.generator.end_task()
        del self._teacher


class DGR(GradientStrategy):
    """A `GradientStrategy` with a `ContinualVAE`, named `generator`."""

    hparams: DGRParameters
    stored_samples = 0

    def __init__(self, *, hparams: DGRParameters, context: Context) -> None:
        # It is made before the network, so that a seed gives the same one in every scenario.
        vae = VAE(context.sample_shape, hparams.hidden, hparams.latent)
        # It always learns by Adam, which SGD's learning rates would make diverge.
        learning_rate = hparams.learning_rate if hparams.optimizer == "adam" else 1e-3
        self.generator = ContinualVAE(vae, learning_rate, context.device)
        super().__init__(hparams=hparams, context=context)

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [GenerativeReplay(self.generator, temperature=None)]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="dgr",
        summary="Rehearsal of generated samples",
        strategy=DGR,
        parameters=DGRParameters,
        citation="Shin et al., 2017",
        on_request=True,
    )
