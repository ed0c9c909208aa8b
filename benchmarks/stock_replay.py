"""A run of `replay` on a slim ResNet-18, by this package and by Avalanche's stock parts."""

from typing import Any

import numpy as np
import torch
from avalanche.benchmarks import nc_benchmark
from avalanche.evaluation.metrics import accuracy_metrics
from avalanche.models import SlimResNet18
from avalanche.training import Replay
from avalanche.training.plugins import EvaluationPlugin
from PIL import Image
from torchvision import transforms

from dendsom_avalanche.data import Dataset
from dendsom_avalanche.data.split import split
from dendsom_avalanche.experiments.continual import run_continual
from dendsom_avalanche.experiments.isolation import repeatable
from dendsom_avalanche.records import Setting
from dendsom_avalanche.registry import Context, installed
from dendsom_avalanche.runner.problems import make_problem
from dendsom_avalanche.runner.suite import shipped_suites

TASKS = 5


class Comparison:
    """Class-IL in five tasks, with the training of a shipped suite. Both sides return the accuracy.

    With `curve`, the tasks so far are tested after each task, and otherwise only after the last.
    """

    def __init__(
        self, dataset: Dataset, suite: str, epochs: int, curve: bool, device: str = "cpu"
    ) -> None:
        self._dataset, self._epochs, self._curve, self._device = dataset, epochs, curve, device
        self._training: dict[str, Any] = shipped_suites()[suite].training | {
            "network": "slim-resnet18",
            "learning_rate": 0.1,
        }
        self._training.pop("storage_policy", None)  # Both sides have Avalanche's.

    def ours(self, seed: int, precision: str = "float32") -> float:
        stream = split(self._dataset, "class", np.random.default_rng(seed), tasks=TASKS)
        setting = Setting(
            dataset="",
            fingerprint="",
            scored_on="test",
            scenario="class",
            protocol="split",
            options={},
            epochs=self._epochs,
        )
        problem = make_problem(setting, stream)
        context = Context(**vars(problem), seed=seed, device=self._device, threads=1)
        method = installed().methods["replay"]
        parameters = method.parameters.parse(self._training | {"precision": precision}, "replay")
        names = ["accuracy", "average_accuracy"] if self._curve else ["accuracy"]
        metrics = [installed().metrics[name] for name in names]
        return run_continual(method, parameters, stream, context, metrics).primary_score or 0

    def stock(self, seed: int) -> float:
        data, training = self._dataset, self._training
        standardize = transforms.Normalize(training["input_mean"], training["input_std"])
        plain = [transforms.ToTensor(), standardize]
        augment = [transforms.RandomCrop(32, padding=4), transforms.RandomHorizontalFlip()]
        with repeatable(seed, "cpu"):  # So a GPU has torch's defaults, TF32 among them.
            benchmark = nc_benchmark(
                _Images(data.train_x, data.train_y),
                _Images(data.test_x, data.test_y),
                TASKS,
                task_labels=False,
                shuffle=False,
                train_transform=transforms.Compose(augment + plain),
                eval_transform=transforms.Compose(plain),
            )
            model = SlimResNet18(len(data.classes))
            strategy = Replay(
                model=model,
                optimizer=torch.optim.SGD(model.parameters(), training["learning_rate"]),
                criterion=torch.nn.CrossEntropyLoss(),
                mem_size=training["memory"],
                train_mb_size=training["batch_size"],
                train_epochs=self._epochs,
                eval_mb_size=64,
                device=self._device,
                evaluator=EvaluationPlugin(accuracy_metrics(stream=True), loggers=[]),
            )
            for learnt, experience in enumerate(benchmark.train_stream, 1):
                strategy.train(experience)
                if self._curve or learnt == TASKS:
                    metrics = strategy.eval(benchmark.test_stream[:learnt])
        return 100 * metrics["Top1_Acc_Stream/eval_phase/test_stream/Task000"]


class _Images(torch.utils.data.Dataset[Any]):
    """Gives PIL images, as torchvision's CIFAR10 does."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self._x, self.targets = np.ascontiguousarray(x.transpose(0, 2, 3, 1)), y.tolist()

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, index: int) -> tuple[Image.Image, int]:
        return Image.fromarray(self._x[index]), self.targets[index]
