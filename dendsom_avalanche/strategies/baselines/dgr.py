"""Deep generative replay (Shin et al., 2017), with a VAE as in van de Ven and Tolias (2019)."""

from copy import deepcopy
from typing import Any

import torch
from avalanche.core import SupervisedPlugin

from dendsom_avalanche.strategies.baselines.distillation import imitation_loss, with_equal_tasks
from dendsom_avalanche.strategies.baselines.vae import VAE


class Generator:
    """Learns each task beside its own recollections of the earlier ones. It sees no labels."""

    def __init__(self, vae: VAE, learning_rate: float, device: str) -> None:
        self.vae, self._device = vae.to(device), device
        self._optimizer = torch.optim.Adam(vae.parameters(), learning_rate, fused=True)
        self._recalling, self._learning = (
            torch.Generator().manual_seed(int(seed)) for seed in torch.randint(1 << 62, (2,))
        )

    def begin_task(self) -> None:
        self._before = deepcopy(self.vae)

    def end_task(self) -> None:
        self._optimizer.zero_grad()
        del self._before

    @torch.no_grad()
    def recall(self, count: int) -> torch.Tensor:
        return self._before.imagine(self._noise(count, self._recalling))

    def learn(self, x: torch.Tensor, recalled: torch.Tensor, earlier_tasks: int) -> None:
        both = torch.cat([x, recalled])
        losses = self.vae.losses(both, self._noise(len(both), self._learning))
        loss = losses[: len(x)].mean()
        if earlier_tasks:
            loss = with_equal_tasks(loss, losses[len(x) :].mean(), earlier_tasks)
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()

    def _noise(self, count: int, random: torch.Generator) -> torch.Tensor:
        return torch.randn(count, self.vae.latent, generator=random).to(self._device)


class GenerativeReplay(SupervisedPlugin):
    """Rehearses generated samples, labelled by the network as it was before the task.

    With a `temperature` the labels are soft, which is DGR with distillation.
    """

    def __init__(self, generator: Generator, temperature: float | None) -> None:
        super().__init__()
        self.generator, self._temperature = generator, temperature

    def before_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        self._teacher = deepcopy(strategy.model).eval()
        self.generator.begin_task()

    def before_backward(self, strategy: Any, **kwargs: Any) -> None:
        model, earlier_tasks = strategy.model, strategy.clock.train_exp_counter
        recalled = self.generator.recall(strategy.train_mb_size if earlier_tasks else 0)
        self.generator.learn(strategy.mb_x, recalled, earlier_tasks)
        if earlier_tasks:
            logits = model.logits(recalled)
            old = imitation_loss(model, logits, self._teacher, recalled, self._temperature)
            strategy.loss = with_equal_tasks(strategy.loss, old, earlier_tasks)

    def after_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        self.generator.end_task()
        del self._teacher
