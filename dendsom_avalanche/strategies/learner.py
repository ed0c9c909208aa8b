"""Any classifier with `partial_fit` as an Avalanche strategy."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from avalanche.core import SupervisedPlugin
from avalanche.evaluation.metrics import accuracy_metrics
from avalanche.logging import InteractiveLogger
from avalanche.training.plugins import EvaluationPlugin

from dendsom_avalanche.strategies.classifier_module import ClassifierModule
from dendsom_avalanche.strategies.feeding import ArrayFedTemplate
from dendsom_avalanche.strategies.labels import tasks_and_labels, whole_stream


def _default_evaluator() -> EvaluationPlugin:
    metrics = accuracy_metrics(experience=True, stream=True)
    return EvaluationPlugin(metrics, loggers=[InteractiveLogger()])


class LearnerStrategy(ArrayFedTemplate):
    """Train a classifier on an Avalanche benchmark, without gradients.

    The classifier learns in place, and keeps what it knew. It gets `task=` if its `partial_fit`
    takes one, and otherwise `classes=` if it takes that. Its predictions are limited to the classes
    of a sample's task. It gets flat rows of floats, unless it has a true attribute `takes_images`.

    Parameters
    ----------
    classifier : estimator
        With `partial_fit`, and `decision_function`, `predict_proba` or at least `predict`.
    preprocess : callable, optional
        Applied to each batch, as a NumPy array, before the classifier gets it.
    seed : int, default=0
        Shuffles the experiences of Avalanche's own benchmarks, which come sorted by class.
    train_mb_size, eval_mb_size : int, default=4096
        Large, since each batch has a fixed cost. The learners of this package still take one
        sample at a time, and give the same model at any size.
    device : str or torch.device, default="cpu"
        Where Avalanche puts batches. A learner whose device is "cuda" reads them there.
    evaluator : EvaluationPlugin, callable or None
        By default it prints test accuracies. A metric of training accuracy or loss works too, and
        costs a prediction of each batch just after it is learnt.
    train_epochs, plugins, eval_every, peval_mode
        As in Avalanche's strategies.

    Attributes
    ----------
    classifier : estimator
        The one that was given.
    model : torch.nn.Module
        Wraps it. Its `state_dict` is a copy of all that was learnt.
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
        plugins: Sequence[SupervisedPlugin] | None = None,
        evaluator: EvaluationPlugin | Callable[[], EvaluationPlugin] | None = _default_evaluator,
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
        self._scanned_streams: dict[bool, Any] = {}  # By `is_training`.

    @property
    def classifier(self) -> Any:
        return self.model.classifier

    @property
    def mb_x(self) -> torch.Tensor:
        """The minibatch as floats, for plugins. The kernels read uint8 as it is."""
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
        """Do nothing: there is no optimiser."""

    def check_model_and_optimizer(self, **kwargs: Any) -> None:
        self.model_adaptation()  # Avalanche's does so only at the boundaries of tasks.

    def model_adaptation(self, model: Any = None) -> Any:
        """Tell the model the labels of the whole stream, or failing that of this experience."""
        stream, training = whole_stream(self.experience), self.is_training
        if stream is None or stream is not self._scanned_streams.get(training):
            read_samples = training and self.model.needs_classes
            datasets = [experience.dataset for experience in stream or [self.experience]]
            pairs = (pair for data in datasets for pair in tasks_and_labels(data, read_samples))
            self.model.add_labels(pairs, training)
            self._scanned_streams[training] = stream
        return self.model

    def training_epoch(self, **kwargs: Any) -> None:
        for minibatch in self.dataloader:
            if self._stop_training:
                break
            self.mbatch = minibatch
            self._unpack_minibatch()
            self._clear_cached_outputs()
            self._before_training_iteration(**kwargs)
            self._before_forward(**kwargs)
            self._after_forward(**kwargs)
            self._before_update(**kwargs)
            self.model.learn(self.mbatch[0], self.mb_y, self.mb_task_id)
            self._clear_cached_outputs()
            self._after_update(**kwargs)
            self._after_training_iteration(**kwargs)

    def _clear_cached_outputs(self) -> None:
        self.__dict__.pop("mb_output", None)
        self.__dict__.pop("loss", None)


# Avalanche warns of any positional argument to a strategy; here the classifier is meant to be one.
LearnerStrategy.__init__ = LearnerStrategy.__init__.__wrapped__  # type: ignore[method-assign, attr-defined]
