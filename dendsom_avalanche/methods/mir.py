"""Maximally interfered retrieval, MIR (Aljundi et al., 2019)."""

from collections.abc import Iterator

import numpy as np
import torch
from pydantic import PositiveInt
from torch.nn.functional import cross_entropy

from dendsom_avalanche.registry import InputError, Method, Problem, Unsuitable, hookimpl
from dendsom_avalanche.strategies import RehearsalParameters, RehearsalStrategy, gradient_method


class MIRParameters(RehearsalParameters):
    candidates: PositiveInt | None = None
    """The stored samples that are scored at each step. By default, five for each replayed one."""
    other_classes: bool = False
    """Whether candidates come only from classes that the new batch lacks, as in Avalanche."""

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.candidates and self.candidates < self.replayed:
            raise InputError(f"candidates must be at least the {self.replayed} that are replayed")
        if self.other_classes and problem.scenario == "domain":
            raise Unsuitable("other_classes would leave nothing to replay, as tasks share labels")


class MIR(RehearsalStrategy):
    """Replays the stored samples whose loss an SGD step on the new batch would raise most."""

    hparams: MIRParameters

    def training_loss(self) -> torch.Tensor:
        loss, hparams = super().training_loss(), self.hparams
        excluded = self.mb_y.tolist() if hparams.other_classes else []
        eligible = ~np.isin(self.buffer.labels, excluded)
        if not eligible.any():
            return loss
        loss.backward()  # The gradient serves the trial step, and then stays for the real one.
        count = hparams.candidates or 5 * hparams.replayed
        x, y, tasks = self.buffer.sample(count, self.device, where=eligible)
        x = self.augment(x)
        chosen = self.interference(x, y, tasks).argsort(descending=True)[: hparams.replayed]
        return loss.detach() + cross_entropy(self.model(x[chosen], tasks[chosen]), y[chosen])

    @torch.no_grad()
    def interference(self, x: torch.Tensor, y: torch.Tensor, tasks: torch.Tensor) -> torch.Tensor:
        """Return how much a step along the current gradient would raise each sample's loss."""
        learning_rate = self.optimizer.param_groups[0]["lr"]
        stepped = {
            name: weights.add(weights.grad, alpha=-learning_rate)
            for name, weights in self.model.named_parameters()
            if weights.grad is not None
        }
        # As in Avalanche's MIR, the candidates count once in batch norm's running statistics.
        before = cross_entropy(self.model(x, tasks), y, reduction="none")
        buffers = {name: values.clone() for name, values in self.model.named_buffers()}
        logits = torch.func.functional_call(self.model, stepped | buffers, (x, tasks))
        after = cross_entropy(logits, y, reduction="none")
        return after - before


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="mir",
        summary="Replay of the stored samples that the next step would harm most",
        strategy=MIR,
        parameters=MIRParameters,
        needs_boundaries=False,
        citation="Aljundi et al., 2019",
        on_request=True,
    )
