"""Any classifier with `partial_fit` as an Avalanche strategy."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from avalanche.evaluation.metrics import accuracy_metrics
from avalanche.logging import InteractiveLogger
from avalanche.training.plugins import EvaluationPlugin

from dendsom_avalanche.strategies.classifier_module import ClassifierModule
from dendsom_avalanche.strategies.feeding import ArrayFedTemplate
from dendsom_avalanche.strategies.labels import tasks_and_labels, whole_stream


def _accuracy_on_screen() -> EvaluationPlugin:
    metrics = accuracy_metrics(experience=True, stream=True)
    return EvaluationPlugin(metrics, loggers=[InteractiveLogger()])


class LearnerStrategy(ArrayFedTemplate):
    """Train a classifier on an Avalanche benchmark, without gradients.

    The classifier learns in place, and keeps what it knew. It gets `task=` if its `partial_fit`
    takes one, and otherwise `classes=` if it takes that. Its predictions are limited to the classes
    of a sample's task. It gets flat rows of floats, unless it has a true attribute `takes_images`.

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
        self._surveyed: dict[bool, Any] = {}  # For training and for testing, the latest stream.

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
        return self.model(self.mbatch[0], self.mb_task_id, min_width=int(self.mb_y.max()) + 1)

    def make_optimizer(self, **kwargs: Any) -> None:
        """There is none."""

    def check_model_and_optimizer(self, **kwargs: Any) -> None:
        self.model_adaptation()  # Avalanche's does so only at the boundaries of tasks.

    def model_adaptation(self, model: Any = None) -> Any:
        """Tell the model the labels of the whole stream, or failing that of this experience."""
        stream, to_learn = whole_stream(self.experience), self.is_training
        if stream is None or stream is not self._surveyed.get(to_learn):
            must_know = to_learn and self.model.needs_classes
            datasets = [experience.dataset for experience in stream or [self.experience]]
            pairs = (pair for data in datasets for pair in tasks_and_labels(data, must_know))
            self.model.expect(pairs, to_learn)
            self._surveyed[to_learn] = stream
        return self.model

    def training_epoch(self, **kwargs: Any) -> None:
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
            self.model.learn(self.mbatch[0], self.mb_y, self.mb_task_id)
            self._forget_outputs()
            self._after_update(**kwargs)
            self._after_training_iteration(**kwargs)

    def _forget_outputs(self) -> None:
        self.__dict__.pop("mb_output", None)
        self.__dict__.pop("loss", None)


# Avalanche warns of any positional argument to a strategy; this one's is meant.
LearnerStrategy.__init__ = LearnerStrategy.__init__.__wrapped__  # type: ignore[method-assign, attr-defined]
