"""Streaming linear discriminant analysis (Hayes and Kanan, 2020), on the samples as they are."""

from typing import Any

import torch
from avalanche.training.supervised import StreamingLDA
from torch import nn

from dendsom_avalanche.strategies.baselines.dense import linear
from dendsom_avalanche.strategies.baselines.models import Answers
from dendsom_avalanche.strategies.feeding import ArrayFedTemplate


class BatchedLDA(StreamingLDA, ArrayFedTemplate):
    """Avalanche's streaming LDA, with the same statistics at any batch size.

    Avalanche's inverts the covariance for each training minibatch, adds to it one sample at a
    time, and may answer with a class of another task, or one yet to come.
    """

    num_updates: int
    prev_num_updates: int
    Sigma: torch.Tensor

    def __init__(
        self, *, inputs: int, outputs: int, tasks: int, shrinkage: float, device: str = "cpu"
    ) -> None:
        super().__init__(
            slda_model=nn.Flatten(),
            criterion=nn.CrossEntropyLoss(),
            input_size=inputs,
            num_classes=outputs,
            shrinkage_param=shrinkage,
            train_mb_size=1024,
            eval_mb_size=1024,
            device=device,
            evaluator=None,
        )
        del self.Lambda  # The inverse of the covariance, which `predict` does without.
        self._answers = Answers(tasks, outputs).to(device)

    def training_epoch(self, **kwargs: Any) -> None:
        for minibatch in self.dataloader:
            if self._stop_training:
                break
            self.mbatch = minibatch
            self._unpack_minibatch()
            self._before_training_iteration(**kwargs)
            self._answers.admit(self.mb_task_id, self.mb_y)
            self.fit(self.model(self.mb_x), self.mb_y)
            self._after_training_iteration(**kwargs)

    def forward(self) -> torch.Tensor:
        scores = self.predict(self.model(self.mb_x))
        return self._answers(scores, self.mb_task_id, ruled_out=-torch.inf)  # Scores are unbounded.

    def predict(self, x: torch.Tensor) -> torch.Tensor:
        if self.prev_num_updates != self.num_updates:
            shrunk = (1 - self.shrinkage_param) * self.Sigma
            shrunk.diagonal().add_(self.shrinkage_param)
            self._weights = torch.linalg.solve(shrunk, self.muK.T)
            self.prev_num_updates = self.num_updates
        return x @ self._weights - (self.muK.T * self._weights).sum(dim=0) / 2

    def fit(self, x: torch.Tensor, y: torch.Tensor) -> None:
        surprises = torch.empty_like(x)  # Each sample less the mean of its class up to then.
        for label in y.unique():
            samples, mean, count = x[y == label], self.muK[label], self.cK[label]
            counts = count + 1 + torch.arange(len(samples), device=x.device)
            means = mean + (samples - mean).cumsum(dim=0) / counts[:, None]
            surprises[y == label] = samples - torch.cat([mean[None], means[:-1]])
            self.muK[label], self.cK[label] = means[-1], counts[-1]
        earlier = self.num_updates + torch.arange(len(x), device=x.device)
        scatter = linear(surprises.T * (earlier / (earlier + 1)), surprises.T)
        self.Sigma = (self.num_updates * self.Sigma + scatter) / (self.num_updates + len(x))
        self.num_updates += len(x)
