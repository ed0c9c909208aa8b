"""Any classifier with `partial_fit` as an Avalanche strategy."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from avalanche.evaluation.metrics import accuracy_metrics
from avalanche.logging import InteractiveLogger
from avalanche.training.plugins import EvaluationPlugin
from torch.utils.data import DataLoader

from dendsom_avalanche.strategies.classifier_module import ClassifierModule
from dendsom_avalanche.strategies.feeding import ArrayFedTemplate


def _accuracy_on_screen() -> EvaluationPlugin:
    metrics = accuracy_metrics(experience=True, stream=True)
    return EvaluationPlugin(metrics, loggers=[InteractiveLogger()])


class LearnerStrategy(ArrayFedTemplate):
    """Train a classifier on an Avalanche benchmark, without gradients.

    The classifier learns in place. It gets `task=` if its `partial_fit` takes one; otherwise it
    gets `classes=` if it takes that, and its answers are limited to the classes of a sample's
    task. It gets flat rows of floats, unless it has a true attribute `takes_images`.

    Parameters
    ----------
    classifier : an object with `partial_fit`, and scores or at least `predict`.
    preprocess : applied to each minibatch, as a NumPy array, before the classifier sees it.
    seed : shuffles the experiences of other people's benchmarks, which come sorted by class.
    train_mb_size, eval_mb_size : large, since each minibatch has a fixed cost. The learners of
        this package still take one sample at a time, and give the same model at any size.
    device : where Avalanche puts minibatches. A learner of the device "cuda" reads them there.
    evaluator : by default it prints test accuracies. A metric of training accuracy or loss works
        too, and costs a prediction of each minibatch just after it is learnt.

    The others are those of Avalanche's strategies.
    """

    _raw_pixels = True

    def __init__(
        self,
        classifier: Any,
        *,
        preprocess: Callable[[np.ndarray], np.ndarray] | None = None,
        seed: int = 0,
        train_mb_size: int = 4096,
        train_epochs: int = 1,
        eval_mb_size: int = 4096,
        device: str | torch.device = "cpu",
        plugins: Sequence[Any] | None = None,
        evaluator: Any = _accuracy_on_screen,
        eval_every: int = -1,
        peval_mode: str = "epoch",
    ) -> None:
        super().__init__(
            model=ClassifierModule(classifier, preprocess),
            optimizer=None,
            train_mb_size=train_mb_size,
            train_epochs=train_epochs,
            eval_mb_size=eval_mb_size,
            device=device,
            plugins=plugins,
            evaluator=evaluator,
            eval_every=eval_every,
            peval_mode=peval_mode,
        )
        self._shuffler = torch.Generator().manual_seed(seed)

    @property
    def classifier(self) -> Any:
        return self.model.classifier

    @property
    def mb_x(self) -> torch.Tensor:
        """The minibatch as floats, for plugins. Converting it for the kernels would be waste."""
        x = self.mbatch[0]
        return x / 255 if x.dtype == torch.uint8 else x

    # In training, outputs and loss are worked out only if a plugin or metric asks for them.
    @cached_property
    def mb_output(self) -> torch.Tensor:
        return self.forward()

    @cached_property
    def loss(self) -> torch.Tensor:
        return self.criterion()

    def forward(self) -> torch.Tensor:
        return self.model(self.mbatch[0], self._task_labels(), min_width=int(self.mb_y.max()) + 1)

    def make_optimizer(self, **kwargs: Any) -> None:
        """There is none."""

    def make_foreign_train_dataloader(self, **kwargs: Any) -> None:
        # Avalanche's loader would show some samples twice, to balance tasks.
        self.dataloader = DataLoader(
            self.adapted_dataset,
            batch_size=self.train_mb_size,
            shuffle=kwargs["shuffle"],
            generator=self._shuffler,
            collate_fn=self.adapted_dataset.collate_fn,
            num_workers=kwargs.get("num_workers", 0),
        )

    def training_epoch(self, **kwargs: Any) -> None:
        if self.model.needs_survey:
            self.model.survey(_tasks_and_labels(self.experience))
        for minibatch in self.dataloader:
            if self._stop_training:
                break
            self.mbatch = minibatch
            self._unpack_minibatch()
            self._forget_outputs()
            self._before_training_iteration(**kwargs)
            self._before_forward(**kwargs)
            self._after_forward(**kwargs)
            self._before_update(**kwargs)
            self.model.learn(self.mbatch[0], self.mb_y, self._task_labels())
            self._forget_outputs()
            self._after_update(**kwargs)
            self._after_training_iteration(**kwargs)

    def _task_labels(self) -> torch.Tensor:
        return self.mb_task_id if len(self.mbatch) > 2 else torch.zeros_like(self.mb_y)

    def _forget_outputs(self) -> None:
        self.__dict__.pop("mb_output", None)
        self.__dict__.pop("loss", None)


# Avalanche warns of any positional argument to a strategy; this one's is meant.
LearnerStrategy.__init__ = LearnerStrategy.__init__.__wrapped__  # type: ignore[method-assign, attr-defined]


def _tasks_and_labels(experience: Any) -> Iterator[tuple[int, int]]:
    """The (task, label) of every sample in the stream that an experience comes from."""
    origin = getattr(experience, "origin_experience", None) or experience
    stream = origin.origin_stream
    for other in stream if hasattr(stream, "__len__") else [origin]:
        labels = other.dataset.targets
        tasks = getattr(other.dataset, "targets_task_labels", [0] * len(labels))
        yield from zip(map(int, tasks), map(int, labels), strict=True)
